"""Personalised PageRank and other low-pass filters, applied to columns and never held whole."""

from collections.abc import Callable
from typing import Annotated

import jax
import jax.numpy as jnp

from glnoise.graph.propagation import Hop, Scalar
from glnoise.graph.tiles import Array
from glnoise.limits import Limit

Filter = Annotated[str, Limit.one_of("rnm", "ar")]
Strength = Annotated[int, Limit("from 1 to 1,000", lambda x: 1 <= x <= 1000)]


def pagerank_step(spread: Array, sources: Array, alpha: Scalar) -> Array:
    """One step of personalised PageRank, z ← (1 − α)Pz + αx, from Pz. α is the teleport chance."""
    return (1 - alpha) * spread + alpha * sources


def power_iteration(
    propagate: Callable[[Array], Array], sources: Array, alpha: Scalar, steps: int
) -> Array:
    """So many such steps from z = x, for any P."""
    return jax.lax.fori_loop(
        0, steps, lambda _, z: pagerank_step(propagate(z), sources, alpha), sources
    )


def pagerank(hop: Hop, sources: Array, alpha: Scalar, steps: int) -> Array:
    """α(I − (1 − α)Â)⁻¹x, for an undirected graph. Chebyshev's weights save three steps in four."""

    def step(index: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        before, now, weight = state
        weight = 1 / (1 - (1 - alpha) ** 2 * weight / jnp.where(index == 0, 2, 4))
        plain = pagerank_step(hop.symmetric(now, self_loops=1), sources, alpha)
        return now, weight * (plain - before) + before, weight

    first = jnp.zeros_like(sources), alpha * sources, jnp.ones((), sources.dtype)
    return jnp.maximum(jax.lax.fori_loop(0, steps, step, first)[1], 0)


def power_series(hop: Hop, x: Array, degree: int, ratio: Scalar = 1.0) -> Array:
    """Σ (ratio·Â)ᵏx, for k from 0 to `degree`."""
    return jax.lax.fori_loop(0, degree, lambda _, y: x + ratio * hop.symmetric(y, self_loops=1), x)


def low_pass(hop: Hop, x: Array, kind: str, strength: int) -> Array:
    """`rnm` is Âᵏx. `ar` is (I + k(I − Â))⁻¹x, by a series of degree 4k. Here k is `strength`."""
    if kind == "rnm":
        return jax.lax.fori_loop(0, strength, lambda _, y: hop.symmetric(y, self_loops=1), x)
    return power_series(hop, x, 4 * strength, strength / (1 + strength)) / (1 + strength)
