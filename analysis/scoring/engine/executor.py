"""Log-probabilities of continuations, from the fastest backend that is exact for the model."""

from collections.abc import Sequence
from typing import Any

import torch

from analysis.errors import InputError
from analysis.scoring.engine import prefix_tree, reference, seq2seq
from analysis.scoring.engine.batching import (
    Batch,
    count_tokens,
    plan_independent_batches,
    plan_prefix_batches,
)
from analysis.scoring.engine.hub_kernels import forbid_hub_kernels
from analysis.scoring.engine.logits import Likelihood
from analysis.scoring.engine.memory import is_out_of_memory, release_memory, reuse_freed_memory
from analysis.scoring.engine.tokens import Request


def is_batch_invariant(config: Any) -> bool:
    """Return whether a token's activations are independent of the other tokens in its batch.

    Quantized activations are not: LLM.int8() picks its outlier columns over the whole batch.
    Of the quantization methods, only 4-bit bitsandbytes is tested to quantize just the weights.
    """
    quantization = getattr(config, "quantization_config", None)
    return quantization is None or getattr(quantization, "load_in_4bit", False)


def select_backend(config: Any) -> str:
    """Return the backend's name in run records: "tree", "seq2seq", or "plain" for `reference`."""
    if not is_batch_invariant(config):
        return "plain"
    if prefix_tree.supports_architecture(config):
        return "tree"
    return "seq2seq" if config.model_type in seq2seq.ARCHITECTURES else "plain"


class Engine:
    """Plans batches of about `max_batch_tokens` tokens, and scores them."""

    def __init__(self, model: Any, max_batch_tokens: int | None = None) -> None:
        reuse_freed_memory()
        self.model = model
        self.backend = select_backend(model.config)
        self.max_batch_tokens = max_batch_tokens or self._get_default_max_batch_tokens()
        self._memory_limit_tokens = float("inf")  # lowered after each out-of-memory error
        self._prefix_cache = prefix_tree.PrefixCache()
        self._original_attention = model.config._attn_implementation
        self._max_packed_length = float("inf")
        rope = getattr(model.config, "rope_parameters", None) or {}
        if self.backend == "tree" and rope.get("rope_type") == "longrope":
            # Phi-3.5 changes its rotary scaling for a whole batch if one sequence is longer.
            self._max_packed_length = rope["original_max_position_embeddings"]

    def plan_batches(self, requests: Sequence[Request]) -> list[Batch]:
        packed_indices, reference_batches = [], []
        for index, request in enumerate(requests):
            if self._needs_reference_backend(request):
                reference_batches.append(Batch((index,)))
            else:
                packed_indices.append(index)
        max_batch_tokens = self.max_batch_tokens
        has_single_token_options = all(request.branches == [()] for request in requests)
        if self.backend == "tree" and self.model.device.type != "cpu" and has_single_token_options:
            max_batch_tokens *= 2  # a GPU's limit is the memory of the logits, and these need few
        planner = plan_prefix_batches if self.backend == "tree" else plan_independent_batches
        return planner(requests, packed_indices, max_batch_tokens) + reference_batches

    def score_batch(self, requests: Sequence[Request], batch: Batch) -> list[list[float]]:
        """Return each request's log-probabilities."""
        return [
            [likelihood.logprob for likelihood in likelihoods]
            for likelihoods in self.compute_likelihoods(requests, batch)
        ]

    def compute_likelihoods(
        self, requests: Sequence[Request], batch: Batch
    ) -> list[list[Likelihood]]:
        """Return each request's likelihoods. A batch that runs out of memory is halved."""
        indices, prefix_length = batch.request_indices, batch.shared_prefix_length
        batch_requests = [requests[index] for index in indices]
        token_count = sum(count_tokens(request, prefix_length) for request in batch_requests)
        if len(indices) == 1 or token_count <= self._memory_limit_tokens:
            try:
                return self._run_backend(batch_requests, prefix_length)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            # Outside the `except` block, no traceback references the failed pass's tensors.
            release_memory()
            if len(indices) == 1:
                raise InputError(
                    f"Out of memory on {self.model.device} with one prompt of "
                    f"{batch_requests[0].length:,} tokens. "
                    "Reduce `shots`, or use a device with more memory."
                )
            self._memory_limit_tokens = token_count * 3 // 4
        midpoint = len(indices) // 2
        first_half = self.compute_likelihoods(requests, Batch(indices[:midpoint], prefix_length))
        second_half = self.compute_likelihoods(requests, Batch(indices[midpoint:], prefix_length))
        return first_half + second_half

    def score_requests(self, requests: Sequence[Request]) -> list[list[float]]:
        logprobs: dict[int, list[float]] = {}
        for batch in self.plan_batches(requests):
            batch_logprobs = self.score_batch(requests, batch)
            logprobs.update(zip(batch.request_indices, batch_logprobs, strict=True))
        return [logprobs[index] for index in range(len(requests))]

    def restore_attention(self) -> None:
        """Give the model its original attention, which any other use of it needs."""
        self._set_attention(self._original_attention)

    @torch.inference_mode()
    @forbid_hub_kernels()
    def _run_backend(
        self, requests: list[Request], shared_prefix_length: int
    ) -> list[list[Likelihood]]:
        if self._needs_reference_backend(requests[0]):
            self.restore_attention()
            return [reference.score_request(self.model, request) for request in requests]
        if self.backend == "seq2seq":
            return seq2seq.score_requests(self.model, requests)
        self._set_attention(prefix_tree.ATTENTION)
        prefix = requests[0].prompt[:shared_prefix_length]
        if self._prefix_cache.tokens != prefix:
            self._prefix_cache = prefix_tree.PrefixCache()  # free the previous cache first
            self._prefix_cache = prefix_tree.compute_prefix_cache(self.model, prefix)
        return prefix_tree.score_requests(self.model, requests, self._prefix_cache)

    def _set_attention(self, implementation: str) -> None:
        if self.model.config._attn_implementation != implementation:
            self.model.set_attn_implementation(implementation)

    def _needs_reference_backend(self, request: Request) -> bool:
        return self.backend == "plain" or request.length > self._max_packed_length

    def _get_default_max_batch_tokens(self) -> int:
        # T5 attends over the whole packed row, so its time is quadratic in the batch's tokens.
        if self.model.device.type == "cuda":
            return 1024 if self.backend == "seq2seq" else 4096
        # Checkpoints are saved between batches, so a batch is limited to about 2 TFLOP.
        compute_limit_tokens = int(1e12 / self.model.num_parameters())
        return min(compute_limit_tokens, 384 if self.backend == "seq2seq" else 1024)
