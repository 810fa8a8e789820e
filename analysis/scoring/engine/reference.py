"""One sequence at a time through the unmodified model.

This supports any architecture, and is the oracle that the packed backends are tested against.
"""

from inspect import signature
from typing import Any

import torch

from analysis.scoring.engine.logits import Likelihood
from analysis.scoring.engine.tokens import Request, Tokens


def score_request(model: Any, request: Request) -> list[Likelihood]:
    likelihoods = {}
    for branch in request.branches:
        token_logprobs = _compute_logits(model, request.prompt, branch).float().log_softmax(dim=-1)
        greedy_tokens = tuple(token_logprobs.argmax(dim=-1).tolist())
        for tokens in request.continuations:
            if tokens[:-1] == branch:
                logprob = sum(token_logprobs[range(len(tokens)), list(tokens)].tolist())
                likelihoods[tokens] = Likelihood(logprob, tokens == greedy_tokens)
    return [likelihoods[tokens] for tokens in request.continuations]


def _compute_logits(model: Any, prompt: Tokens, branch: Tokens) -> torch.Tensor:
    """Return the logits that follow the prompt and each token of the branch."""
    inputs = {"input_ids": prompt + branch}
    if model.config.is_encoder_decoder:
        start_token = model.config.decoder_start_token_id
        inputs = {"input_ids": prompt, "decoder_input_ids": (start_token, *branch)}
    tensors = {name: torch.tensor([ids], device=model.device) for name, ids in inputs.items()}
    logit_count = len(branch) + 1
    can_limit_logits = "logits_to_keep" in signature(model.forward).parameters
    options = {"logits_to_keep": logit_count} if can_limit_logits else {}
    return model(**tensors, **options, use_cache=False).logits[0, -logit_count:]
