"""T5 models: prompts packed into one encoder row, and their options into one decoder row.

T5's positions are relative, so masks alone keep the packed sequences apart. Each prompt is encoded
once for all its options. Its encoder is bidirectional, so two prompts cannot share a prefix.
"""

from collections.abc import Sequence
from typing import Any

import torch

from analysis.scoring.engine.logits import Likelihood, compute_likelihoods
from analysis.scoring.engine.tokens import Request

ARCHITECTURES = {"t5"}


def score_requests(model: Any, requests: Sequence[Request]) -> list[list[Likelihood]]:
    def build_row(values: list[int]) -> torch.Tensor:
        return torch.tensor([values], device=model.device)

    def build_mask(visible_mask: torch.Tensor) -> torch.Tensor:
        min_value = torch.finfo(model.dtype).min
        return torch.where(visible_mask, 0.0, min_value).to(model.dtype)[None, None]

    decoder_tokens: list[int] = []
    decoder_request_indices: list[int] = []
    branch_starts: list[int] = []
    row_indices = []
    for request_index, request in enumerate(requests):
        start_by_branch = {}
        for branch in request.branches:
            start_by_branch[branch] = len(decoder_tokens)
            branch_starts += [len(decoder_tokens)] * (len(branch) + 1)
            decoder_request_indices += [request_index] * (len(branch) + 1)
            decoder_tokens += [model.config.decoder_start_token_id, *branch]
        for continuation in request.continuations:
            start = start_by_branch[continuation[:-1]]
            row_indices.append(range(start, start + len(continuation)))
    encoder_requests = build_row(
        [index for index, request in enumerate(requests) for _ in request.prompt]
    )
    encoder_outputs = model.get_encoder()(
        input_ids=build_row([token for request in requests for token in request.prompt]),
        attention_mask=build_mask(encoder_requests == encoder_requests.T),
    )
    decoder_requests = build_row(decoder_request_indices)
    decoder_branches = build_row(branch_starts)
    logits = model(
        encoder_outputs=encoder_outputs,
        attention_mask=build_mask(encoder_requests == decoder_requests.T),
        decoder_input_ids=build_row(decoder_tokens),
        decoder_attention_mask=build_mask((decoder_branches == decoder_branches.T).tril()),
        use_cache=False,
    ).logits[0]
    return compute_likelihoods(logits, row_indices, requests)
