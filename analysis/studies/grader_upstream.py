"""Three graders' scores of question-answering systems, from a checkout of ehsk/OpenQA-eval."""

import json
import re
import string
from pathlib import Path

import numpy as np
import pandas as pd

EXCLUDED_SYSTEM = "EMDR2"  # 27 of its answers match no label
# For each grader, its file and the column that starts with its verdict.
VERDICTS = {"gpt4": ("NQ301_gpt-4.tsv", "gpt-4"), "human": ("NQ301_human.tsv", "Acceptable?")}


def normalize_text(text: str) -> str:
    """Return `text` as exact match compares it: without case, punctuation or articles.

    >>> normalize_text("The  Beatles!")
    'beatles'
    """
    text = text.lower().translate(str.maketrans("", "", string.punctuation))
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", text).split())


def read_grades(checkout: Path) -> pd.DataFrame:
    """Return `model, question, exact_match, gpt4, human`, with NaN where an answer has no verdict.

    An exact match that has no verdict counts as right.
    """
    verdicts = {
        name: _read_verdicts(checkout / "data" / file_name, column)
        for name, (file_name, column) in VERDICTS.items()
    }
    questions = sorted({question for question, _ in verdicts["human"]})
    records = []
    for path in sorted((checkout / "data" / "model_outputs").glob("*.jsonl")):
        model = path.stem.partition("_")[2]
        if model == EXCLUDED_SYSTEM:
            continue
        outputs = map(json.loads, path.read_text(encoding="utf-8").splitlines())
        outputs_by_question = {normalize_text(output["question"]): output for output in outputs}
        for index, question in enumerate(questions):
            output = outputs_by_question[question]
            answer = normalize_text(np.ravel(output["prediction"])[0])
            is_match = answer in map(normalize_text, output["answer"])
            default = 1.0 if is_match else np.nan
            grades = {
                name: scores.get((question, answer), default) for name, scores in verdicts.items()
            }
            records.append({"model": model, "question": index, "exact_match": is_match, **grades})
    return pd.DataFrame(records).astype({"exact_match": float})


def _read_verdicts(path: Path, column: str) -> dict[tuple[str, str], float]:
    """Key each verdict by its normalized question and answer. The last of several counts."""
    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
    rows = table[["Question", "Model answer", column]].itertuples(index=False)
    return {
        (normalize_text(question), normalize_text(answer)): float(verdict.startswith("Yes"))
        for question, answer, verdict in rows
    }
