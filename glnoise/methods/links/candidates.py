"""Chooses pseudo-links among the pairs outside the training graph."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np

from glnoise.graph.pairs import Edges
from glnoise.graph.tiles import Array

# All the blocks of 51,000 nodes. A larger graph draws so many, so that time is not quadratic.
MOST_BLOCKS = 20_000


def priority(key: Array, logits: Array, at_random: bool) -> Array:
    """Ranks candidates by their `[views, ...]` logits, with -inf for any not likelier than 0.5.

    It orders them like their mean probability or, for the control, at random.
    """
    if at_random:
        # Floats are finest near zero, so the winners do not tie.
        lots = -jax.random.bits(key, logits[0].shape, jnp.uint32).astype(jnp.float32)
        return jnp.where(logits[0] > 0, lots, -jnp.inf)
    # This is -log mean σ(-logit), shifted so that it does not saturate as the probability would.
    shift = jnp.maximum(functools.reduce(jnp.minimum, logits), 0)
    doubt = sum(1 / (jnp.exp(-shift) + jnp.exp(view - shift)) for view in logits) / len(logits)
    certainty = shift - jnp.log(doubt)
    return jnp.where(certainty > np.float32(math.log(2) + 1e-7), certainty, -jnp.inf)


def scan_pairs(
    key: Array, embeddings: Array, edges: Edges, count: int, at_random: bool, block: int = 256
) -> tuple[Array, Array]:
    """The `count` pairs outside `edges` of highest `priority`, best first, and that priority.

    Args:
      key: Decides the control's draw, and the blocks of a large graph.
      embeddings: `[views, N, width]`. A pair's logit is the dot product.
      edges: The pairs to leave out.
      count: How many to return. If too few qualify, the rest have a priority of -inf.
      at_random: Whether this is the control.
      block: Only `block` × `block` pairs are held at a time.
    """
    size = embeddings.shape[1]
    padded = jnp.pad(embeddings, ((0, 0), (0, -size % block), (0, 0)))
    corners: Array = block * np.stack(np.triu_indices(math.ceil(size / block)), axis=1).astype(
        np.int32
    )
    if len(corners) > MOST_BLOCKS:
        corners = jax.random.choice(key, corners, (MOST_BLOCKS,), replace=False)

    def merge(best: tuple[Array, Array], step: tuple[Array, Array]) -> tuple[tuple, None]:
        (pairs, priorities), (key, corner) = best, step
        left, right = (jax.lax.dynamic_slice_in_dim(padded, at, block, axis=1) for at in corner)
        new = priority(key, [a @ b.T for a, b in zip(left, right, strict=True)], at_random)
        i, j = corner[0] + jnp.arange(block)[:, None], corner[1] + jnp.arange(block)
        new = jnp.where((i < j) & (j < size), new, -jnp.inf)
        known = new.at[tuple((edges.slots - corner).T)]
        new = known.set(-jnp.inf, mode="drop", wrap_negative_indices=False)
        priorities, places = jax.lax.top_k(jnp.append(priorities, new), count)
        cells = corner + jnp.stack(jnp.divmod(places - count, block), axis=1)
        return (jnp.where(places[:, None] < count, pairs[places], cells), priorities), None

    start = jnp.zeros((count, 2), jnp.int32), jnp.full(count, -jnp.inf, jnp.float32)
    return jax.lax.scan(merge, start, (jax.random.split(key, len(corners)), corners))[0]
