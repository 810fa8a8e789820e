import pytest

from analysis.paths import DATA
from analysis.readers import load
from tests.readers.advice import load_with_advice
from tests.readers.helpers import (
    get_load_error,
    get_scores_by_id,
    join_notes,
    list_blocking_codes,
    write_file,
)

# Format 1, pinned: every later release must read these.
CSV = """subject,row,answer,correct,logp_A,logp_B,logp_C,logp_D
art,0,A,1,-0.100000,-2.000000,-3.000000,-4.000000
art,7,B,0,-2.000000,-0.100000,-3.000000,-4.000000
law,0,A,1,-0.100000,-2.000000,,
"""
RECORD = {
    "format_version": 1,
    "model": "org/a",
    "revision": "abc",
    "protocol": "letter",
    "shots": 0,
}
RECORD |= {"benchmark": "mmlu", "questions": 3, "sample_hash": "s", "prompt_hash": "p"}


def write_scores(directory, name="a", text=CSV, **changes):
    write_file(directory / f"org__{name}.json", RECORD | {"model": f"org/{name}"} | changes)
    return write_file(directory / f"org__{name}.csv", text)


def test_format_1(tmp_path):
    path = write_scores(tmp_path)
    for source in (tmp_path, path, path.with_suffix(".json")):
        results = load(source)
        assert get_scores_by_id(results) == {"org/a": {"art/0": 1, "art/7": 0, "law/0": 1}}
        assert results.clusters == ("art", "art", "law")
        assert (results.source.task, results.source.filter) == ("mmlu", "letter, 0-shot")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2}, "Upgrade whichmodel"),
        ({"protocol": "text"}, "differ in their protocol"),
        ({"shots": 5}, "differ in their number of shots"),
        ({"sample_hash": "t"}, "differ in their sample"),
        ({"prompt_hash": "q"}, "differ in their wording"),
        ({"questions": None}, "lacks a valid questions"),
        ({"text": CSV.rpartition("law")[0]}, "holds 2 questions, but its run record says 3"),
        ({"text": CSV[:-16]}, "line 4: logp_b is absent"),
        ({"text": CSV.replace("B,0", "B,2")}, "line 3: correct is absent or malformed"),
        ({"text": CSV.replace("-0.100000", "nan")}, "line 2: logp_a is absent or malformed"),
        ({"text": CSV.replace("art,7", "art,0")}, "2 scores for question 'art/0'"),
        ({"text": CSV.replace("art,7", "art,8")}, "org/b lacks 1"),
        ({"text": CSV.replace("correct", "ok")}, "the header lacks correct"),
        ({"text": "garbage"}, "the header lacks"),
        ({"text": ""}, "org__b.csv: the header lacks"),
    ],
)
def test_malformed_or_mismatched_file(tmp_path, changes, cause):
    write_scores(tmp_path)
    write_scores(tmp_path, "b", **changes)
    assert cause in get_load_error(tmp_path)


def test_scores_that_a_spreadsheet_saved_again(tmp_path):
    text = CSV.replace(",", ";").replace(".", ",").replace("subject", "Subject") + ";;;;;;;\n"
    assert get_scores_by_id(load(write_scores(tmp_path / "x", text=text))) == get_scores_by_id(
        load(write_scores(tmp_path / "y"))
    )


def test_damaged_or_absent_run_record(tmp_path):
    record = write_scores(tmp_path).with_suffix(".json")
    write_file(record, record.read_text()[:12])
    assert "org__a.json: not valid JSON" in get_load_error(tmp_path)
    record.unlink()
    assert "its run record, org__a.json, is missing" in get_load_error(tmp_path)


def test_smaller_sample_of_mmlu_pairs_on_request_but_another_file_does_not(tmp_path):
    smaller = {"text": CSV.rpartition("law")[0], "questions": 2, "sample_hash": "t"}
    write_scores(tmp_path)
    write_scores(tmp_path, "b", **smaller)
    assert load(tmp_path, missing="shared").questions == ("art/0", "art/7")
    write_scores(tmp_path, benchmark="mine")
    write_scores(tmp_path, "b", benchmark="mine", **smaller)
    assert "differ in their sample" in get_load_error(tmp_path, missing="shared")


def test_unfinished_work_is_never_ranked(tmp_path):
    checkpoint_path = write_file(
        tmp_path / ".checkpoints/org__b/00000.json", {"run": RECORD, "scores": {}}
    )
    assert "unfinished for org__b" in get_load_error(tmp_path)
    assert "never ranked" in get_load_error(checkpoint_path)
    write_scores(tmp_path, "c").unlink()
    assert "org/c is not finished" in get_load_error(tmp_path)
    write_scores(tmp_path)
    assert load(tmp_path).models == ("org/a",)
    assert "org__b" in join_notes(load(tmp_path))
    assert "org/c is not finished" in join_notes(load(tmp_path))


def test_committed_scores_equal_a_plain_count():
    import pandas as pd

    directory = DATA / "scores/laptop/letter"
    results = load(directory)
    counted = {path.stem: pd.read_csv(path)["correct"].sum() for path in directory.glob("*.csv")}
    read = zip(results.models, results.scores.sum(axis=1), strict=True)
    assert {model.replace("/", "__"): total for model, total in read} == counted


def test_truncated_prompts_are_counted_for_each_model(tmp_path):
    write_scores(tmp_path, "a", tokens_cut={"art/0": 314, "law/0": 2})
    write_scores(tmp_path, "b", tokens_cut={})
    results = load(tmp_path)
    assert join_notes(results) == "org/a: 2 of 3 prompts were truncated to fit its context."
    assert list_blocking_codes(results, "org/a", "org/b") == []


def test_record_without_scores_blocks_its_model(tmp_path):
    write_scores(tmp_path / "first")
    write_scores(tmp_path / "second").unlink()
    assert list_blocking_codes(load(tmp_path), "org/a") == ["skipped_file"]
    assert list_blocking_codes(load_with_advice(tmp_path, steps=["exclude"]), "org/a") == []


def test_columns_are_refused_unless_the_file_is_read_as_a_table(tmp_path):
    path = write_scores(tmp_path)
    assert "is for plain tables" in get_load_error(tmp_path, columns="task=cluster")
    assert load_with_advice(tmp_path, columns="task=cluster", steps=["as they are"]).clusters
    assert list(load(path, columns="task=subject,question=row,score=correct")) == ["art", "law"]
