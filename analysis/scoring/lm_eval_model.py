"""The engine as a model of lm-evaluation-harness. Importing this module registers `whichmodel`."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from lm_eval.api.registry import register_model
from lm_eval.models.huggingface import HFLM
from tqdm import tqdm

from analysis.scoring.engine.batching import pack_groups
from analysis.scoring.engine.executor import Engine, select_backend
from analysis.scoring.engine.tokens import Request, Tokens
from analysis.scoring.loading import patch_layers

# The memory of the engine's attention masks is quadratic in a sequence's length: 1 GB at this one.
MAX_PACKED_LENGTH = 8192

logger = logging.getLogger("lm_eval.whichmodel")  # a child of lm-eval's, to use its handler


class Pair(NamedTuple):
    """One of lm-eval's requests. A window of a rolling log-likelihood has no `cache_key`."""

    cache_key: tuple[str, str] | None
    context: list[int]
    continuation: list[int]


@register_model("whichmodel")
class EngineLM(HFLM):
    """lm-eval's `hf` model, except that the engine computes the log-likelihoods.

    Loading, tokenization and generation are inherited, and so are all other arguments.

    Args:
        max_batch_tokens: The size of the engine's batches. By default it suits the device.
        use_kernels: Whether transformers may download kernels from the hub and run them.
    """

    def __init__(
        self,
        pretrained: Any,
        max_batch_tokens: int | None = None,
        use_kernels: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__(pretrained, use_kernels=use_kernels, **arguments)
        self._max_batch_tokens = max_batch_tokens
        self._unsupported_feature = self._find_unsupported_feature()
        if self._unsupported_feature:
            logger.warning(
                "The engine does not support %s, so this model runs exactly as with --model hf.",
                self._unsupported_feature,
            )

    def _find_unsupported_feature(self) -> str | None:
        devices = {parameter.device for parameter in self.model.parameters()}
        if not type(self.model).__module__.startswith("transformers."):  # PEFT, or remote code
            return f"the class {type(self.model).__name__}"
        if select_backend(self.model.config) == "plain":
            return f"this {self.model.config.model_type} architecture or its quantization"
        if len(devices) > 1 or getattr(self.model, "tp_size", None):
            return "a model that is split between devices"
        if self.model.device.type not in ("cpu", "cuda"):
            return f"the device {self.model.device}"
        return "mixed_precision_dtype" if self.mixed_precision_dtype else None

    def _loglikelihood_tokens(
        self, requests: Sequence[Any], disable_tqdm: bool = False, override_bs: int | None = None
    ) -> list[tuple[float, bool]]:
        pairs = dict(enumerate(map(Pair._make, requests)))
        packed_pairs = {index: pair for index, pair in pairs.items() if self._can_pack(pair)}
        other_indices = [index for index in pairs if index not in packed_pairs]
        results: dict[int, tuple[float, bool]] = {}
        if other_indices:
            other_requests = [requests[index] for index in other_indices]
            other_results = super()._loglikelihood_tokens(other_requests, disable_tqdm, override_bs)
            results.update(zip(other_indices, other_results, strict=True))
        if packed_pairs:
            with _open_engine(self.model, self._max_batch_tokens) as engine:
                results.update(self._score_pairs(engine, packed_pairs, disable_tqdm))
        return [results[index] for index in pairs]

    def _can_pack(self, pair: Pair) -> bool:
        """Invalid pairs are left to `HFLM`, which raises its own errors for them."""
        is_valid = bool(pair.context) and 0 < len(pair.continuation) <= self.max_length
        length = min(len(pair.context) + len(pair.continuation), self.max_length)
        return is_valid and length <= MAX_PACKED_LENGTH and not self._unsupported_feature

    def _score_pairs(
        self, engine: Engine, pairs: dict[int, Pair], disable_tqdm: bool
    ) -> Iterator[tuple[int, tuple[float, bool]]]:
        """Yield each pair's index and result, and add the results to lm-eval's cache by batch."""
        requests, pair_indices = self._build_requests(pairs, engine.max_batch_tokens)
        is_hidden = disable_tqdm or self.rank != 0
        with tqdm(
            total=len(pairs), desc="Running loglikelihood requests", disable=is_hidden
        ) as bar:
            for batch in engine.plan_batches(requests):
                indices = [i for index in batch.request_indices for i in pair_indices[index]]
                likelihoods = engine.compute_likelihoods(requests, batch)
                # Plain tuples, because lm-eval pickles them into a cache that `hf` may also read.
                results = [(item.logprob, item.is_greedy) for row in likelihoods for item in row]
                for index, result in zip(indices, results, strict=True):
                    if (cache_key := pairs[index].cache_key) is not None:
                        self.cache_hook.add_partial("loglikelihood", cache_key, result)
                    yield index, result
                bar.update(len(indices))

    def _build_requests(
        self, pairs: dict[int, Pair], max_batch_tokens: int
    ) -> tuple[list[Request], list[tuple[int, ...]]]:
        """Return one request for each distinct context, and the indices of its pairs.

        A context whose continuations exceed `max_batch_tokens` gets several requests. That bounds
        the memory of the logits where a whole task has one context, such as the empty one.
        """
        indices_by_prompt = defaultdict(list)
        for index, pair in pairs.items():
            indices_by_prompt[self._truncate_context(pair)].append(index)
        if truncated_count := sum(
            len(prompt) < len(pairs[index].context)
            for prompt, indices in indices_by_prompt.items()
            for index in indices
        ):
            message = "%d contexts were truncated from the left to max_length, %d tokens."
            logger.warning(message, truncated_count, self.max_length)
        requests, pair_indices = [], []
        for prompt, indices in indices_by_prompt.items():
            singletons = [(index,) for index in indices]
            token_counts = [2 * (len(pairs[index].continuation) - 1) for index in indices]
            for group in pack_groups(singletons, token_counts, max_batch_tokens):
                continuations = tuple(tuple(pairs[index].continuation) for index in group)
                requests.append(Request(prompt, continuations))
                pair_indices.append(group)
        return requests, pair_indices

    def _truncate_context(self, pair: Pair) -> Tokens:
        """As in `HFLM`, a causal model's input also holds all but the last continuation token."""
        max_context_length = self.max_length
        if self.backend == "causal":
            max_context_length -= len(pair.continuation) - 1
        return tuple(pair.context[-max_context_length:])


@contextmanager
def _open_engine(model: Any, max_batch_tokens: int | None) -> Iterator[Engine]:
    """Patch `model` only while it scores, so that generation runs on the unmodified model."""
    unpatched_layers = [layer for layer in model.modules() if "forward" not in vars(layer)]
    engine = Engine(model, max_batch_tokens)
    try:
        patch_layers(model, str(model.dtype).removeprefix("torch."))
        yield engine
    finally:
        engine.restore_attention()
        for layer in unpatched_layers:
            vars(layer).pop("forward", None)
