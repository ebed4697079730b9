"""Uniform random walks."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph.tiles import Array


class Walker(NamedTuple):
    """Each node's neighbours, as `counts[i]` consecutive `neighbours` from `starts[i]` on."""

    neighbours: Array
    starts: Array
    counts: Array

    @classmethod
    def on(cls, graph: GraphsTuple) -> "Walker":
        """A walk goes from a receiver to one of its senders. Edge weights only mask."""
        size, is_edge = graph.nodes.shape[0], graph.senders != graph.receivers
        if graph.edges is not None:
            is_edge &= jnp.ravel(graph.edges) != 0
        rows = jnp.where(is_edge, graph.receivers, size)
        counts = jnp.bincount(rows, length=size)
        # One spare entry keeps the look-up valid on a graph without edges.
        neighbours = jnp.append(jnp.asarray(graph.senders)[jnp.argsort(rows)], 0)
        return cls(neighbours, jnp.cumsum(counts) - counts, counts)

    def walk(self, key: Array, origins: Array, steps: int) -> Array:
        """`[len(origins), steps]`, the node after each step. An isolated node stays in place."""

        def step(here: Array, chance: Array) -> tuple[Array, Array]:
            count = self.counts[here]
            nth = jnp.minimum((chance * count).astype(int), count - 1)
            there = jnp.where(count > 0, self.neighbours[self.starts[here] + nth], here)
            return (there.astype(here.dtype),) * 2

        chances = jax.random.uniform(key, (len(origins), steps))
        return jax.lax.scan(step, origins, chances.T)[1].T
