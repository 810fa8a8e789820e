"""lm-eval with `--model whichmodel` against `--model hf`: the same tasks, dtype and CPU thread.

    python -m tests.benchmarks.lm_eval_model [--mmlu DIRECTORY] [--model ID] [--scale X]

"Scoring" is the CPU seconds of the model's `loglikelihood` call, tokenization included, with both
sides in one process. The batch size of `hf` doubles from 1 until two sizes in a row are no faster.
"Whole process" is the CPU seconds of `whichmodel lm-eval` with each model, `hf` at its best size.
"""

import argparse
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.scoring import SEED, launch
from tests.lm_eval_tasks import write_task

DOCUMENT_COUNTS = {"options": 20, "options_3_shot": 6, "contexts": 48}
OPTIONS_TASK = {
    "doc_to_text": "Question: {{question}}\nAnswer:",
    "doc_to_choice": "options",
    "doc_to_target": "label",
}
CONFIGS = {
    "options": OPTIONS_TASK,
    "options_3_shot": OPTIONS_TASK | {"num_fewshot": 3},  # other examples for each document
    "contexts": {"doc_to_text": "label", "doc_to_choice": "contexts", "doc_to_target": "ending"},
}


def build_documents(case, questions, document_count):
    """MMLU's questions with their options' texts, or cut to the form of WinoGrande's.

    That form is about 20 words, with one of two words inserted after 70% of them.
    """
    rng = random.Random(SEED)
    if case == "options_3_shot":  # so that no prompt is truncated, even for GPT-2
        questions = [q for q in questions if len(" ".join([q.text, *q.options]).split()) <= 40]
    if case != "contexts":
        return [
            {"question": question.text, "options": question.options, "label": question.answer_index}
            for question in rng.sample(questions, document_count)
        ]
    sentences = [words for q in questions if 15 <= len(words := q.text.split()) <= 25]
    documents = []
    for words in rng.sample(sentences, document_count):
        blank_index = round(0.7 * len(words))
        candidates = rng.sample(sorted(set(words)), 2)
        contexts = [" ".join([*words[:blank_index], candidate]) for candidate in candidates]
        documents.append(
            {"contexts": contexts, "ending": " ".join(words[blank_index:]), "label": 0}
        )
    return documents


def build_instances(task_path):
    from lm_eval.tasks import TaskManager

    (task,) = TaskManager(include_defaults=False).load(str(task_path))["tasks"].values()
    task.set_fewshot_seed(1234)
    task.build_all_requests()
    return task.instances


def time_scoring(lm, instances):
    start = time.process_time()
    results = lm.loglikelihood(instances, disable_tqdm=True)
    return time.process_time() - start, [logprob for logprob, _ in results]


def compare_scoring(case, instances, peer_lm, engine_lm):
    """Print the scoring times, and return the peer's best batch size."""
    import numpy as np
    import torch

    from analysis.scoring.engine.precision import _has_onednn

    peer_seconds = {}
    for batch_size in (1, 2, 4, 8, 16, 32, 64):
        peer_lm.batch_size_per_gpu = batch_size
        peer_seconds[batch_size], expected = time_scoring(peer_lm, instances)
        best_size = min(peer_seconds, key=peer_seconds.get)
        if batch_size >= min(4 * best_size, len(instances)):
            break
    seconds, actual = time_scoring(engine_lm, instances)
    portable_seconds = seconds
    if _has_onednn():
        with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
            portable_seconds, _ = time_scoring(engine_lm, instances)
    max_error = np.abs(np.subtract(actual, expected)).max()
    best_seconds = peer_seconds[best_size]
    print(
        f"{case}, {len(instances)} requests\n"
        f"  hf by batch size  {', '.join(f'{n}: {s:.1f} s' for n, s in peer_seconds.items())}\n"
        f"  scoring  {seconds:.1f} s: {best_seconds / seconds:.2f}x batch size {best_size} "
        f"({best_seconds / portable_seconds:.2f}x without oneDNN)\n"
        f"  largest difference in log-probability  {max_error:.1e}",
        flush=True,
    )
    return best_size


def compare_processes(task_path, batch_size, options):
    arguments = ["--tasks", task_path, "--device", "cpu", "--batch_size", batch_size]
    arguments += ["--model_args", f"pretrained={options.model},dtype={options.dtype}"]
    (_, _, peer_seconds, peer_memory), (_, _, seconds, memory) = (
        launch("analysis.cli", "lm-eval", "--model", backend, *arguments)
        for backend in ("hf", "whichmodel")
    )
    print(
        f"  whole process  {seconds:.1f} s against {peer_seconds:.1f} s: "
        f"{peer_seconds / seconds:.2f}x; peak {memory:.2f} GB against {peer_memory:.2f} GB",
        flush=True,
    )


def main():
    import torch
    from lm_eval.models.huggingface import HFLM

    from analysis.scoring.lm_eval_model import EngineLM
    from analysis.scoring.questions.mmlu import load_mmlu

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mmlu", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--cases", nargs="+", default=CONFIGS, choices=CONFIGS)
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the document counts.")
    parser.add_argument("--scoring-only", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    questions = load_mmlu(options.mmlu).questions
    models = [cls(options.model, device="cpu", dtype=options.dtype) for cls in (HFLM, EngineLM)]
    with TemporaryDirectory() as directory:
        for case in options.cases:
            document_count = round(DOCUMENT_COUNTS[case] * options.scale)
            documents = build_documents(case, questions, document_count)
            config = CONFIGS[case] | {"output_type": "multiple_choice"}
            task_path = write_task(Path(directory), case, documents, **config)
            instances = build_instances(task_path)
            for lm in models:
                time_scoring(lm, instances[:2])  # warm-up
            best_size = compare_scoring(case, instances, *models)
            if not options.scoring_only:
                compare_processes(task_path, best_size, options)


if __name__ == "__main__":
    main()
