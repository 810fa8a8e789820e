import json
import struct
import zipfile
import zlib

import pytest
import zstandard

from analysis import read
from analysis.readers import load
from tests.readers.advice import load_with_advice
from tests.readers.helpers import (
    get_load_error,
    get_mean_scores,
    get_scores_by_id,
    join_notes,
    list_blocking_codes,
    write_file,
)


def build_sample(id, value, epoch=1, **fields):
    scores = {"match": {"value": value}} if value is not None else None
    return {"id": id, "epoch": epoch, "input": f"Question {id}?", "scores": scores} | fields


def build_total(value, name="match", reducer=None, **params):
    metrics = {"accuracy": {"value": value}, "stderr": {"value": 0.1, "params": params}}
    return {"name": name, "scorer": "match", "reducer": reducer, "metrics": metrics}


def build_log(model, samples, *totals, status="success", created="2025-01-01T00:00:00", **spec):
    header = {"task": "evals/quiz", "model": model, "created": created} | spec
    return {
        "version": 2,
        "status": status,
        "eval": header,
        "results": {"scores": totals},
        "samples": samples,
    }


def write_archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, json.dumps(content))
    return path


def write_zstandard_archive(path, members):
    """A zip of method 93, which `zipfile` cannot write, with each member in two frames."""
    body = directory = b""
    for name, content in members.items():
        data = json.dumps(content).encode()
        packed = zstandard.compress(data[:20]) + zstandard.compress(data[20:])
        entry = struct.pack(
            "<5H3I2H", 63, 0, 93, 0, 33, zlib.crc32(data), len(packed), len(data), len(name), 0
        )
        directory += (
            b"PK\1\2?\0" + entry + struct.pack("<3H2I", 0, 0, 0, 0, len(body)) + name.encode()
        )
        body += b"PK\3\4" + entry + name.encode() + packed
    end = struct.pack("<4H2IH", 0, 0, len(members), len(members), len(directory), len(body), 0)
    path.write_bytes(body + directory + b"PK\5\6" + end)
    return path


def build_members(content):
    header = {key: value for key, value in content.items() if key != "samples"}
    return {"header.json": header, "summaries.json": content["samples"]}


def test_all_three_containers_agree_and_grades_are_inspects_own(tmp_path):
    values = ["C", "P", "I", "N", True, "no", "0.25", 1]
    samples = [build_sample(number, value) for number, value in enumerate(values)]
    write_file(tmp_path / "a.json", build_log("a", samples, build_total(3.75 / 8)))
    write_archive(tmp_path / "b.eval", build_members(build_log("b", samples[::-1])))
    write_zstandard_archive(tmp_path / "c.eval", build_members(build_log("c", samples)))
    write_file(tmp_path / "logs.json", {"a.json": build_log("a", None)})
    results = load(tmp_path, task="quiz", metric="match")
    expected = dict(zip("01234567", [1, 0.5, 0, 0, 1, 0, 0.25, 1], strict=True))
    assert get_scores_by_id(results) == dict.fromkeys("abc", expected)
    assert results.source.notes == ()


@pytest.mark.parametrize("pack", [write_archive, write_zstandard_archive])
def test_damaged_archive(tmp_path, pack):
    path = pack(tmp_path / "a.eval", build_members(build_log("a", [build_sample(1, "C")])))
    data = path.read_bytes()
    path.write_bytes(data[:60] + bytes(8) + data[68:])
    assert "header.json: cannot be unpacked" in get_load_error(path)
    path.write_bytes(data[:-30])
    assert "damaged or cut short" in get_load_error(path)


def test_epochs_are_repeats_and_a_rerun_sample_counts_once(tmp_path):
    samples = [
        build_sample(1, "I"),
        build_sample(1, "C"),
        build_sample(1, "I", 2),
        build_sample(2, "C"),
        build_sample(2, "C", 2),
    ]
    results = load(write_file(tmp_path / "a.json", build_log("a", samples, build_total(0.75))))
    assert results.scores.tolist() == [[0.5, 1]]
    assert results.repeats.tolist() == [[2, 2]]
    assert results.source.notes == ()


def test_another_reducer_gives_the_score_that_inspect_reported(tmp_path):
    samples = [
        build_sample(2, "I"),
        build_sample(1, "C"),
        build_sample(1, "I", 2),
        build_sample(2, "I", 2),
    ]
    reduced = [{"sample_id": 1, "value": "C"}, {"sample_id": 2, "value": "I"}]
    reductions = {"reductions": [{"scorer": "match", "reducer": "max", "samples": reduced}]}
    path = write_file(
        tmp_path / "a.json", build_log("a", samples, build_total(0.5, reducer="max")) | reductions
    )
    assert get_scores_by_id(load(path)) == {"a": {"1": 1, "2": 0}}
    assert load(path).source.filter == "max"
    write_file(
        path,
        build_log("a", samples, build_total(0.5, reducer="max"), build_total(0.25, reducer="mean"))
        | reductions,
    )
    assert get_mean_scores(load(path)) == {"a": 0.25}
    assert get_mean_scores(load(path, filter="max")) == {"a": 0.5}


def test_dictionary_of_scores_is_a_choice_unless_the_task_names_its_headline(tmp_path):
    def save(**spec):
        for model, x in ("a", 1), ("b", 0):
            samples = [build_sample(1, {"x": x, "y": 1 - x})]
            write_file(
                tmp_path / f"{model}.json",
                build_log(model, samples, build_total(x, "x"), build_total(1 - x, "y"), **spec),
            )

    save()
    assert get_mean_scores(load_with_advice(tmp_path, steps=["match/y"])) == {"a": 0, "b": 1}
    assert get_mean_scores(load(tmp_path, metric="x")) == {"a": 1, "b": 0}
    save(headline_metric={"scorer": "match", "score": "y"})
    assert get_mean_scores(load(tmp_path)) == {"a": 0, "b": 1}


@pytest.mark.parametrize(
    "lost", [build_sample(2, None, error={"message": "boom"}), build_sample(2, float("nan"))]
)
def test_unscored_samples_require_missing_option(tmp_path, lost):
    path = write_file(
        tmp_path / "a.json", build_log("a", [build_sample(1, "C"), lost], build_total(1))
    )
    assert "a lacks 1 (first: '2')" in get_load_error(path)
    assert get_mean_scores(load(path, missing="shared")) == {"a": 1}
    assert get_mean_scores(load(path, missing="wrong")) == {"a": 0.5}


def test_unreached_samples_of_unfinished_log_are_missing(tmp_path):
    start = {"version": 2, "eval": build_log("a", [], dataset={"sample_ids": [1, 2, 3]})["eval"]}
    journal = {"_journal/start.json": start, "_journal/summaries/1.json": [build_sample(1, "C")]}
    message = get_load_error(write_archive(tmp_path / "a.eval", journal))
    assert "a lacks 2" in message
    assert "status is started" in message


def test_retry_supersedes_failed_attempt_and_all_models_remain(tmp_path):
    write_file(tmp_path / "1.json", build_log("a", [build_sample(1, "I")], status="error"))
    write_file(tmp_path / "2.json", build_log("a", [build_sample(1, "C")], created="2025-02-02"))
    assert get_mean_scores(load(tmp_path)) == {"a": 1}
    assert "1.json" in join_notes(load(tmp_path))
    write_file(tmp_path / "3.json", build_log("b", [build_sample(1, None)]))
    assert "3.json: the log (status success) is unscored" in get_load_error(tmp_path)
    write_file(tmp_path / "3.json", build_log("b", [], status="cancelled"))
    assert "has no samples" in get_load_error(tmp_path)
    assert load(tmp_path, models="a").models == ("a",)


def test_shuffled_data_set_is_not_paired_by_its_numbers(tmp_path):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Question 1?"}]
    write_file(tmp_path / "a.json", build_log("a", [build_sample(1, "C")]))
    write_file(tmp_path / "b.json", build_log("b", [build_sample(1, "C", input=chat)]))
    assert load(tmp_path).models == ("a", "b")
    write_file(tmp_path / "b.json", build_log("b", [build_sample(1, "C", input="Question 2?")]))
    assert "different content" in get_load_error(tmp_path)


def test_clusters_follow_the_tasks_own_standard_error(tmp_path):
    samples = [build_sample(n, "C", metadata={"subject": n, "passage": n // 2}) for n in range(4)]
    results = load(
        write_file(
            tmp_path / "a.json", build_log("a", samples, build_total(0.5, cluster="passage"))
        )
    )
    assert results.clusters == ("0", "0", "1", "1")
    assert "differs from the reported 0.5" in join_notes(results)


def test_reordered_or_damaged_log_is_not_skipped(tmp_path):
    write_file(tmp_path / "a.json", build_log("a", [build_sample(1, "C")]))
    content = build_log("b", [build_sample(1, "C", output="words " * 20_000)])
    path = write_file(tmp_path / "b.json", dict(reversed(content.items())))
    assert load(tmp_path).models == ("a", "b")
    write_file(path, path.read_text()[5:])
    assert "b.json: not valid JSON" in get_load_error(tmp_path)


def test_non_numeric_grade(tmp_path):
    path = write_file(
        tmp_path / "a.json", build_log("a", [build_sample(1, "C"), build_sample(2, "excellent")])
    )
    assert "sample 2: 'excellent' is not a number" in get_load_error(path)


def build_members_with_summaries(content, summaries):
    samples = {f"samples/{s['id']}_epoch_1.json": s for s in content["samples"]}
    return build_members(content) | {"summaries.json": summaries} | samples


def test_invalidated_samples_are_missing(tmp_path):
    samples = [build_sample(1, "C", invalidation={"reason": "leaked"}), build_sample(2, "I")]
    content = build_log("a", samples, build_total(0.5)) | {"invalidated": True}
    path = write_archive(
        tmp_path / "a.eval",
        build_members_with_summaries(content, [build_sample(1, "C"), build_sample(2, "I")]),
    )
    assert "a lacks 1 (first: '1')" in get_load_error(path)
    assert get_mean_scores(load(path, missing="shared")) == {"a": 0}


@pytest.mark.parametrize("field", ["input", "choices"])
def test_content_hash_ignores_truncation_in_summaries(tmp_path, field):
    for model, order in ("a", "xy"), ("b", "yx"):
        ends = [f"Rules. {end}" if field == "input" else [end, "z"] for end in order]
        samples = [build_sample(n, "C", **{"input": "Which?", field: ends[n]}) for n in (0, 1)]
        short = "Rules...\n(content truncated)" if field == "input" else "Which?"
        summaries = [build_sample(n, "C", input=short) for n in (0, 1)]
        write_archive(
            tmp_path / f"{model}.eval",
            build_members_with_summaries(build_log(model, samples), summaries),
        )
    assert "were shuffled" in get_load_error(tmp_path)
    assert "trust_ids" not in get_load_error(tmp_path)


def test_ids_that_vitals_lists_add_no_questions(tmp_path):
    content = build_log(
        "a", [build_sample("x", "C"), build_sample("y", "I")], dataset={"sample_ids": [1, 2]}
    )
    assert get_scores_by_id(load(write_file(tmp_path / "a.json", content))) == {
        "a": {"x": 1, "y": 0}
    }


def test_grouped_metric_gives_the_clusters(tmp_path):
    samples = [build_sample(n, "C", metadata={"kind": n // 2}) for n in range(3)]
    content = build_log("a", samples, build_total(1, group_key="kind"))
    assert load(write_file(tmp_path / "a.json", content)).clusters == ("0", "0", "1")


def test_seeds_are_runs_and_solvers_are_models(tmp_path):
    for solver, seed, grade in ("cot", 1, "C"), ("cot", 2, "I"), ("generate", 1, "I"):
        content = build_log("a", [build_sample(1, grade)], model_generate_config={"seed": seed})
        write_file(
            tmp_path / f"{solver}{seed}.json", content | {"plan": {"steps": [{"solver": solver}]}}
        )
    assert get_mean_scores(load(tmp_path)) == {"a @ solver=cot": 0.5, "a @ solver=generate": 0}


EARLIER, LATER = "2025-01-01T00:00:00+00:00", "2025-01-02T00:00:00+00:00"


def write_log(path, grades, *, first_id=1, planned_count=None, epochs=1, **fields):
    """Write model a's log, with one question for each letter of `grades` in each epoch."""
    ids = range(first_id, first_id + (planned_count or len(grades)))
    pairs = list(zip(ids, grades, strict=False))
    samples = [build_sample(id, grade, epoch + 1) for epoch in range(epochs) for id, grade in pairs]
    spec = {"dataset": {"sample_ids": list(ids)}, "config": {"epochs": epochs}, "created": EARLIER}
    return write_file(path, build_log("a", samples, **spec | fields))


def test_newer_failed_log_blocks_and_either_log_can_be_chosen(tmp_path):
    write_log(tmp_path / "x/1.json", "CCCC")
    write_log(tmp_path / "x/2.json", "II", planned_count=4, status="error", created=LATER)
    assert get_mean_scores(load(tmp_path)) == {"a": 1}
    assert list_blocking_codes(load(tmp_path), "a") == ["skipped_file"]
    assert list_blocking_codes(load(tmp_path / "{model}"), "x") == ["skipped_file"]
    for steps, score in (["no results that count"], 1), (["judge it instead", "wrong"], 0):
        results = load_with_advice(tmp_path, steps=steps)
        assert (get_mean_scores(results), list_blocking_codes(results, "a")) == ({"a": score}, [])


@pytest.mark.parametrize(
    ("changes", "expected_codes"),
    [
        ({}, []),
        ({"created": "2025-01-01T23:00:00-05:00"}, ["skipped_file"]),  # after LATER
        ({"model_generate_config": {"seed": 1}}, ["skipped_file"]),
    ],
)
def test_failed_log_is_harmless_only_if_repeated_later(tmp_path, changes, expected_codes):
    write_log(tmp_path / "1.json", "", planned_count=2, status="error", **changes)
    write_log(tmp_path / "2.json", "CI", created=LATER)
    assert list_blocking_codes(load(tmp_path), "a") == expected_codes


def test_failed_log_on_other_questions_is_not_a_retry(tmp_path):
    write_log(tmp_path / "1.json", "I", first_id=3, planned_count=2, status="error")
    write_log(tmp_path / "2.json", "CC", created=LATER)
    assert get_mean_scores(load_with_advice(tmp_path, steps=["wrong"])) == {"a": 0.5}


def test_full_log_replaces_an_earlier_trial_but_a_later_trial_blocks(tmp_path):
    write_log(tmp_path / "trial.json", "I")
    write_log(tmp_path / "full.json", "CCCI", created=LATER)
    assert (get_mean_scores(load(tmp_path)), list_blocking_codes(load(tmp_path), "a")) == (
        {"a": 0.75},
        [],
    )
    write_log(tmp_path / "trial.json", "I", created="2025-01-03T00:00:00+00:00")
    assert list_blocking_codes(load(tmp_path), "a") == ["skipped_file"]


def test_log_with_more_epochs_replaces_the_one_that_it_continues(tmp_path):
    write_log(tmp_path / "1.json", "CI", task_id="t")
    write_log(tmp_path / "2.json", "CI", task_id="t", epochs=3, created=LATER)
    for join_runs in (False, True):
        assert load(tmp_path, join_runs=join_runs).repeats.tolist() == [[3, 3]]


def test_unseeded_reruns_are_runs_and_block_until_that_is_stated(tmp_path):
    write_log(tmp_path / "1.json", "CC", task_id="t")
    write_log(tmp_path / "2.json", "CI", task_id="t", created=LATER)
    results = load(tmp_path)
    assert results.runs[0].scores.tolist() == [[1, 1], [1, 0]]
    assert list_blocking_codes(results, "a") == ["reruns"]
    for step, score in ("join_runs", 0.75), ("only the latest", 0.5):
        results = load_with_advice(tmp_path, steps=[step])
        assert (get_mean_scores(results), list_blocking_codes(results, "a")) == ({"a": score}, [])


def test_reruns_at_two_commits_are_two_models(tmp_path):
    write_log(tmp_path / "1.json", "CC", revision={"commit": "abc"})
    write_log(tmp_path / "2.json", "CI", revision={"commit": "def"}, created=LATER)
    assert get_mean_scores(load(tmp_path)) == {f"a @ {EARLIER[:19]}": 1, f"a @ {LATER[:19]}": 0.5}


def test_logs_on_different_questions_are_one_run(tmp_path):
    write_log(tmp_path / "1.json", "CC")
    write_log(tmp_path / "2.json", "CI", first_id=3, created=LATER)
    results = load(tmp_path)
    assert (get_mean_scores(results), results.runs, join_notes(results)) == ({"a": 0.75}, None, "")


def test_shard_written_after_the_merge_blocks(tmp_path):
    ledger = [{"shard": "0", "log": "first.json", "started_at": EARLIER}]
    write_log(tmp_path / "a.json", "CC", shards={"ledger": ledger})
    write_log(tmp_path / "a.shards/0/first.json", "CC")
    assert (get_mean_scores(load(tmp_path)), join_notes(load(tmp_path))) == ({"a": 1}, "")
    write_log(tmp_path / "a.shards/0/second.json", "II", created=LATER)
    assert list_blocking_codes(load(tmp_path), "a") == ["skipped_file"]


def test_planned_epoch_that_every_question_lacks_blocks(tmp_path):
    path = write_log(tmp_path / "a.json", "CI", config={"epochs": 2})
    assert list_blocking_codes(load(path), "a") == ["unscored_samples"]


def test_fewer_samples_than_the_log_counts_blocks(tmp_path):
    content = build_log("a", [build_sample(1, "C")]) | {"results": {"total_samples": 2}}
    assert list_blocking_codes(load(write_file(tmp_path / "a.json", content)), "a") == [
        "incomplete_log"
    ]


@pytest.mark.parametrize(
    "changes",
    [
        {"task_version": 2},
        {"task_args": {"fewshot": 5}},
        {"model_roles": {"grader": {"model": "lenient"}}},
    ],
)
def test_models_evaluated_differently_block(tmp_path, changes):
    spec = {"task_version": 1, "task_args": {"fewshot": 0}}
    spec["model_roles"] = {"grader": {"model": "strict"}}
    write_file(tmp_path / "a.json", build_log("a", [build_sample(1, "C")], **spec))
    write_file(tmp_path / "b.json", build_log("b", [build_sample(1, "C")], **spec | changes))
    assert list_blocking_codes(load(tmp_path), "a", "b") == ["different_protocol"]


def test_accuracy_of_a_scorer_named_for_something_bad_needs_a_direction(tmp_path):
    samples = [build_sample(1, None, scores={"refusal": {"value": 1}})]
    content = build_log("a", samples, build_total(1, "refusal") | {"scorer": "refusal"})
    path = write_file(tmp_path / "a.json", content)
    assert load_with_advice(path, steps=["lower"]).lower_is_better


@pytest.mark.parametrize(
    ("choices", "target", "expected"),
    [(["x", "y"], "A", []), (["y", "x"], "B", []), (["x", "y"], "B", ["different_keys"])],
)
def test_logs_with_different_answer_keys_stop_a_gate(tmp_path, choices, target, expected):
    samples = {
        "old": build_sample(1, "C", choices=["x", "y"], target="A"),
        "new": build_sample(1, "C", choices=choices, target=target),
    }
    for model, sample in samples.items():
        write_file(tmp_path / f"{model}.json", build_log(model, [sample], build_total(1)))
    assert list_blocking_codes(load(tmp_path), "new", "old") == expected
    stored = write_file(tmp_path / "old.csv", read(tmp_path / "old.json").to_csv())
    assert list_blocking_codes(load(stored, tmp_path / "new.json"), "new", "old") == expected
