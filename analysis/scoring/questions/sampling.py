"""The seeded sample, which depends on neither file order nor a random number generator."""

import hashlib
from collections.abc import Iterable, Sequence

from analysis.errors import InputError
from analysis.scoring.questions import Question, hash_json


def sample_questions(questions: Sequence[Question], size: int, seed: int = 0) -> list[Question]:
    """Return the first `size` of the shuffled questions, in id order.

    With the same `seed`, a smaller sample is a subset of a larger one.
    """
    if not 1 <= size <= len(questions):
        raise InputError(f"`questions` must be from 1 to {len(questions):,}, got {size:,}.")
    return sorted(shuffle_questions(questions, seed)[:size])


def shuffle_questions(questions: Iterable[Question], seed: int) -> list[Question]:
    """Return the questions in order of the SHA-256 of `seed/subject/row`."""
    return sorted(questions, key=lambda question: _compute_sort_key(question.id, seed))


def shuffle_ids(question_ids: Iterable[str], seed: int) -> list[str]:
    """Return the ids in the order of `shuffle_questions`."""
    return sorted(question_ids, key=lambda question_id: _compute_sort_key(question_id, seed))


def _compute_sort_key(question_id: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}/{question_id}".encode()).digest()


def hash_sample(questions: Iterable[Question]) -> str:
    """Return a hash of the questions' ids, texts, options and answers."""
    return hash_json([[question.id, question.fingerprint] for question in sorted(questions)])
