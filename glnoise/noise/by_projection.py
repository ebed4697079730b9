"""Noise in which a random projection of the features decides the new label."""

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise import runtime
from glnoise.graph import Scalar
from glnoise.noise.choice import check_rate, choose, eligible, for_pattern

# The standard deviation of the nodes' own rates, before truncation.
_SPREAD = 0.1


def instance(
    key: jax.Array,
    labels: jax.Array,
    rate: Scalar,
    *,
    graph: GraphsTuple,
    num_classes: int,
    mask: jax.Array | None = None,
    exact: bool = True,
    pattern_key: jax.Array | None = None,
) -> jax.Array:
    """NoisyGL's instance noise, after Xia et al. (2020).

    Each class c has a standard normal `[F, C]` matrix W_c, drawn from `pattern_key`, by default
    from `key`. A changed node of class c gets another class by softmax(xᵀW_c). Features do not
    decide who changes.

    Exactly round(rate · n) labels change. If not `exact`, each changes with its own probability,
    drawn from Normal(rate, 0.1²) truncated to [0, 1], as in NoisyGL. Truncation moves the mean
    towards a half: it is 0.129 at a rate of 0.1. At rate 0 nothing changes.

    Shapes: labels `int32[N]` and mask `bool[N]` → labels `int32[N]`.
    Paper: https://arxiv.org/abs/2006.07836
    """
    check_rate(rate)
    who, where = jax.random.split(key)
    among = eligible(labels, mask)
    if exact:
        changed = choose(who, among, rate)
    else:
        own, who = jax.random.split(who)
        offsets = jax.random.truncated_normal(
            own, -rate / _SPREAD, (1 - rate) / _SPREAD, among.shape
        )
        changed = choose(who, among, rate + _SPREAD * offsets, exact=False) & (rate > 0)

    shape = (num_classes, graph.nodes.shape[1], num_classes)
    projections = jax.random.normal(for_pattern(key, pattern_key), shape)

    # One class at a time, since all at once would take an `[N, C, C]` array.
    def project(c: jax.Array, logits: jax.Array) -> jax.Array:
        of_others = jnp.where(jnp.arange(num_classes) == c, -jnp.inf, graph.nodes @ projections[c])
        return jnp.where(c == labels[:, None], of_others, logits)

    with runtime.precision(full=True):
        empty = jnp.zeros((len(labels), num_classes))
        logits = jax.lax.fori_loop(0, num_classes, project, empty)
    return jnp.where(changed, jax.random.categorical(where, logits), labels)
