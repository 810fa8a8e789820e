"""A gate with labels, failed answers, costs or a policy: none of them may hide a regression."""

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, compare, label, load, rank

QUESTION_COUNT = 400
INDICES = np.arange(QUESTION_COUNT)


def build_frame(new, old, **columns):
    """Simulated. A column is one value for all, one for each question, or a pair of such."""
    frames = []
    for index, (model, scores) in enumerate({"new": new, "old": old}.items()):
        values = {k: v[index] if isinstance(v, tuple) else v for k, v in columns.items()}
        frames.append(
            pd.DataFrame({"model": model, "question": INDICES, "score": scores * 1, **values})
        )
    return pd.concat(frames, ignore_index=True)


def compare_frame(frame, **options):
    return compare(load(frame, metric="score", **options), "new", "old")


def keep_labels(scores, label_mask):
    return np.where(label_mask, scores, np.nan)


def test_few_labels_do_not_pass_a_loss_that_the_judge_only_exaggerates():
    rng = np.random.default_rng(0)
    pass_count = 0
    for _ in range(40):
        old = rng.random(QUESTION_COUNT) < 0.8
        new = old & (rng.random(QUESTION_COUNT) > 0.15)  # 12 points worse
        judged = new & (rng.random(QUESTION_COUNT) > 0.3)
        label_mask = rng.permutation(QUESTION_COUNT) < 35
        human = keep_labels(new, label_mask), keep_labels(old, label_mask)
        try:
            gate = compare_frame(build_frame(judged, old, human=human), labels="human").gate()
            pass_count += not gate.failed
        except InputError as error:
            assert error.code == "too_few_labels"
    assert pass_count <= 4  # the labels must put it within 3 points of a tie, which 1 in 12 do


def test_labels_keep_the_warning_of_a_loss_on_one_subject():
    old = INDICES % 2 == 0
    new = (INDICES >= 40) & (INDICES % 8 != 7)
    human = keep_labels(new, INDICES % 7 == 0), keep_labels(old, INDICES % 7 == 0)
    frame = build_frame(new, old, subject=[f"s{index // 40}" for index in INDICES], human=human)
    decision, _, action = compare_frame(frame, labels="human").gate().summary
    assert decision.startswith("Passed with a warning")
    assert "worse on s0, by 50.0 points" in action


def test_sheet_without_answers_is_refused_after_the_scores_change(tmp_path):
    old, path = INDICES % 4 > 0, tmp_path / "sheet.csv"
    label(load(build_frame(old, old)), out=path, count=40)
    pd.read_csv(path).assign(label="yes").to_csv(path, index=False)
    assert compare_frame(build_frame(old, old), labels=path).labels.count == 40
    changed = build_frame(INDICES % 2 > 0, old)
    with pytest.raises(InputError, match="new's scores have changed") as error:
        compare_frame(changed, labels=path)
    assert compare_frame(changed, labels=path, **error.value.advice[0].options).labels


@pytest.mark.parametrize("has_labels", [False, True])
def test_failed_answers_of_the_baseline_cannot_hide_a_regression(has_labels):
    truncated_mask = INDICES < 160
    old, new = ~truncated_mask, INDICES % 5 > 0
    reasons = "stop", np.where(truncated_mask, "length", "stop")
    human = keep_labels(new, INDICES % 3 == 0), keep_labels(old, INDICES % 3 == 0)
    frame = build_frame(new, old, finish_reason=reasons, human=human)
    options = {"labels": "human"} if has_labels else {}
    with pytest.raises(InputError, match="160 questions could hide a regression") as error:
        compare_frame(frame, **options).gate()
    gate = compare_frame(frame, **options, **error.value.advice[0].options).gate()
    assert "160 truncated answers" in gate.summary[2]


def test_second_line_gives_the_average_that_the_gate_tested(tmp_path):
    old = INDICES % 2 == 0
    frames = [
        build_frame(old | (INDICES < 80), old, benchmark="quiz"),
        build_frame(old & (INDICES < 80), old, benchmark="style"),
    ]
    policy = tmp_path / "policy.toml"
    policy.write_text("[benchmarks.style]\nblocking = false")
    gate = compare_frame(pd.concat(frames), policy=policy).gate()
    assert "10.0 points ahead on the blocking average" in gate.summary[1]


def test_cheapest_model_is_announced_with_the_model_that_was_left_out():
    frames = [build_frame(INDICES > 99, INDICES > 99, benchmark=task, cost=1) for task in "xy"]
    frames.append(frames[0].query("model == 'new'").assign(model="top", score=1))
    leaderboard = rank(load(pd.concat(frames), metric="score", cost="cost"), margin=0.1)
    assert "top lacks results" in leaderboard.summary[0]
