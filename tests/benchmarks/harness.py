"""lm-evaluation-harness's side of the scoring benchmark, run as its command and as a library."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.stopwatch import Stopwatch

STOCK_TASKS = {"letter": "default", "text": "continuation"}


def write_tasks(mmlu, selected, protocol, directory):
    """The harness's own MMLU task for each subject of `chosen`, reading a local copy."""
    import pandas as pd

    stock = Path(find_spec("lm_eval").origin).parent / "tasks" / "mmlu" / STOCK_TASKS[protocol]
    samples = {}
    for question in selected:
        samples.setdefault(f"local_{question.subject}", []).append(question.row)
    for subject in {question.subject for question in selected}:
        files = {}
        for split, questions in (("test", mmlu.questions), ("dev", mmlu.examples)):
            files[split] = str(directory / f"{subject}_{split}.parquet")
            pd.DataFrame(
                {
                    "id": q.id,
                    "question": q.text,
                    "choices": list(q.options),
                    "answer": q.answer_index,
                }
                for q in questions
                if q.subject == subject
            ).to_parquet(files[split])
        task = {
            "include": str(stock / f"mmlu_{subject}.yaml"),
            "task": f"local_{subject}",
            "tag": "local",
            "dataset_path": "parquet",
            "dataset_name": None,
            "dataset_kwargs": {"data_files": files, "cache_dir": str(directory / "cache")},
            **({"description": ""} if protocol == "text" else {}),  # `text` names no subject
        }
        (directory / f"{subject}.yaml").write_text(json.dumps(task))
    (directory / "samples.json").write_text(json.dumps(samples))


def command(model, batch_size, shots, directory):
    """Seconds of scoring, and log-probabilities by question, from the whole `lm_eval` command."""
    from lm_eval.__main__ import cli_evaluate
    from lm_eval.models.huggingface import HFLM

    scoring = Stopwatch()
    scoring.watch(HFLM, "loglikelihood")
    with TemporaryDirectory(dir=directory) as out:
        sys.argv[1:] = [
            *("--model", "hf", "--model_args", f"pretrained={model},dtype=float32"),
            *("--device", "cpu", "--batch_size", batch_size, "--num_fewshot", shots),
            *("--include_path", directory, "--tasks", "local"),
            *("--samples", Path(directory, "samples.json").read_text()),
            *("--log_samples", "--output_path", out),
        ]
        cli_evaluate()
        logps = {}
        for path in Path(out).rglob("samples_*.jsonl"):
            with path.open(encoding="utf-8") as lines:
                for row in map(json.loads, lines):
                    logps[row["doc"]["id"]] = [float(logp) for logp, _ in row["filtered_resps"]]
    return scoring.seconds, logps


def library(model, batch_size, directory):
    """Its model class alone, handed finished prompts. Only the peak memory of this is read."""
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    prompts = json.loads(Path(directory, "prompts.json").read_text())
    harness = HFLM(model, device="cpu", dtype="float32", batch_size=int(batch_size))
    pairs = [(text, f" {option}") for text, options in prompts for option in options]
    requests = [Instance("loglikelihood", {}, pair, 0) for pair in pairs]
    harness.loglikelihood(requests, disable_tqdm=True)
    return None, None
