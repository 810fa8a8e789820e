"""Every ending of a race has three short lines, and renders in every format."""

from itertools import product

import pytest

from analysis import Results, race
from tests.reports.sentences import MAX_WORD_COUNT, count_words

OPTIONS = [
    {},
    {"margin": 0.15},
    {"margin": 0.01},
    {"finite_population": True},
    {"max_evaluations": 12},
]


@pytest.mark.parametrize("accuracies", [(0.9, 0.2, 0.2), (0.6,) * 6])
def test_each_ending_of_a_race_fits_three_lines(create_models, tmp_path, accuracies):
    names = [f"<model-{index}>" for index in range(len(accuracies))]
    models = create_models(dict(zip(names, accuracies, strict=True)), 300)
    for options in OPTIONS:
        result = race(models.functions, tmp_path, questions=models.questions, **options)
        assert count_words(result.summary, names) <= MAX_WORD_COUNT, result.summary
        assert result.summary[0].startswith("No winner") == (result.winner is None)
        assert "<model-0>" not in result.to_html()
        assert "Waudby-Smith" in result.to_latex(methods=True)


@pytest.mark.parametrize("accuracy", [0.2, 0.55, 0.7, 0.95])
def test_each_ending_of_a_gate_fits_three_lines(create_models, tmp_path, accuracy):
    models = create_models({"candidate": accuracy, "stored": 0.7}, 300)
    baseline = Results([models.scores["stored"]], ["stored"])
    functions = {"candidate": models.functions["candidate"]}
    for options, is_strict in product(OPTIONS, [False, True]):
        options = options | {"require_no_worse": is_strict or "max_evaluations" in options}
        options |= {"questions": models.questions, "baseline": baseline, "fail_if_worse": True}
        result = race(functions, tmp_path, reuse_scores=True, **options)
        assert count_words(result.summary, models.scores) <= MAX_WORD_COUNT, result.summary
        assert result.summary[0].startswith("Passed" if result.gate else "Failed:")
