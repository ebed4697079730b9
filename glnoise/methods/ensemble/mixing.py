"""Makes one prediction of many, by how well each does on the validation labels."""

import jax
import jax.numpy as jnp
import numpy as np
from jraph import GraphsTuple

from glnoise.graph import Scalar, full_hop, node_mask
from glnoise.graph.filters import pagerank
from glnoise.methods.base import Array, Params, Task

# The higher powers retreat to the large classes, which pays where a graph says little.
# The last favours the small ones.
_SHARE_POWERS = np.array([1, 2, 4, 0])


def learn(
    task: Task,
    members: Array,
    prior: Array,
    is_skewed: Array,
    sharpness: Scalar,
    rebalance: bool,
    smooth: bool,
) -> tuple[Params, Array]:
    """Weighs `[members, N, C]` log-probabilities and the revisions of their mean, and predicts."""

    def weights(candidates: Array) -> Array:
        def merit(log_p: Array) -> Array:
            hits = (task.validate(log_p) + task.validate(log_p, "macro_f1")) / 2
            # Halved, a correlation is as uncertain as an accuracy.
            return jnp.where(is_skewed, task.validate(log_p, "correlation") / 2, hits)

        merits = jax.vmap(merit)(candidates)
        return jax.nn.log_softmax(sharpness * jnp.sqrt(task.validation.sum()) * merits)

    mix = {"members": weights(members), "offsets": jnp.zeros((1, len(prior)))}
    average = _mean(mix["members"], members)
    if rebalance:
        # The labels' shares mislead where they were drawn by class, or where noise has moved them.
        log_totals = jax.nn.logsumexp(average, axis=0, where=node_mask(task.graph)[:, None])
        mix["offsets"] = ~is_skewed * (_SHARE_POWERS[:, None] * log_totals - jnp.log(prior))
    revisions = _revised(task.graph, average, mix["offsets"], smooth)
    mix["revisions"] = weights(revisions)
    return mix, _mean(mix["revisions"], revisions)


def predict(mix: Params, members: Array, graph: GraphsTuple) -> Array:
    """`[N, C]` log-probabilities."""
    smooth = len(mix["revisions"]) > len(mix["offsets"])
    average = _mean(mix["members"], members)
    return _mean(mix["revisions"], _revised(graph, average, mix["offsets"], smooth))


def _mean(log_weights: Array, log_p: Array) -> Array:
    return jax.nn.logsumexp(log_p + log_weights[:, None, None], axis=0)


def _revised(graph: GraphsTuple, log_p: Array, offsets: Array, smooth: bool) -> Array:
    revisions = jax.nn.log_softmax(log_p + offsets[:, None])
    if not smooth:
        return revisions
    spread = pagerank(full_hop(graph), jnp.exp(revisions[0]), alpha=0.1, steps=12)
    smoothed = jax.nn.log_softmax(jnp.log(jnp.maximum(spread, 1e-30)))
    return jnp.concatenate([revisions, smoothed[None]])
