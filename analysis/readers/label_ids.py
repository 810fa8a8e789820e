"""The id of a row of a labeling sheet. It names no model, and no spreadsheet converts it.

An id is `q` and a hash of the question, and then a hash of that and the model. So the results alone
map it back, with no separate key file. If the log has the answer, a hash of the answer follows, to
detect a label for an earlier one. Reading answers is slow, so a last hash, of all the model's
scores, shows without them that the run is still the same. If the log has no answer, a hash of
those scores takes the answer's position.
"""

import re
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from analysis.data.results import Results
from analysis.errors import InputError

ROW_ID = re.compile(
    r"(?P<question>q[0-9a-f]{12})-(?P<model>[0-9a-f]{10})"
    r"(?:-(?P<answer>[0-9a-f]{6})(?:-(?P<run>[0-9a-f]{4}))?)?"
)
MIN_ATYPICAL_SCORE_COUNT = 100  # with fewer, two runs could have equal scores by chance


def hash_texts(*texts: str) -> str:
    """Return a hexadecimal digest of `texts`."""
    return sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()


def hash_question(task: str, question: str) -> str:
    return f"q{hash_texts(task, question)[:12]}"


def hash_model(question_hash: str, model: str) -> str:
    return hash_texts(question_hash, model)[:10]


def hash_answer(model_hash: str, answer: str) -> str:
    return hash_texts(model_hash, answer)[:6]


def hash_run(model_hash: str, fingerprint: str) -> str:
    return hash_texts(model_hash, fingerprint)[:4]


def compute_score_digests(results: Results) -> list[str]:
    """Return a digest of each model's scores, whatever the order of the questions."""
    scores = results.scores[:, np.argsort(results.questions)].astype("<f8")
    return [sha256(row.tobytes()).hexdigest() for row in scores]


def compute_fingerprints(results: Results) -> list[str]:
    """Return each model's score digest; empty if its scores vary too little to identify a run."""
    scores = results.scores
    atypical_counts = (scores != np.median(scores, axis=1, keepdims=True)).sum(axis=1)
    return [
        digest if count >= MIN_ATYPICAL_SCORE_COUNT else ""
        for digest, count in zip(compute_score_digests(results), atypical_counts, strict=True)
    ]


def build_row_id(task: str, question: str, model: str, answer: str, fingerprint: str) -> str:
    """Return the id of `model`'s answer to `question`.

    `answer` is the model's score digest if the log has no answer. `fingerprint` may be empty.

    >>> bool(ROW_ID.fullmatch(build_row_id("", "7", "big", "Paris", "")))
    True
    """
    question_hash = hash_question(task, question)
    model_hash = hash_model(question_hash, model)
    parts = [question_hash, model_hash, hash_answer(model_hash, answer)]
    if fingerprint:
        parts.append(hash_run(model_hash, fingerprint))
    return "-".join(parts)


def get_answer(results: Results, model_index: int, question_index: int) -> str:
    """Return a model's whole response, or else its extracted answer; empty if there is neither."""
    arrays: list[NDArray | None] = [results.side.responses, results.side.answers]
    texts = (array[model_index, question_index] for array in arrays if array is not None)
    return next(filter(None, texts), "")


def require_single_answers(results: Results) -> None:
    """Raise `InputError` if a score averages several answers, as a row id stands for one."""
    if results.runs or results.repeats is not None:
        raise InputError(
            "A labelling sheet holds one answer of each model to a question, and these results "
            "have several runs or samples. Select one with `where`.",
            "labels_unsupported",
        )
