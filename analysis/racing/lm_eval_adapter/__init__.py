"""The code of `lm_eval_task` that imports lm-evaluation-harness.

`evaluator` runs a round: `benchmark` selects its documents, `models` loads the model, `responses`
stores each response as it arrives, and `log` extends lm-eval's log.
"""
