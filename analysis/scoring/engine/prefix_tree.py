"""Causal models: a batch is one row of tokens, a prefix tree with no padding and no duplicates.

The model's layers, positions and head all run unchanged. Only attention is replaced, so that each
token attends to its ancestors in the tree and to nothing else.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from analysis.scoring.engine.batching import count_common_prefix
from analysis.scoring.engine.logits import Likelihood, compute_likelihoods
from analysis.scoring.engine.tokens import Request, Tokens

ATTENTION = "whichmodel_tree"
ARCHITECTURES = {"gemma2", "gpt2", "llama", "mistral", "phi3", "qwen2", "qwen3", "smollm3"}
# Queries per tile, and the maximum keys per attention call. A CPU is faster with small tiles that
# fit in its cache. A GPU is idle between calls, so it gets as few calls as its memory allows.
CPU_TILING, GPU_TILING = (64, 0), (256, 2**14)
KEY_ALIGNMENT = 16  # without it, the GPU's kernel pads the mask on every call


def supports_architecture(config: Any) -> bool:
    """Return whether tree attention is tested to equal this model's original attention."""
    has_sliding_layers = "sliding_attention" in (getattr(config, "layer_types", None) or ())
    has_undeclared_window = has_sliding_layers and not getattr(config, "use_sliding_window", True)
    return (
        config.model_type in ARCHITECTURES
        and getattr(config, "is_causal", True)
        and not getattr(config, "use_bidirectional_attention", False)
        and not has_undeclared_window
    )


class TileBatch(NamedTuple):
    """The tiles of one attention call. A tile is consecutive queries and the keys they can use."""

    query_indices: Tensor  # (tiles, queries); the last query is repeated to fill its tile
    key_indices: Tensor  # (tiles, keys)
    additive_mask: Tensor  # (tiles, 1, queries * query heads per key head, keys)


@dataclass
class PrefixCache:
    """A prefix that several batches share, with each layer's keys and values for it."""

    tokens: Tokens = ()
    layers: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)


class PrefixTree:
    """Token sequences merged by prefix, with the nodes in depth-first order.

    Node i is in the subtree of node j exactly when j <= i < subtree_ends[j].
    """

    def __init__(
        self, sequences: Sequence[Tokens], prefix_cache: PrefixCache, device: torch.device
    ) -> None:
        self.prefix_cache = prefix_cache
        self.device = device
        self.tokens: list[int] = []
        self.depths: list[int] = []
        self.subtree_ends: list[int] = []
        self.paths: dict[Tokens, list[int]] = {}
        self._tile_batches: dict[tuple[int | None, int], list[TileBatch]] = {}
        path: list[int] = []
        previous_sequence: Tokens = ()
        for sequence in sorted(set(sequences)):
            prefix_length = count_common_prefix(previous_sequence, sequence)
            first_new_node = len(self.tokens)
            self.tokens += sequence[prefix_length:]
            self.depths += range(prefix_length, len(sequence))
            self.subtree_ends += [0] * (len(sequence) - prefix_length)
            path = path[:prefix_length] + list(range(first_new_node, len(self.tokens)))
            for node in path:
                self.subtree_ends[node] = len(self.tokens)
            self.paths[sequence] = path
            previous_sequence = sequence

    def get_tile_batches(
        self, window: int | None, group_size: int, dtype: torch.dtype
    ) -> list[TileBatch]:
        """Return the inputs of each attention call, which are built once for all layers.

        Args:
            window: The length of the layer's sliding window, if it has one.
            group_size: The number of query heads per key head.
            dtype: The dtype of the masks.
        """
        if (window, group_size) not in self._tile_batches:
            tile_size, max_key_count = CPU_TILING if self.device.type == "cpu" else GPU_TILING
            self._tile_batches[window, group_size] = [
                self._build_tile_batch(keys_by_tile, tile_size, window, group_size, dtype)
                for keys_by_tile in self._group_tiles(tile_size, max_key_count)
            ]
        return self._tile_batches[window, group_size]

    def _group_tiles(self, tile_size: int, max_key_count: int) -> list[dict[int, np.ndarray]]:
        """Return, for each attention call, its tiles' key nodes by their first query node."""
        subtree_ends = np.array(self.subtree_ends)
        calls: list[dict[int, np.ndarray]] = [{}]
        for start in range(len(self.prefix_cache.tokens), len(subtree_ends), tile_size):
            keys = np.flatnonzero(subtree_ends[: start + tile_size] > start)
            padded_length = max(map(len, [keys, *calls[-1].values()]))
            if calls[-1] and (len(calls[-1]) + 1) * padded_length > max_key_count:
                calls.append({})
            calls[-1][start] = keys
        return calls

    def _build_tile_batch(
        self,
        keys_by_tile: dict[int, np.ndarray],
        tile_size: int,
        window: int | None,
        group_size: int,
        dtype: torch.dtype,
    ) -> TileBatch:
        node_count, tile_starts = len(self.tokens), list(keys_by_tile)
        offsets = np.arange(min(tile_size, node_count - tile_starts[0]))
        queries = np.minimum(np.add.outer(tile_starts, offsets), node_count - 1)

        max_key_count = max(map(len, keys_by_tile.values()))
        padded_length = math.ceil(max_key_count / KEY_ALIGNMENT) * KEY_ALIGNMENT
        keys = np.full((len(tile_starts), padded_length), -1)
        for tile_index, tile_keys in enumerate(keys_by_tile.values()):
            keys[tile_index, : len(tile_keys)] = tile_keys

        # The padding, -1, indexes an extra node with an empty subtree.
        subtree_ends = np.array([*self.subtree_ends, 0])
        depths = np.array([*self.depths, 0])
        query_data = np.array([queries, depths[queries]])
        key_data = np.array([keys, subtree_ends[keys], depths[keys]])
        query_nodes, query_depths = torch.as_tensor(query_data, device=self.device)[..., None]
        key_nodes, key_ends, key_depths = torch.as_tensor(key_data, device=self.device)[:, :, None]

        visible_mask = (key_nodes <= query_nodes) & (query_nodes < key_ends)
        if window is not None:
            visible_mask &= query_depths - window < key_depths
        zero = torch.zeros((), dtype=dtype, device=self.device)
        additive_mask = torch.where(visible_mask, zero, -torch.inf)[:, None]
        return TileBatch(
            query_indices=query_nodes[..., 0] - len(self.prefix_cache.tokens),
            key_indices=key_nodes[:, 0].clamp(min=0),
            additive_mask=additive_mask.repeat_interleave(group_size, dim=2),
        )


def compute_tree_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    tree: PrefixTree,
    output_cache: PrefixCache | None,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Attend within `tree`, and store the layer's keys and values in `output_cache` if given."""
    if output_cache is not None:
        output_cache.layers[module.layer_idx] = key.contiguous(), value.contiguous()
    if tree.prefix_cache.tokens:
        cached_key, cached_value = tree.prefix_cache.layers[module.layer_idx]
        key = torch.cat([cached_key, key], dim=2)
        value = torch.cat([cached_value, value], dim=2)
    head_count, token_count, head_size = query.shape[1:]
    key_head_count = key.shape[1]
    scale = head_size**-0.5 if scaling is None else scaling
    tile_batches = tree.get_tile_batches(sliding_window, head_count // key_head_count, query.dtype)
    query_counts = [tiles.query_indices.numel() for tiles in tile_batches]
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    output = query.new_empty(sum(query_counts), head_count, head_size)
    # Heads that share keys become extra queries: grouped-query kernels are slow on a T4.
    grouped_query, grouped_output = (
        tensor.unflatten(1, (key_head_count, -1)).transpose(1, 2) for tensor in (query, output)
    )
    for tiles, destination in zip(tile_batches, grouped_output.split(query_counts), strict=True):
        query_indices, key_indices, mask = tiles
        q = grouped_query.index_select(0, query_indices.flatten())
        q = q.view(len(query_indices), -1, key_head_count, head_size).transpose(1, 2)
        k = key[key_indices].transpose(1, 2)
        v = value[key_indices].transpose(1, 2)
        if softcap is None:
            tile_output = scaled_dot_product_attention(q, k, v, mask, scale=scale)
        else:
            scores = (q.float() @ k.float().mT).mul_(scale / softcap).tanh_().mul_(softcap)
            tile_output = scores.add_(mask).softmax(dim=-1).to(v.dtype) @ v
        destination = destination.unflatten(0, query_indices.shape)
        destination.copy_(tile_output.transpose(1, 2).unflatten(1, destination.shape[1:3]))
    return output[None, :token_count], None


AttentionInterface.register(ATTENTION, compute_tree_attention)


def compute_prefix_cache(model: Any, tokens: Tokens) -> PrefixCache:
    prefix_cache = PrefixCache(tokens)
    if tokens:
        tree = PrefixTree([tokens], PrefixCache(), model.device)
        _compute_logits(model, tree, [0], output_cache=prefix_cache)
    return prefix_cache


def score_requests(
    model: Any, requests: Sequence[Request], prefix_cache: PrefixCache
) -> list[list[Likelihood]]:
    sequences = [request.prompt + branch for request in requests for branch in request.branches]
    tree = PrefixTree(sequences, prefix_cache, model.device)
    # For each continuation, the nodes whose logits predict its tokens.
    predictor_nodes = [
        tree.paths[request.prompt + continuation[:-1]][len(request.prompt) - 1 :]
        for request in requests
        for continuation in request.continuations
    ]
    logit_nodes = sorted({node for nodes in predictor_nodes for node in nodes})
    logits = _compute_logits(model, tree, logit_nodes)
    row_by_node = {node: row_index for row_index, node in enumerate(logit_nodes)}
    row_indices = [[row_by_node[node] for node in nodes] for nodes in predictor_nodes]
    return compute_likelihoods(logits, row_indices, requests)


def _compute_logits(
    model: Any, tree: PrefixTree, logit_nodes: list[int], output_cache: PrefixCache | None = None
) -> Tensor:
    cached_count = len(tree.prefix_cache.tokens)
    return model(
        input_ids=torch.tensor([tree.tokens[cached_count:]], device=tree.device),
        position_ids=torch.tensor([tree.depths[cached_count:]], device=tree.device),
        logits_to_keep=torch.tensor(logit_nodes, device=tree.device) - cached_count,
        use_cache=False,
        tree=tree,
        output_cache=output_cache,
    ).logits[0]
