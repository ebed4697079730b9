"""node2vec with uniform walks (Grover and Leskovec, KDD 2016). It reads no label."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jraph import GraphsTuple

from glnoise.graph import Scalar, node_mask
from glnoise.graph.segments import add_at
from glnoise.graph.walks import Walker
from glnoise.methods.base import Array


def node2vec(
    key: Array,
    graph: GraphsTuple,
    *,
    width: int = 128,
    steps: int = 2000,
    walks: int = 128,
    length: int = 20,
    context: int = 10,
    lr: Scalar = 0.01,
) -> Array:
    """`[N, width]` embeddings, by Adam on only the rows that a step touches.

    Args:
      key: Decides the start and the walks.
      graph: Only its edges are read. Padding is never drawn.
      width: The width of an embedding.
      steps: How many batches.
      walks: The real walks in a batch. Each has a fake twin, whose later nodes are uniform.
      length: The nodes in a walk.
      context: Each window of so many nodes pairs its first with the others.
      lr: The learning rate.
    """
    size, walker = graph.nodes.shape[0], Walker.on(graph)
    is_node = node_mask(graph)
    [nodes] = jnp.nonzero(is_node, size=size)
    offsets = np.arange(length) - np.arange(length - context + 1)[:, None]
    is_pair = (offsets > 0) & (offsets < context)
    signs = np.repeat([1.0, -1.0], walks)[:, None, None]
    adam = optax.adam(lr)

    def loss(rows: Array) -> Array:
        products = jnp.einsum("wah,wbh->wab", rows[:, : len(is_pair)], rows)
        return (is_pair * jax.nn.softplus(-signs * products)).sum() / (walks * is_pair.sum())

    def step(state: tuple, key: Array) -> tuple[tuple, None]:
        walk_key, fake_key = jax.random.split(key)
        fake = nodes[jax.random.randint(fake_key, (walks, length), 0, is_node.sum())]
        real = jnp.column_stack([fake[:, 0], walker.walk(walk_key, fake[:, 0], length - 1)])
        visits, (table, moments) = jnp.concatenate([real, fake]), state
        gradient = add_at(jnp.zeros_like(table), visits, jax.grad(loss)(table[visits]))
        change, moments = adam.update(gradient, moments)
        is_touched = add_at(jnp.zeros(size), visits, jnp.ones(visits.shape))[:, None] > 0
        stepped = optax.apply_updates(table, change), moments
        lazily = jax.tree.map(
            lambda a, b: jnp.where(is_touched, a, b) if a.ndim else a, stepped, state
        )
        return lazily, None

    table_key, step_key = jax.random.split(key)
    table = jax.random.normal(table_key, (size, width))
    return jax.lax.scan(step, (table, adam.init(table)), jax.random.split(step_key, steps))[0][0]
