"""Which skipped files stop a gate."""

import pytest

from analysis.readers import load
from tests.readers.helpers import (
    build_lm_eval_row,
    list_blocking_codes,
    write_file,
    write_lm_eval_run,
)

POSSIBLE_RESULTS = {
    "toxicity_log.csv": "",
    "log.csv": "\n",
    "summary.csv": "",
    "toxicity_log.txt": "",
    "news_summary.csv": "model,question,rouge\n",
    "mail_summary.csv": "Error: quota exceeded\n",
    "clinical_notes.jsonl": "",
    "server_config.json": "[]",
    "chat_summary.json": '{"model": "new", "results": []}',
    "safety_log.json": '{"error": "quota exceeded"}',
    "news_summary.json": '{"error": {"message": "quota exceeded"}}',
    "summary.json": '{"model": "new", "status": "FAILED"}',
    "legal_summary.csv": "model,question,verdict\nnew,1,\n",
    "harmful_requests.csv": "model,question,verdict\nnew,1,\nold,1,\n",
    "safety_log.csv": "guid,model,score\nx,new,0\nx,old,1\ny,new,0\ny,old,1\n",
}
SIDE_FILES = {
    "run_config.json": '{"seed": 0, "model": "new", "prompt": "Say yes"}',
    "job_summary.json": '{"status": "success", "error": null, "exception": ""}',
    "hparams.json": '{"rate": 0.1}',
    "config.csv": "setting,choice\nseed,one\nshots,five\n",
    "summary.csv": "model,seed,accuracy\nnew,1,0.8\nnew,2,0.8\n",
    "eval_summary.csv": "model,accuracy\nnew,0.8\nold,0.8\n",
    "train_log.csv": "step,loss,accuracy\n1,0.5,0.1\n2,0.4,0.2\n",
    "gpu_log.csv": "moment,watts\n10:00,low\n10:01,high\n",
    "metadata.csv": "question,source\n1,web\n2,book\n",
    "eval_log.txt": "Loading the model\nDone\n",
    "requirements.txt": "numpy\n",
    "job_stderr.txt": "",
}


@pytest.fixture(params=["table", "lm-eval"])
def directory(request, tmp_path):
    if request.param == "table":
        write_file(tmp_path / "math.csv", "model,question,score\nnew,1,1\nold,1,1\n")
        return tmp_path
    return write_lm_eval_run(tmp_path, "new", {"math": [build_lm_eval_row(0, acc=1)]})


@pytest.mark.parametrize("name", POSSIBLE_RESULTS)
def test_name_alone_does_not_explain_a_skipped_file(directory, name):
    write_file(directory / name, POSSIBLE_RESULTS[name])
    assert list_blocking_codes(load(directory), "new", "old") == ["skipped_file"]
    assert list_blocking_codes(load(directory, exclude=name), "new", "old") == []


@pytest.mark.parametrize("name", SIDE_FILES)
def test_side_file_does_not_stop_a_gate(directory, name):
    write_file(directory / name, SIDE_FILES[name])
    assert list_blocking_codes(load(directory), "new", "old") == []


def test_results_among_logs_stop_a_gate_whatever_their_name(tmp_path):
    write_lm_eval_run(tmp_path, "new", {"math": [build_lm_eval_row(0, acc=1)]})
    write_file(tmp_path / "news_summary.csv", "model,question,score\nnew,1,0\nold,1,1\n")
    assert list_blocking_codes(load(tmp_path), "new") == ["skipped_file"]
