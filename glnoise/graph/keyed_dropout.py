"""Dropout keyed by each node's own number, so that padding and pruning do not change a run."""

import math
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from glnoise.graph.propagation import Scalar
from glnoise.graph.sparse import Features, Sparse
from glnoise.graph.tiles import Array, expand, take

Rows = TypeVar("Rows", jax.Array, Sparse)

_GOLDEN = np.uint32(0x9E3779B9)


def dropout(key: Array, x: Rows, rate: Scalar, node_ids: Array) -> Rows:
    """Inverted dropout on a row per node. A sparse matrix gets the mask of its dense form."""
    if isinstance(x, Sparse):
        return x.with_values(_drop_entries(key, x, x.values, x.tiles.columns, rate, node_ids))
    seeds = expand(_seeds(key, node_ids[: len(x)]), x.ndim)
    return _dropped(x, seeds, _count(x.shape[1:]), rate)


def dropout_per_head(key: Array, x: Features, rate: Scalar, node_ids: Array, heads: int) -> Any:
    """An independent mask for each head: a list of dense matrices, or one sparse one with heads."""
    if isinstance(x, Sparse):
        copies = x.with_values(jnp.repeat(x.values[..., None], heads, axis=-1))
        return dropout(key, copies, rate, node_ids)
    seeds, columns = _seeds(key, node_ids[: len(x)])[:, None], jnp.arange(x.shape[1])
    return [_dropped(x, seeds, columns * heads + head, rate) for head in range(heads)]


def edge_dropout(key: Array, edges: Sparse, values: Array, rate: Scalar, node_ids: Array) -> Array:
    """Inverted dropout on `values`, one or a few for each entry of the adjacency `edges`."""
    return _drop_entries(key, edges, values, take(node_ids, edges.tiles.columns), rate, node_ids)


def _drop_entries(
    key: Array, matrix: Sparse, values: Array, columns: Array, rate: Scalar, node_ids: Array
) -> Array:
    seeds = take(_seeds(key, node_ids), matrix.tiles.rows)[None]
    heads = _count(values.shape[2:])
    counters = expand(columns, values.ndim) * heads.size + heads
    return _dropped(values, expand(seeds, values.ndim), counters, rate)


def _count(shape: tuple[int, ...]) -> Array:
    return jnp.arange(math.prod(shape)).reshape(shape)


def _seeds(key: Array, node_ids: Array) -> Array:
    words = jax.random.key_data(key)
    return _mix(_mix(node_ids.astype(jnp.uint32) ^ words[0]) + words[-1])


def survives(key: Array, rows: Array, columns: Array, rate: Scalar) -> Array:
    """For each pair of numbers, whether it escapes being dropped. Equal pairs share their fate."""
    return _survives(_seeds(key, rows), columns, rate)


def _dropped(x: Array, seeds: Array, counters: Array, rate: Scalar) -> Array:
    return jnp.where(_survives(seeds, counters, rate), x * (1 / (1 - rate)), 0)


def _survives(seeds: Array, counters: Array, rate: Scalar) -> Array:
    bits = _mix(seeds + counters.astype(jnp.uint32) * _GOLDEN)
    return (bits >> 8).astype(jnp.int32) >= jnp.asarray(rate * 2.0**24).astype(jnp.int32)


def _mix(x: Array) -> Array:
    """MurmurHash3's finaliser. It fuses into its consumer, where Threefry would outweigh a GCN."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)
