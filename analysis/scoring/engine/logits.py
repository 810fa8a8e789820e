"""From logits to the likelihood of each continuation."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

import torch

from analysis.scoring.engine.tokens import Request

CHUNK_ROW_COUNT = 32  # a row is as wide as the vocabulary, and log-sum-exp copies its input


class Likelihood(NamedTuple):
    """A continuation's log-probability, and whether greedy decoding would generate it."""

    logprob: float
    is_greedy: bool


def compute_likelihoods(
    logits: torch.Tensor, row_indices: Sequence[Sequence[int]], requests: Sequence[Request]
) -> list[list[Likelihood]]:
    """Return the likelihood of each continuation of each request.

    Args:
        row_indices: For every continuation in order, the rows of `logits` that predict its tokens.
    """
    continuations = [tokens for request in requests for tokens in request.continuations]
    chunks = logits.split(CHUNK_ROW_COUNT)
    log_normalizers = torch.cat([chunk.float().logsumexp(dim=1) for chunk in chunks])
    greedy_tokens = logits.argmax(dim=1)
    # A copy to a GPU waits for its queued kernels, so it comes after they are all launched.
    rows = torch.tensor(list(chain.from_iterable(row_indices)), device=logits.device)
    targets = rows.new_tensor(list(chain.from_iterable(continuations)))
    token_logprobs = iter((logits[rows, targets].float() - log_normalizers[rows]).tolist())
    predicted_tokens = iter(greedy_tokens[rows].tolist())
    return [
        [
            Likelihood(
                logprob=sum(islice(token_logprobs, len(tokens))),
                is_greedy=tuple(islice(predicted_tokens, len(tokens))) == tokens,
            )
            for tokens in request.continuations
        ]
        for request in requests
    ]
