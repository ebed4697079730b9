"""Operations on a feature matrix that may be dense or sparse."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from glnoise.graph.sparse import Features, Sparse
from glnoise.graph.tiles import Array, take


def map_entries(x: Features, function: Callable[[Array, Array, Array], Array]) -> Any:
    """Replaces each entry by `function(value, row, column)`, which must keep zeros zero."""
    if isinstance(x, Sparse):
        return x.map(function)
    return function(x, jnp.arange(x.shape[0])[:, None], jnp.arange(x.shape[1]))


def row_totals(x: Features, function: Callable[[Array], Array]) -> Array:
    """Each row's sum of `function(entry)`, which must keep zeros zero."""
    return x.row_sums(function(x.values)) if isinstance(x, Sparse) else function(x).sum(axis=1)


def scale_rows(x: Features, factors: Array) -> Any:
    return map_entries(x, lambda value, row, _: value * take(factors, row))


def unit_rows(x: Features) -> Any:
    """Rows of Euclidean length one. A row of zeros stays, and has a finite gradient."""
    squares = row_totals(x, jnp.square)
    factors = jnp.where(squares > 0, jax.lax.rsqrt(jnp.maximum(squares, 1e-24)), 0)
    return scale_rows(x, factors) if isinstance(x, Sparse) else x * factors[:, None]


def unit_sum_rows(x: Features) -> Any:
    """Rows whose absolute values sum to one. A row of zeros stays."""
    return scale_rows(x, 1 / jnp.maximum(row_totals(x, jnp.abs), 1e-12))


def cosines(x: Features, ids: Array) -> Array:
    """`[N, n]`, the cosine between each row and each of the rows `ids`."""
    x = unit_rows(x)
    if isinstance(x, Sparse):
        return x @ (x.T @ jax.nn.one_hot(ids, x.shape[0], axis=0))
    return x @ take(x, ids).T


def dense(x: Features) -> Array:
    if not isinstance(x, Sparse):
        return x
    if x.dense is not None:
        return x.dense
    return jnp.zeros(x.shape, x.values.dtype).at[x.tiles.rows[None], x.tiles.columns].add(x.values)
