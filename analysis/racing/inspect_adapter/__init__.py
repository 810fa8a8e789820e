"""The code of `inspect_task` that imports Inspect.

`evaluator` runs a round: `benchmark` selects its samples, `models` creates the model, `runner`
calls Inspect, and `log` stores each sample as it ends. `metric` turns samples into scores.
"""
