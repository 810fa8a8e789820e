"""Grouping requests into batches.

The batches depend only on the requests and `max_batch_tokens`. A resumed or distributed run
therefore performs the same floating-point operations as an uninterrupted one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from analysis.scoring.engine.tokens import Request, Tokens

MIN_GROUP_PREFIX_LENGTH = 128  # a common prefix of this many tokens is computed only once


@dataclass(frozen=True)
class Batch:
    """Requests for one forward pass, whose first `shared_prefix_length` tokens are cached."""

    request_indices: tuple[int, ...]
    shared_prefix_length: int = 0


class _PrefixGroup(NamedTuple):
    """Requests with a long common prefix, and the tokens that each adds to its predecessor."""

    request_indices: list[int]
    token_counts: list[int]


def count_common_prefix(first: Tokens, second: Tokens) -> int:
    mismatch_indices = compress(count(), map(ne, first, second))
    return next(mismatch_indices, min(len(first), len(second)))


def count_tokens(request: Request, shared_prefix_length: int = 0) -> int:
    """Return the tokens to compute. An option's count twice, as they also go through the head."""
    return len(request.prompt) - shared_prefix_length + 2 * sum(map(len, request.branches))


def plan_independent_batches(
    requests: Sequence[Request], request_indices: Sequence[int], max_batch_tokens: int
) -> list[Batch]:
    """Return batches for a model that cannot share prefixes."""
    token_counts = [count_tokens(requests[index]) for index in request_indices]
    singletons = [(index,) for index in request_indices]
    return [Batch(indices) for indices in pack_groups(singletons, token_counts, max_batch_tokens)]


def plan_prefix_batches(
    requests: Sequence[Request], request_indices: Sequence[int], max_batch_tokens: int
) -> list[Batch]:
    """Return batches that keep prompts with a common prefix, such as few-shot examples, together.

    A prefix group that exceeds `max_batch_tokens` is split, and its prefix is cached.
    """
    batches, small_groups, small_group_token_counts = [], [], []
    for group_indices, token_counts in _group_by_prefix(requests, request_indices):
        if sum(token_counts) <= max_batch_tokens or len(group_indices) == 1:
            small_groups.append(tuple(group_indices))
            small_group_token_counts.append(sum(token_counts))
            continue
        first_request, last_request = requests[group_indices[0]], requests[group_indices[-1]]
        # A prompt's last token is never cached, because its logits are needed.
        shared_prefix_length = count_common_prefix(first_request.prompt[:-1], last_request.prompt)
        token_counts[0] = count_tokens(first_request, shared_prefix_length)
        singletons = [(index,) for index in group_indices]
        for indices in pack_groups(singletons, token_counts, max_batch_tokens):
            batches.append(Batch(indices, shared_prefix_length))
    for indices in pack_groups(small_groups, small_group_token_counts, max_batch_tokens):
        batches.append(Batch(indices))
    return batches


def _group_by_prefix(
    requests: Sequence[Request], request_indices: Sequence[int]
) -> list[_PrefixGroup]:
    """Sort the prompts, and start a group wherever two consecutive ones share no long prefix."""
    groups: list[_PrefixGroup] = []
    previous_prompt: Tokens = ()
    for index in sorted(request_indices, key=lambda index: requests[index].prompt):
        request = requests[index]
        shared_prefix_length = count_common_prefix(previous_prompt, request.prompt)
        if shared_prefix_length < MIN_GROUP_PREFIX_LENGTH:
            groups.append(_PrefixGroup([], []))
        groups[-1].request_indices.append(index)
        groups[-1].token_counts.append(count_tokens(request, shared_prefix_length))
        previous_prompt = request.prompt
    return groups


def pack_groups(
    groups: Sequence[tuple[int, ...]], token_counts: Sequence[int], max_batch_tokens: int
) -> Iterator[tuple[int, ...]]:
    """Concatenate consecutive groups of request indices, up to `max_batch_tokens` at a time."""
    batch_indices: tuple[int, ...] = ()
    batch_token_count = 0
    for group, token_count in zip(groups, token_counts, strict=True):
        if batch_indices and batch_token_count + token_count > max_batch_tokens:
            yield batch_indices
            batch_indices, batch_token_count = (), 0
        batch_indices += group
        batch_token_count += token_count
    if batch_indices:
        yield batch_indices
