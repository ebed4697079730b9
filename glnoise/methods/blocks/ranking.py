"""Keeping the best few nodes, where how many is traced."""

from collections.abc import Callable
from typing import Annotated

import jax
import jax.numpy as jnp

from glnoise.graph import Listed, Scalar
from glnoise.graph.segments import inverse
from glnoise.limits import Limit
from glnoise.methods.base import Array

# The share of the nodes in use, from the share at the start and the progress from 0 to 1.
PACINGS: dict[str, Callable[[Scalar, Array], Array]] = {
    "linear": lambda start, progress: start + (1 - start) * progress,
    "root": lambda start, progress: jnp.sqrt(start**2 + (1 - start**2) * progress),
    "geom": lambda start, progress: start ** (1 - progress),
}
Pacing = Annotated[str, Limit.one_of(*PACINGS)]


def ranks(scores: Array, among: Array) -> Array:
    """Each node's place, from 0 for the lowest score `among`. Ties go to the earlier node."""
    keys = (~among, jax.lax.stop_gradient(scores), jnp.arange(len(scores)))
    return inverse(jax.lax.sort(keys, num_keys=2)[-1])


def count_of(among: Array, share: Scalar) -> Array:
    """⌊share · n⌋, nudged so that a product which should be whole does not round down."""
    return jnp.floor(share * among.sum() * (1 + 2e-7)).astype(int)


def smallest(scores: Array, among: Array, count: Array, bound: int | None = None) -> Array:
    """The mask of the `count` lowest scores `among`, of which there are at most `bound`."""
    if bound is None or bound >= len(scores):
        return among & (ranks(scores, among) < count)
    # Sorting the few candidates alone is much quicker than sorting all nodes.
    ids, used = Listed.of(among, bound)
    kept = smallest(jnp.asarray(scores)[ids], used, count)
    return among & kept.at[jnp.cumsum(among) - 1].get(mode="fill", fill_value=False)


def progress(epoch: Array, length: Scalar) -> Array:
    """Rises from 0 at the first epoch to 1 after `length` epochs, and stays there."""
    return jnp.where(epoch >= length, 1.0, epoch / jnp.maximum(length, 1))
