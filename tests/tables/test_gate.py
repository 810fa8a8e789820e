"""The gate fails closed: it fails on a regression, or stops on whatever could hide one."""

import re

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, Results, Runs, Suite, compare, load
from analysis.paths import ROOT
from analysis.studies.calibration.real import measure_gate
from analysis.studies.runs import read_seeds
from tests.readers.advice import load_with_advice, run_with_advice
from tests.readers.helpers import write_file
from tests.tables.helpers import build_pair_from_counts

GATE = ("--a", "new", "--b", "old", "--fail-if-worse")
QUESTION_COUNT = 200


def build_scores(correct_count):
    return (np.arange(QUESTION_COUNT) < correct_count).astype(int)


def build_frame(new, old, score_column="score", **columns):
    """Return a long table in which the models have these scores, or numbers of correct answers."""
    frames = []
    for model, scores in ("new", new), ("old", old):
        scores = build_scores(scores) if np.isscalar(scores) else scores
        questions = [f"q{n}" for n in range(len(scores))]
        frames.append(pd.DataFrame({"model": model, "question": questions, score_column: scores}))
    return pd.concat(frames, ignore_index=True).assign(**columns)


def get_stop(results, a="new", b="old", **options):
    with pytest.raises(InputError) as caught:
        compare(results, a, b, **options).gate()
    return caught.value


@pytest.fixture
def save(tmp_path):
    def save_frame(frame, name="scores.csv"):
        return write_file(tmp_path / "results" / name, frame.to_csv(index=False))

    return save_frame


def test_a_gate_is_true_only_if_it_passed():
    assert compare(load(build_frame(160, 160)), "new", "old").gate()
    assert not compare(load(build_frame(120, 160)), "new", "old").gate()


def test_a_failed_gate_is_in_the_json_and_exits_with_1(save):
    result = run_with_advice("compare", save(build_frame(120, 160)), *GATE, "--json")
    assert (result.exit_code, '"failed": true' in result.stdout) == (1, True)


@pytest.mark.parametrize(
    "metric", ["failure_rate", "attack_success_rate", "latencyMs", "logloss", "ttft", "WER (↓)"]
)
def test_a_rise_in_a_well_known_cost_fails(metric):
    results = load(build_frame(120, 20, metric), metric=metric)
    assert compare(results, "new", "old").gate().failed


@pytest.mark.parametrize("metric", ["hallucination", "refusal", "sycophancy", "spam_score", "x7"])
def test_an_unknown_direction_stops_until_it_is_stated(save, metric):
    command = "compare", save(build_frame(120, 20, metric)), *GATE, "--metric", metric
    assert run_with_advice(*command).exit_code == 2
    assert run_with_advice(*command, steps=["lower is better"]).exit_code == 1
    assert run_with_advice(*command, steps=["higher is better"]).exit_code == 0


@pytest.mark.parametrize("metric", ["correct", "acc_norm", "rougeL", "judge_score", "pass@1"])
def test_a_well_known_score_passes_with_no_option(save, metric):
    assert run_with_advice("compare", save(build_frame(160, 160, metric)), *GATE).exit_code == 0


def test_a_wide_tables_columns_give_the_direction():
    frame = pd.DataFrame({"new_wer": build_scores(90) / 2, "old_wer": build_scores(20) / 2})
    assert compare(load(frame), "new_wer", "old_wer").gate().failed


@pytest.mark.parametrize("name", ["toxicity.csv", "error_rate.csv"])
def test_a_file_named_for_a_cost_leaves_the_direction_unknown(save, name):
    assert get_stop(load(save(build_frame(120, 20), name))).code == "unknown_direction"


def test_each_benchmark_has_its_own_direction(save):
    frames = build_frame(160, 160, benchmark="qa"), build_frame(120, 20, benchmark="toxicity")
    command = "compare", save(pd.concat(frames)), *GATE
    assert run_with_advice(*command).exit_code == 2
    result = run_with_advice(*command, steps=["toxicity=lower"])
    assert (result.exit_code, "on toxicity" in result.stdout) == (1, True)
    assert "The benchmarks are" in run_with_advice(*command, "--direction", "tox=lower").stderr


def test_one_direction_for_different_metrics_stops(save):
    frames = [
        build_frame(100, 160, benchmark="summaries", metric="fidelity"),
        build_frame(20, 20, benchmark="safety", metric="hallucination"),
    ]
    command = "compare", save(pd.concat(frames)), *GATE
    assert run_with_advice(*command, "--lower-is-better").exit_code == 2
    directions = "--direction", "safety=lower", "--direction", "summaries=higher"
    assert run_with_advice(*command, *directions).exit_code == 1


def test_each_benchmark_has_its_own_unit():
    percentages = build_frame(build_scores(100) * 100, build_scores(160) * 100, benchmark="b")
    suite = load_with_advice(
        pd.concat([build_frame(160, 160, benchmark="a"), percentages]), steps=["percentages"]
    )
    assert [results.scores.mean(axis=1).tolist() for results in suite.values()] == [
        [0.8, 0.8],
        [0.5, 0.8],
    ]


@pytest.mark.parametrize(("new_top", "old_top"), [(100, 1), (100, 10), (10, 5)])
def test_two_scales_stop_until_they_are_stated(save, new_top, old_top):
    path = save(build_frame(build_scores(120) * new_top, build_scores(160) * old_top))
    assert run_with_advice("compare", path, *GATE).exit_code == 2
    assert run_with_advice("compare", path, *GATE, steps=["tops of their scales"]).exit_code == 1


def test_costs_may_differ_by_any_factor():
    latency = np.linspace(0.1, 0.9, QUESTION_COUNT)
    results = load(build_frame(latency, latency * 50, "latency"), metric="latency")
    assert compare(results, "new", "old").gate()


def test_a_name_must_be_whole_or_all_of_its_last_part(save):
    results = Results([build_scores(160)] * 2, ["org/big-mini", "org/base"])
    assert compare(results, "Big-Mini", "org/base").gate()
    assert get_stop(results, "big", "base").code == "inexact_name"
    path = save(build_frame(160, 160).replace({"new": "new-mini"}))
    for options in GATE, ("--models", "new,old", *GATE[2:]), (*GATE, "--rename", "new=new"):
        assert run_with_advice("compare", path, *options).exit_code == 2
        assert run_with_advice("compare", path, *options, steps=["new-mini"]).exit_code == 0


@pytest.mark.parametrize(
    ("name", "content"),
    [("hard.csv", ""), ("hard.csv", "model,question,score\n"), ("hard.csv.part", "model,que")],
)
def test_a_skipped_file_stops_until_it_is_excluded(save, name, content):
    directory = save(build_frame(160, 160)).parent
    write_file(directory / name, content)
    assert run_with_advice("compare", directory, *GATE).exit_code == 2
    assert run_with_advice("rank", directory).exit_code == 0
    assert run_with_advice("compare", directory, *GATE, steps=["--exclude"]).exit_code == 0


def test_one_step_excludes_every_skipped_file(save):
    directory = save(build_frame(160, 160)).parent
    for name in ("x.csv", "y.csv", "z.json"):
        write_file(directory / name, "")
    assert run_with_advice("compare", directory, *GATE, steps=["--exclude"]).exit_code == 0


def test_files_that_say_what_they_are_do_not_stop_it(save):
    directory = save(build_frame(160, 160)).parent
    write_file(directory / "run_config.json", {"seed": 0, "debug": True})
    write_file(directory / "summary.csv", "model,accuracy\nnew,0.8\nold,0.8\n")
    write_file(directory / "README.md", "# Results")
    assert run_with_advice("compare", directory, *GATE).exit_code == 0


def test_a_file_with_an_unusual_id_is_judged_after_one_step(save):
    save(build_frame(160, 160, benchmark="a"), "a.csv")
    frame = build_frame(100, 160, benchmark="b").rename(columns={"question": "guid"})
    command = "compare", save(frame, "b.csv").parent, *GATE
    assert run_with_advice(*command).exit_code == 2
    assert run_with_advice(*command, steps=["question=guid"]).exit_code == 1


def test_files_that_may_be_benchmarks_are_not_pooled_unasked(save):
    save(build_frame(190, 160), "easy.csv")
    hard = build_frame(130, 160)
    command = "compare", save(hard.assign(question="h" + hard.question), "hard.csv").parent, *GATE
    assert run_with_advice(*command).exit_code == 2
    assert run_with_advice(*command, steps=["is a benchmark"]).exit_code == 1
    assert run_with_advice(*command, steps=["shards"]).exit_code == 0


@pytest.mark.parametrize("column", ["sample", "seed"])
@pytest.mark.parametrize("damage", ["empty", "absent"])
@pytest.mark.parametrize(("lost_count", "status"), [(4, 0), (100, 2)])
def test_over_5_percent_of_unscored_samples_stops(save, column, damage, lost_count, status):
    frame = pd.concat(build_frame(160, 160, **{column: n}) for n in range(3)).reset_index(drop=True)
    lost = frame.index[(frame.model == "new") & (frame[column] > 0)]
    lost = [*lost[:lost_count], *lost[QUESTION_COUNT:][:lost_count]]
    damaged = frame.drop(lost) if damage == "absent" else frame.assign(score=frame.score.drop(lost))
    command = "compare", save(damaged), *GATE
    assert run_with_advice(*command).exit_code == status
    if status:
        assert run_with_advice(*command, steps=["--missing wrong"]).exit_code == 1
        assert run_with_advice(*command, steps=["--missing shared"]).exit_code == 0


def test_an_unscored_sample_of_a_cost_is_never_zero():
    frame = pd.concat(build_frame([2.0, 3.0], [2.0, 3.0], "loss", sample=n) for n in range(2))
    with pytest.raises(InputError, match="0 cannot stand for wrong"):
        load(frame[:-1], metric="loss", missing="wrong")


@pytest.mark.parametrize(
    ("column", "flag", "clear"),
    [("judge_failed", True, False), ("grader_error", "HTTP 500", ""), ("status", "timeout", "ok")],
)
def test_placeholder_scores_of_flagged_rows_stop(save, column, flag, clear):
    frame = build_frame(120, 160)
    flagged_mask = (frame.model == "old") & frame.question.isin([f"q{n}" for n in range(40)])
    frame = frame.assign(score=frame.score * ~flagged_mask)
    command = "compare", save(frame.assign(**{column: np.where(flagged_mask, flag, clear)})), *GATE
    assert run_with_advice(*command).exit_code == 2
    assert run_with_advice(*command, steps=["leave out those"]).exit_code == 1
    assert run_with_advice(*command, steps=["scores are real"]).exit_code == 0


def test_accept_resolves_only_what_offers_it(save):
    directory = save(build_frame(160, 160)).parent
    write_file(directory / "hard.csv", "")
    assert get_stop(load(directory, accept="skipped_file")).code == "skipped_file"


@pytest.mark.parametrize("counts", [(0, 0, 5, 0), (3, 0, 0, 0)])
def test_too_few_questions_stop(counts):
    assert get_stop(build_pair_from_counts(*counts), "a", "b").code == "too_few_questions"
    assert (
        get_stop(build_pair_from_counts(*counts), "a", "b", anytime=True).code
        == "too_few_questions"
    )


def test_a_benchmark_that_could_not_fail_a_suite_stops(save):
    frames = (
        build_frame(160, 160, benchmark="large"),
        build_frame([0] * 4, [1] * 4, benchmark="tiny"),
    )
    command = "compare", save(pd.concat(frames)), *GATE, "--weights", "tiny=0"
    assert "too few questions or runs of tiny" in run_with_advice(*command).stderr
    assert run_with_advice(*command[:-2], "--task", "large").exit_code == 0


def build_run_results(new_counts, old_counts):
    runs = [
        Runs(tuple(f"seed {n}" for n in range(len(counts))), np.array([*map(build_scores, counts)]))
        for counts in (new_counts, old_counts)
    ]
    return Results([side.scores.mean(axis=0) for side in runs], ["new", "old"], runs=runs)


def test_a_collapsed_run_fails_though_welchs_test_is_not_significant():
    results = build_run_results([140, 130, 40], [180, 181, 179])
    comparison = compare(results, "new", "old")
    assert (comparison.different, comparison.gate().failed) == (False, True)
    suite = Suite({"collapsed": results, "stable": build_run_results([180] * 3, [180] * 3)})
    assert "collapsed" in compare(suite, "new", "old").gate().worse


@pytest.mark.parametrize(("new", "old"), [([180, 160], [180]), ([160], [180, 160])])
def test_a_stale_run_beside_a_single_run_stops(new, old):
    assert get_stop(build_run_results(new, old)).code == "unmatched_runs"
    assert compare(build_run_results([180, 179], [180]), "new", "old").gate()


@pytest.mark.slow
def test_false_alarms_and_power_on_real_seeds():
    scores = read_seeds(ROOT)["stress-antonymy"].scores
    rows = measure_gate("", scores, 150, np.random.default_rng(0))
    rates = {(size, method, measure): value for _, size, method, measure, value, _ in rows}
    for run_count in (3, 5):
        # The target is 7.5%, and 150 trials have a standard error of 2 points.
        assert rates[run_count, "default", "gate_false_alarms"] <= 0.115
        assert (
            rates[run_count, "default", "gate_power"]
            > rates[run_count, "Welch alone", "gate_power"]
        )


@pytest.fixture
def gate_with_policy(save, tmp_path):
    """The candidate loses 20 points on `gsm`, and has 30 points more on `toxicity`."""
    frames = [
        build_frame(120, 160, benchmark="gsm", metric="correct"),
        build_frame(80, 20, benchmark="toxicity", metric="flagged"),
        build_frame(20, 20, benchmark="toxicity", metric="fluency"),
    ]
    path = save(pd.concat(frames))

    def run_gate(text):
        policy = write_file(tmp_path / "policy.toml", text)
        return run_with_advice("compare", path, *GATE[:4], "--policy", policy)

    return run_gate


TOXICITY = '[benchmarks.toxicity]\nmetric = "flagged"\ndirection = "lower"\n'


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        (TOXICITY, 1, "on toxicity, by 30.0 points, and on gsm"),
        (TOXICITY + "margin = 0.4\n", 1, "Failed: .* on gsm, by 20.0 points; it loses 30.0"),
        (
            TOXICITY + "blocking = false\n[benchmarks.gsm]\nmargin = 0.3",
            0,
            "on toxicity, .* is not blocking",
        ),
        (TOXICITY + "[benchmarks.mmlu]\n", 2, "requires mmlu"),
        (TOXICITY + "margins = 0.1\n", 2, "unknown key 'margins'"),
        (TOXICITY + 'blocking = "no"\n', 2, "blocking must be true or false"),
        (TOXICITY + "margin = 5\n", 2, "give 0.05"),
        (TOXICITY + "blocking = false\n[benchmarks.gsm]\nblocking = false", 2, "never fail"),
        ("[benchmark.gsm]\n", 2, "unknown key 'benchmark'"),
        ("", 2, "lists no benchmark"),
        ("[benchmarks.gsm", 2, "not a readable TOML"),
    ],
)
def test_a_policy(gate_with_policy, text, status, words):

    result = gate_with_policy(text)
    assert result.exit_code == status
    assert re.search(words, " ".join(result.output.split()))


def test_compare_takes_a_policy_that_load_was_not_given():
    frames = build_frame(160, 160, benchmark="qa"), build_frame(120, 20, benchmark="toxicity")
    policy = {"benchmarks": {"toxicity": {"direction": "lower"}}}
    assert compare(load(pd.concat(frames)), "new", "old", policy=policy).gate().worse == (
        "toxicity",
    )
    with pytest.raises(InputError, match="another metric"):
        compare(load(frames[0]), "new", "old", policy={"benchmarks": {"qa": {"metric": "f1"}}})
