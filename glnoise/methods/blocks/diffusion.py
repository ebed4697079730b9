"""Personalised PageRank, applied to a few columns and never held as a matrix."""

import jax
import jax.numpy as jnp

from glnoise.graph import Hop
from glnoise.limits import Rate
from glnoise.methods.base import Array


def pagerank(hop: Hop, sources: Array, damping: Rate, iterations: int) -> Array:
    """(1 − a)(I − aÂ)⁻¹·sources. Chebyshev's iteration needs a quarter of the plain one's steps."""

    def step(index: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        before, now, weight = state
        weight = 1 / (1 - damping**2 * weight / jnp.where(index == 0, 2, 4))
        plain = damping * hop.symmetric(now, self_loops=1) + (1 - damping) * sources
        return now, weight * (plain - before) + before, weight

    first = jnp.zeros_like(sources), (1 - damping) * sources, jnp.ones((), sources.dtype)
    return jnp.maximum(jax.lax.fori_loop(0, iterations, step, first)[1], 0)
