import json
import tracemalloc

import pytest

from analysis.readers import load
from tests.readers.advice import load_with_advice
from tests.readers.helpers import (
    TIMESTAMP,
    build_lm_eval_row,
    format_json_lines,
    get_load_error,
    get_mean_scores,
    get_scores_by_id,
    join_notes,
    list_blocking_codes,
    write_file,
    write_lm_eval_run,
)

LATER_TIMESTAMP = "2025-02-02T00-00-00.000000"


def build_rows(*scores, metric="acc", **options):
    return [
        build_lm_eval_row(number, **options, **{metric: score})
        for number, score in enumerate(scores)
    ]


def build_distinct_tasks(**tasks):
    """Tasks that each have questions of their own."""
    return {
        task: [
            build_lm_eval_row(n, question=f"{task} {n}?", acc=score)
            for n, score in enumerate(scores)
        ]
        for task, scores in tasks.items()
    }


def test_results_file_names_the_model_and_rows_pair_by_id(tmp_path):
    write_lm_eval_run(tmp_path / "x", "org/a", {"quiz": build_rows(1, 1, 0)})
    write_lm_eval_run(tmp_path / "y", "org/b", {"quiz": build_rows(0, 0, 1)[::-1]})
    results = load(tmp_path)
    assert get_scores_by_id(results) == {
        "org/a": {"0": 1, "1": 1, "2": 0},
        "org/b": {"0": 0, "1": 0, "2": 1},
    }
    source = results.source
    assert (source.tool, source.task, source.metric, source.filter) == (
        "lm-eval",
        "quiz",
        "acc",
        "none",
    )
    assert source.notes == ()
    assert len(source.files) == 4
    for file in (tmp_path / "x").iterdir():
        assert get_mean_scores(load(file)) == {"org/a": 2 / 3}


def test_group_is_one_benchmark_with_its_tasks_as_clusters(tmp_path):
    tasks = build_distinct_tasks(law=[1, 1, 1], art=[0], atoms=[1, 0], other=[1])
    groups = {"all": ["soft", "hard"], "soft": ["law", "art"], "hard": ["atoms"], "other": []}
    write_lm_eval_run(
        tmp_path, "a", tasks, group_subtasks=groups, reported={"all": {"acc,none": 0.5}}
    )
    assert list(load(tmp_path)) == ["all", "other"]
    results = load(tmp_path, task="all")
    assert get_mean_scores(results) == {"a": 4 / 6}
    assert sorted(set(results.clusters)) == ["art", "atoms", "law"]
    assert results.source.macro_averaged_tasks == ("all",)
    assert load(tmp_path, task="soft").source.macro_averaged_tasks == ()
    assert get_mean_scores(load(tmp_path, task="soft")) == {"a": 3 / 4}
    assert get_mean_scores(load(tmp_path, task="art,other")) == {"a": 1 / 2}
    assert "No task is named 'x'" in get_load_error(tmp_path, task="x")


def test_group_with_missing_file_is_reported(tmp_path):
    write_lm_eval_run(
        tmp_path, "a", {"law": build_rows(1, 0)}, group_subtasks={"all": ["law", "art"]}
    )
    assert "no samples for art" in join_notes(load(tmp_path))
    assert list_blocking_codes(load(tmp_path), "a") == ["absent_samples"]
    assert list_blocking_codes(load(tmp_path, task="law"), "a") == []
    assert list_blocking_codes(load_with_advice(tmp_path, steps=["accept"]), "a") == []


def test_mmlu_is_one_benchmark_even_without_a_record_of_groups(tmp_path):
    write_lm_eval_run(tmp_path, "a", build_distinct_tasks(mmlu_anatomy=[1], mmlu_virology=[0]))
    assert load(tmp_path).source.task == "mmlu"
    write_lm_eval_run(tmp_path, "a", {"mmlu_pro": build_rows(1)}, stamp=LATER_TIMESTAMP)
    assert list(load(tmp_path)) == ["mmlu", "mmlu_pro"]


def test_runs_of_one_model_are_joined_unless_they_cover_the_same_task(tmp_path):
    write_lm_eval_run(tmp_path, "a", {"mmlu_anatomy": build_rows(1, 1)})
    write_lm_eval_run(
        tmp_path, "a", build_distinct_tasks(mmlu_virology=[0, 0]), stamp=LATER_TIMESTAMP
    )
    assert get_mean_scores(load(tmp_path)) == {"a": 0.5}
    write_lm_eval_run(tmp_path, "a", {"mmlu_anatomy": build_rows(1, 0)}, stamp=LATER_TIMESTAMP)
    assert get_mean_scores(load(tmp_path, task="mmlu_anatomy")) == {
        f"a @ {TIMESTAMP}": 1,
        f"a @ {LATER_TIMESTAMP}": 0.5,
    }
    assert list(
        get_mean_scores(
            load(tmp_path, task="mmlu_anatomy", models=[f"a @ {LATER_TIMESTAMP}"])
        ).values()
    ) == [0.5]


def test_two_filters_are_never_pooled(tmp_path):
    both = build_rows(0, 0, metric="exact_match", filter="strict") + build_rows(
        1, 0, metric="exact_match", filter="loose"
    )
    write_lm_eval_run(tmp_path, "a", {"sums": both})
    assert get_mean_scores(load_with_advice(tmp_path, steps=["strict"])) == {"a": 0}
    assert get_mean_scores(load_with_advice(tmp_path, steps=["loose"], metric="exact_match")) == {
        "a": 0.5
    }
    assert get_mean_scores(load(tmp_path, filter="strict")) == {"a": 0}


@pytest.mark.parametrize("other", [0, 1])
def test_default_metric_is_acc_regardless_of_acc_norm(tmp_path, other):
    write_lm_eval_run(tmp_path / "a", "a", {"quiz": [build_lm_eval_row(0, acc_norm=0.5, acc=1)]})
    write_lm_eval_run(tmp_path / "b", "b", {"quiz": [build_lm_eval_row(0, acc_norm=other, acc=0)]})
    assert load(tmp_path).source.metric == "acc"
    assert "also takes acc_norm" in join_notes(load(tmp_path))
    assert get_mean_scores(load(tmp_path, metric="acc_norm")) == {"a": 0.5, "b": other}


def write_seeded_run(directory, scores, day=1, seed=0, args=""):
    config = {"model_args": f"pretrained=a,{args}", "random_seed": seed, "fewshot_seed": seed}
    write_lm_eval_run(
        directory,
        "a",
        {"quiz": build_rows(*scores)},
        stamp=f"2025-01-0{day}T00-00-00.0",
        config=config,
    )


@pytest.mark.parametrize("folders", [("", ""), ("seed1", "seed2"), ("x/1", "x/2")])
def test_logs_that_differ_only_in_seed_are_runs(tmp_path, folders):
    write_seeded_run(tmp_path / folders[0], [1, 1], day=1, seed=1, args="batch_size=2")
    write_seeded_run(tmp_path / folders[1], [1, 0], day=2, seed=2)
    results = load(tmp_path)
    assert get_scores_by_id(results) == {"a": {"0": 1, "1": 0.5}}
    assert results.runs[0].names == ("seed 1", "seed 2")
    assert results.runs[0].scores.tolist() == [[1, 1], [1, 0]]


def test_other_logs_are_named_by_what_differs_unless_joined(tmp_path):
    for seed in (1, 2):
        write_seeded_run(tmp_path / "x/before", [0, 0], day=seed, seed=seed)
        write_seeded_run(tmp_path / "x/after", [1, seed - 1], day=seed, seed=seed)
        write_seeded_run(
            tmp_path / "y", [1, seed - 1], day=seed, seed=seed, args=f"revision=step{seed}"
        )
    assert get_mean_scores(load(tmp_path / "x")) == {"a @ after": 0.75, "a @ before": 0}
    assert get_mean_scores(load(tmp_path / "y")) == {
        "a @ revision=step1": 0.5,
        "a @ revision=step2": 1,
    }
    assert get_mean_scores(load(tmp_path / "y", models="step2")) == {"a @ revision=step2": 1}
    joined = load(tmp_path / "x", join_runs=True)
    assert (get_mean_scores(joined), len(joined.runs[0].names)) == ({"a": 0.375}, 4)


def test_name_never_shows_a_secret(tmp_path):
    for day in (1, 2):
        args = f"token=hf_secret{day},api_key=secret{day},base_url=https://me:secret{day}@x.example"
        write_seeded_run(tmp_path, [1, 0], day=day, args=args)
    results = load(tmp_path)
    assert len(results.models) == 2
    assert "secret" not in " ".join([*results.models, join_notes(results)])


@pytest.mark.parametrize("task", [None, "sums_*", ["sums_p1", "sums_p2"]])
def test_tasks_with_the_same_questions_are_templates(tmp_path, task):
    write_lm_eval_run(
        tmp_path, "a", {"sums_p1": build_rows(1, 1, 0), "sums_p2": build_rows(1, 0, 0)}
    )
    results = load(tmp_path, task=task)
    assert get_scores_by_id(results) == {"a": {"0": 1, "1": 0.5, "2": 0}}
    assert results.runs[0].names == ("sums_p1", "sums_p2")


def test_two_groups_on_the_same_subjects_are_two_runs_of_one_benchmark(tmp_path):
    plain = build_distinct_tasks(law=[1, 1], art=[0, 0])
    groups = {"quiz": ["law", "art"], "quiz_cot": ["law_cot", "art_cot"]}
    write_lm_eval_run(
        tmp_path,
        "a",
        plain | {f"{t}_cot": task_rows for t, task_rows in plain.items()},
        group_subtasks=groups,
    )
    results = load(tmp_path)
    assert (results.runs[0].scores.shape, len(set(results.clusters))) == ((2, 4), 2)


@pytest.mark.parametrize("logged_as", ["<PIL.Image.Image mode=RGB at 0x7f{}>", "ab" * 31 + "0{}"])
def test_images_do_not_make_the_same_question_differ(tmp_path, logged_as):
    def save(model, address, question="What is this?"):
        doc = {"question": question, "image": logged_as.format(address)}
        samples = [build_lm_eval_row(0, acc=1) | {"doc": doc, "doc_hash": str(address)}]
        configs = {"see": {} if "PIL" in logged_as else {"doc_to_image": "image"}}
        write_lm_eval_run(tmp_path / model, model, {"see": samples}, configs=configs)

    save("a", 1)
    save("b", 2)
    assert load(tmp_path).models == ("a", "b")
    save("b", 2, "And this?")
    assert "different content" in get_load_error(tmp_path)


def test_each_benchmark_of_a_suite_has_its_own_metric(tmp_path):
    sums = [
        build_lm_eval_row(0, question="Sum?", em=n, filter=name)
        for n, name in enumerate(["strict", "loose"])
    ]
    write_lm_eval_run(tmp_path, "a", build_distinct_tasks(quiz=[1, 0]) | {"sums": sums})
    suite = load_with_advice(tmp_path, steps=["em,loose"])
    assert {task: get_mean_scores(results)["a"] for task, results in suite.items()} == {
        "quiz": 0.5,
        "sums": 1,
    }
    assert "given twice" in get_load_error(tmp_path, task="sums", metric=["em,loose", "em,strict"])


def test_tasks_with_different_metrics_are_not_pooled(tmp_path):
    tasks = build_distinct_tasks(one=[1]) | {"two": build_rows(1, metric="exact_match")}
    write_lm_eval_run(tmp_path, "a", tasks, group_subtasks={"both": ["one", "two"]})
    assert "has no acc here, only exact_match" in get_load_error(tmp_path, metric="acc")


def remove_keys(row, *keys):
    return {key: value for key, value in row.items() if key not in ("filter", "metrics", *keys)}


def test_rows_without_filter_names_are_assigned_round_robin(tmp_path):
    both = build_rows(0, 0, metric="em", filter="strict") + build_rows(
        1, 0, metric="em", filter="loose"
    )
    write_lm_eval_run(tmp_path, "a", {"sums": both})
    write_file(
        tmp_path / f"samples_sums_{TIMESTAMP}.jsonl", format_json_lines(map(remove_keys, both))
    )
    assert "em,strict" in get_load_error(tmp_path)
    assert get_mean_scores(load(tmp_path, filter="loose")) == {"a": 0.5}
    assert load(tmp_path, filter="loose").source.notes == ()


def test_oldest_layout_is_an_array_named_for_the_models_arguments(tmp_path):
    summary = {
        "results": {"quiz": {"acc,none": 0.5}},
        "config": {"model_args": "pretrained=o/a,x=1"},
    }
    write_file(tmp_path / "old/results.json", summary)
    samples = [remove_keys(r, "doc_hash", "prompt_hash", "target_hash") for r in build_rows(1, 0)]
    write_file(tmp_path / "old/pretrained__o__a,x__1_quiz.jsonl", samples)
    write_lm_eval_run(tmp_path / "new", "b", {"quiz": build_rows(1, 1)})
    assert get_mean_scores(load(tmp_path)) == {"o/a": 0.5, "b": 1}
    write_lm_eval_run(tmp_path / "new", "b", {"quiz": build_rows(1, 1, question="Another?")})
    assert "different content" in get_load_error(tmp_path)
    write_file(
        tmp_path / "old/pretrained__o__c_quiz.jsonl", samples
    )  # whose results were overwritten
    assert "cannot tell this file's model" in get_load_error(tmp_path / "old")


def test_same_id_with_other_content_is_not_paired(tmp_path):
    write_lm_eval_run(tmp_path / "a", "a", {"quiz": build_rows(1, 0)})
    write_lm_eval_run(
        tmp_path / "b",
        "b",
        {"quiz": [build_lm_eval_row(0, acc=1), build_lm_eval_row(1, question="Shuffled?", acc=1)]},
    )
    assert "Question '1' has different content" in get_load_error(tmp_path, missing="shared")
    assert get_mean_scores(load(tmp_path, trust_ids=True)) == {"a": 0.5, "b": 1}


def test_diagnostics_appear_in_notes(tmp_path):
    write_lm_eval_run(
        tmp_path / "a",
        "a",
        {"quiz": build_rows(1, 0)},
        reported={"quiz": {"acc,none": 0.75}},
        configs={"quiz": {"num_fewshot": 5}},
    )
    write_lm_eval_run(
        tmp_path / "b", "b", {"quiz": build_rows(1, 1)}, configs={"quiz": {"num_fewshot": 0}}
    )
    write_lm_eval_run(tmp_path / "c", "c", {}, reported={"quiz": {"acc,none": 1}})
    write_file(tmp_path / f"d/samples_quiz_{TIMESTAMP}.jsonl", format_json_lines(build_rows(0, 0)))
    results = load(tmp_path)
    assert results.models == ("a", "b", "d")
    for note in ("reported 0.75", "shots: 0 for b; 5 for a", "--log_samples", "as the model d"):
        assert note in join_notes(results)
    assert "--log_samples" in get_load_error(tmp_path / "c")


@pytest.mark.parametrize(
    ("metric", "values", "summary", "cause"),
    [
        ("word_perplexity", ([-1, 2], [-3, 4]), {}, "not an average"),
        ("perplexity", (-1, -3), {}, "not an average"),
        ("f1", ([0, 1], [1, 1]), {}, "not an average"),
        ("bypass", (999, 999), {}, "--predict_only"),
        ("acc", (1, float("nan")), {}, "a lacks 1"),
        (
            "odd",
            (0, 0, 1),
            {
                "reported": {"t": {"odd,none": 0.0}},
                "configs": {"t": {"metric_list": [{"metric": "odd", "aggregation": "median"}]}},
            },
            "not an average",
        ),
    ],
)
def test_metrics_that_cannot_be_ranked(tmp_path, metric, values, summary, cause):
    assert cause in get_load_error(
        write_lm_eval_run(tmp_path, "a", {"t": build_rows(*values, metric=metric)}, **summary)
    )


def test_logged_direction_is_used(tmp_path):
    write_lm_eval_run(
        tmp_path, "a", {"t": build_rows(1, 2, metric="odd")}, higher_is_better={"t": {"odd": False}}
    )
    assert load(tmp_path).lower_is_better
    assert "states the other direction" in get_load_error(tmp_path, higher_is_better=True)


def test_wording_is_read_only_on_request(tmp_path):
    write_lm_eval_run(tmp_path, "a", {"t": build_rows(1, 0)})
    assert load(tmp_path).texts is None
    assert load(tmp_path, text=True).texts[1] == "Question 1?\nA. w\nB. x\nC. y\nD. z"


def test_lower_is_better_metric_does_not_block_the_other(tmp_path):
    write_lm_eval_run(tmp_path, "a", {"t": [build_lm_eval_row(0, perplexity=-3.5, acc=1)]})
    assert get_mean_scores(load(tmp_path)) == {"a": 1}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-30], "line 400: not valid JSON"),
        (lambda text: text + text, "has 2 scores for question"),
        (lambda text: text + json.dumps({"acc": 1}), "line 401: valid JSON, but not laid out"),
    ],
)
def test_damaged_samples(tmp_path, damage, cause):
    path = (
        write_lm_eval_run(tmp_path, "a", {"t": build_rows(*[1] * 400)})
        / f"samples_t_{TIMESTAMP}.jsonl"
    )
    write_file(path, damage(path.read_text()))
    assert cause in get_load_error(tmp_path)


@pytest.mark.parametrize("in_array", [False, True])
def test_memory_does_not_grow_with_prompt_text(tmp_path, in_array):
    samples = build_rows(*[1, 0] * 250, prompt="words\n  },\n" * 800)
    write_lm_eval_run(tmp_path, "a", {"t": samples})
    if in_array:
        write_file(tmp_path / f"samples_t_{TIMESTAMP}.jsonl", samples)
    assert get_scores_by_id(load(tmp_path)) == {"a": {str(n): 1 - n % 2 for n in range(500)}}
    tracemalloc.start()
    load(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / f"samples_t_{TIMESTAMP}.jsonl").stat().st_size / 10


def test_results_file_of_a_later_run_without_samples_blocks_its_model(tmp_path):
    write_lm_eval_run(tmp_path / "x", "a", {"quiz": build_rows(1, 1)})
    write_lm_eval_run(
        tmp_path / "x", "a", {}, stamp=LATER_TIMESTAMP, reported={"quiz": {"acc,none": 0.0}}
    )
    results = load(tmp_path)
    assert list_blocking_codes(results, "a") == ["skipped_file"]
    assert list_blocking_codes(results, "b") == []
    assert list_blocking_codes(load(tmp_path / "{model}"), "x") == ["skipped_file"]
    assert list_blocking_codes(load(tmp_path, rename="a=y"), "y") == ["skipped_file"]
    assert list_blocking_codes(load_with_advice(tmp_path, steps=["exclude"]), "a") == []


@pytest.mark.parametrize(("seed", "expected_codes"), [(1, []), (2, ["skipped_file"])])
def test_earlier_run_without_samples_is_harmless_only_if_repeated(tmp_path, seed, expected_codes):
    write_lm_eval_run(
        tmp_path, "a", {}, reported={"quiz": {"acc,none": 1}}, config={"random_seed": 1}
    )
    write_lm_eval_run(
        tmp_path,
        "a",
        {"quiz": build_rows(1, 1)},
        stamp=LATER_TIMESTAMP,
        config={"random_seed": seed},
    )
    assert list_blocking_codes(load(tmp_path), "a") == expected_codes


@pytest.mark.parametrize("is_deleted", [False, True])
def test_benchmark_lost_by_every_model_blocks(tmp_path, is_deleted):
    for model in "ab":
        write_lm_eval_run(tmp_path / model, model, build_distinct_tasks(easy=[1, 1], hard=[0, 1]))
        path = write_file(tmp_path / model / f"samples_hard_{TIMESTAMP}.jsonl", "")
        if is_deleted:
            path.unlink()
    expected_code = "absent_samples" if is_deleted else "skipped_file"
    assert list_blocking_codes(load(tmp_path), "a", "b") == [expected_code]


def test_excluded_samples_file_does_not_block(tmp_path):
    write_lm_eval_run(tmp_path, "a", build_distinct_tasks(easy=[1, 1], hard=[0, 1]))
    assert list_blocking_codes(load(tmp_path, exclude="samples_hard_*"), "a") == []


def test_fewer_samples_than_were_run_blocks_though_the_mean_agrees(tmp_path):
    write_lm_eval_run(
        tmp_path, "a", {"quiz": build_rows(1, 0)}, **{"n-samples": {"quiz": {"effective": 4}}}
    )
    assert "holds 2 of the 4 questions" in join_notes(load(tmp_path))
    assert list_blocking_codes(load(tmp_path), "a") == ["incomplete_log"]
    assert list_blocking_codes(load_with_advice(tmp_path, steps=["accept"]), "a") == []
    assert list_blocking_codes(load(tmp_path, missing="shared"), "a") == []


def test_samples_without_results_file_block_the_model_of_their_directory(tmp_path):
    write_lm_eval_run(tmp_path / "org__a", "org/a", {"quiz": build_rows(1, 1)})
    write_file(
        tmp_path / f"org__a/samples_quiz_{LATER_TIMESTAMP}.jsonl",
        format_json_lines(build_rows(0, 0)),
    )
    assert list_blocking_codes(load(tmp_path), "org/a") == ["unidentified_log"]
    assert list_blocking_codes(load_with_advice(tmp_path, steps=["accept"]), "org/a") == []


def test_named_results_file_finds_its_samples_beside_another_source(tmp_path):
    for model in "ab":
        write_lm_eval_run(tmp_path / model, model, {"quiz": build_rows(1, model == "a")})
    results = load(tmp_path / f"a/results_{TIMESTAMP}.json", tmp_path / "b")
    assert get_mean_scores(results) == {"a": 1, "b": 0.5}


@pytest.mark.parametrize(("total", "expected"), [(0.5, ("quiz",)), (0.75, ())])
def test_group_average_follows_the_total_of_a_run_that_distinguishes_it(tmp_path, total, expected):
    groups = {"quiz": ["long", "short"]}
    for model, short_score, group_total in ("a", 0, total), ("b", 1, 1.0):
        tasks = build_distinct_tasks(long=[1, 1, 1], short=[short_score])
        reported = {"quiz": {"acc,none": group_total}}
        write_lm_eval_run(tmp_path / model, model, tasks, group_subtasks=groups, reported=reported)
    assert load(tmp_path).source.macro_averaged_tasks == expected


def test_corpus_metric_leaves_out_only_its_own_benchmark(tmp_path):
    tasks = build_distinct_tasks(sums=[1, 0]) | {
        "grammar": build_rows([0, 1], [1, 1], metric="mcc")
    }
    results = load(write_lm_eval_run(tmp_path, "a", tasks))
    assert (get_mean_scores(results), results.source.task) == ({"a": 0.5}, "sums")
    assert "Left out grammar" in join_notes(results)
    assert list_blocking_codes(results, "a") == ["skipped_benchmark"]


def write_lmms_eval_run(directory, values_by_task):
    results = {task: {"grade,none": 0.5} for task in values_by_task}
    summary = {"results": results, "n-shot": {}, "model_name": "lab/a"}
    write_file(directory / "20250102_030405_results.json", summary)
    for task, values in values_by_task.items():
        common = {"filtered_resps": ["A"], "doc_hash": "0" * 64, "input": "Which?"}
        samples = [{"doc_id": n, "grade": value} | common for n, value in enumerate(values)]
        write_file(directory / f"20250102_030405_samples_{task}.jsonl", format_json_lines(samples))
    return directory


def test_lmms_eval_names_and_constant_hashes(tmp_path):
    suite = load(write_lmms_eval_run(tmp_path, {"charts": [1, 0], "maps": [0, 1]}))
    assert {task: get_scores_by_id(results) for task, results in suite.items()} == {
        "charts": {"lab/a": {"0": 1, "1": 0}},
        "maps": {"lab/a": {"0": 0, "1": 1}},
    }


def test_object_metric_is_read_by_a_field_that_is_named_as_a_score(tmp_path):
    values = [{"question_id": 7, "kind": "x", "score": score} for score in (1.0, 0.0)]
    results = load(write_lmms_eval_run(tmp_path, {"maps": values}))
    assert (results.source.metric, get_mean_scores(results)) == ("grade.score", {"lab/a": 0.5})


def test_object_metric_with_other_fields_lists_them(tmp_path):
    write_lmms_eval_run(tmp_path, {"maps": [{"overlap": 0.25}, {"overlap": 0.75}]})
    assert "its fields: grade.overlap" in get_load_error(tmp_path)
    assert get_mean_scores(load(tmp_path, metric="grade.overlap")) == {"lab/a": 0.5}


def test_olmes_requests_are_not_read_as_samples(tmp_path):
    for model, score in ("a", 1), ("b", 0):
        requests = [{"request_type": "loglikelihood", "doc": {}, "doc_id": n} for n in (0, 1)]
        predictions = [
            {"doc_id": 0, "metrics": {"acc": 1}},
            {"doc_id": 1, "metrics": {"acc": score}},
        ]
        write_file(tmp_path / model / "task-000-sums-requests.jsonl", format_json_lines(requests))
        write_file(
            tmp_path / model / "task-000-sums-predictions.jsonl", format_json_lines(predictions)
        )
    assert get_mean_scores(load(tmp_path, metric="metrics.acc")) == {"a": 1, "b": 0.5}
