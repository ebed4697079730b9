"""EDN's rules: the chance that a node changes if each of its edges is noisy with probability ρ."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph import Scalar, full_hop
from glnoise.noise.choice import check_rate

# From degrees, ρ and the number of classes. Degrees and ρ broadcast.
Rule = Callable[[jax.Array, jax.Array, int], jax.Array]

# Each round of the search for ρ narrows it down to one of these steps.
_STEPS, _ROUNDS = 128, 4


def majority(degrees: jax.Array, rho: jax.Array, num_classes: int) -> jax.Array:
    """At least half of the edges are noisy, and there is one."""
    some = jnp.maximum(degrees, 1)
    needed = jnp.ceil(some / 2)
    return jnp.where(degrees > 0, jax.scipy.special.betainc(needed, some - needed + 1, rho), 0)


def veto(degrees: jax.Array, rho: jax.Array, num_classes: int) -> jax.Array:
    """Any edge is noisy."""
    return 1 - (1 - rho) ** degrees


def sequential(degrees: jax.Array, rho: jax.Array, num_classes: int) -> jax.Array:
    """Each noisy edge moves the label to a uniform other class, and it does not end at home."""
    most = (num_classes - 1) / num_classes
    return most * (1 - (1 - rho / most) ** degrees)


def sequential_pair(degrees: jax.Array, rho: jax.Array, num_classes: int) -> jax.Array:
    """Each noisy edge moves the label to the next class, and it does not end at home."""
    return 1 - _characteristic(degrees, rho, num_classes).real.mean(axis=-1)


def remainders(degrees: jax.Array, rho: jax.Array, num_classes: int) -> jax.Array:
    """`[..., C]`, the distribution of the number of noisy edges, modulo C."""
    return (
        jnp.maximum(jnp.fft.fft(_characteristic(degrees, rho, num_classes)).real, 0) / num_classes
    )


def _characteristic(degrees: jax.Array, rho: jax.Array, num_classes: int) -> jax.Array:
    """E[ωᴹ] for M ~ Binomial(degree, ρ), at each C-th root of unity ω."""
    roots = jnp.exp(2j * jnp.pi * jnp.arange(num_classes) / num_classes)
    one_edge, degrees = 1 + rho[..., None] * (roots - 1), degrees[..., None]
    return jnp.abs(one_edge) ** degrees * jnp.exp(1j * degrees * jnp.angle(one_edge))


def edge_counts(graph: GraphsTuple) -> jax.Array:
    """`float[N]`, each node's incoming edges, without self-loops and edges of weight zero."""
    adjacency = full_hop(graph).adjacency
    is_edge = (adjacency.values != 0) & (adjacency.tiles.rows != adjacency.tiles.columns)
    return adjacency.row_sums(is_edge.astype(jnp.float32))


def calibrate(
    rule: Rule, rate: Scalar, *, graph: GraphsTuple, num_classes: int, among: jax.Array
) -> jax.Array:
    """The smallest ρ at which a share `rate` of the nodes `among` changes on average.

    If no ρ reaches `rate`, the one that comes closest. The first round looks at multiples of
    1/128, so it misses a peak of a sequential rule that passes `rate` only between two of them.
    """
    check_rate(rate)
    # k different degrees take at least k(k − 1)/2 edges, so the rule runs on few values.
    room = min(len(among), math.isqrt(2 * len(graph.senders)) + 2)
    degrees, places = jnp.unique(edge_counts(graph), return_inverse=True, size=room, fill_value=0)
    shares = jnp.zeros(room).at[places].add(among * 1.0) / jnp.maximum(among.sum(), 1)

    def narrow(_: int, bracket: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        rhos = jnp.linspace(*bracket, _STEPS + 1).clip(0, 1)
        rates = (rule(degrees, rhos[:, None], num_classes) * shares).sum(axis=1)
        first = jnp.argmax(rates >= jnp.minimum(rate, rates.max()))
        return rhos[jnp.maximum(first - 1, 0)], rhos[first]

    return jax.lax.fori_loop(0, _ROUNDS, narrow, (jnp.zeros(()), jnp.ones(())))[1]
