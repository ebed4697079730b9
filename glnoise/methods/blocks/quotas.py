"""How many pseudo-labels each class gets, by Li, Han and Wu's rule (AAAI 2018)."""

import jax
import jax.numpy as jnp

from glnoise.graph import full_hop, node_mask
from glnoise.methods.base import Array, Task
from glnoise.methods.blocks import ranking


def quotas(task: Task, num_classes: int) -> Array:
    """Three times the labels that a two-layer GCN needs to reach all nodes, shared as given."""
    nodes = node_mask(task.graph)
    mean_degree = jnp.where(nodes, full_hop(task.graph).degrees, 0).sum() / nodes.sum()
    needed = nodes.sum() / jnp.maximum(mean_degree, 1) ** 2
    shares = jax.nn.one_hot(task.labels, num_classes).sum(axis=0) / jnp.maximum(task.train.sum(), 1)
    return jnp.floor(3 * needed * shares)


def best_of_each(scores: Array, eligible: Array, counts: Array) -> Array:
    """`bool[N, C]`: in each column, the `counts[c]` highest `scores` that are `eligible`."""
    return jax.vmap(ranking.smallest, (1, 1, 0), 1)(-scores, eligible, counts)
