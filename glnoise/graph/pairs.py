"""Unordered pairs of nodes, as `int32[..., 2]` with the lower number first."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jraph import GraphsTuple

from glnoise.graph.sparse import Features
from glnoise.graph.tiles import Array

# The most for which a pair's code fits an int32.
MOST_NODES = 46_340


def codes(pairs: Array, num_nodes: int) -> Array:
    """One number for each pair."""
    return pairs[..., 0] * num_nodes + pairs[..., 1]


def count_pairs(num_nodes: int) -> int:
    return num_nodes * (num_nodes - 1) // 2


def generator(key: Array) -> np.random.Generator:
    """NumPy's generator for a key, for draws on the host whose sizes vary."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


def draw_non_edges(key: Array, edges: np.ndarray, num_nodes: int, count: int) -> np.ndarray:
    """`count` distinct uniform pairs outside `edges`, in random order, or as many as exist."""
    # Numbering the pairs row by row and skipping the edges needs no rejection, however dense.
    rows = np.arange(num_nodes, dtype=np.int64)
    starts = rows * (2 * num_nodes - rows - 1) // 2
    taken = np.sort(starts[edges[:, 0]] + edges[:, 1] - edges[:, 0] - 1)
    free = count_pairs(num_nodes) - len(taken)
    drawn = generator(key).choice(free, min(count, free), replace=False)
    drawn += np.searchsorted(taken - np.arange(len(taken)), drawn, side="right")
    first = np.searchsorted(starts, drawn, side="right") - 1
    return np.stack([first, drawn - starts[first] + first + 1], axis=1).astype(np.int32)


class Edges(NamedTuple):
    """The training edges and then the pseudo-links, with room to grow without a change of shape.

    Attributes:
      slots: `int32[capacity, 2]`. A spare slot holds (0, 0).
      used: How many slots are filled.
    """

    slots: Array
    used: Array

    @classmethod
    def of(cls, pairs: np.ndarray, room: int = 0) -> "Edges":
        return cls(np.pad(pairs.astype(np.int32), ((0, room), (0, 0))), np.int32(len(pairs)))

    @property
    def pairs(self) -> np.ndarray:
        return self.slots[: self.used]

    @property
    def mask(self) -> Array:
        return jnp.arange(len(self.slots)) < self.used

    def plus(self, pairs: np.ndarray) -> "Edges":
        return Edges.of(np.vstack([self.pairs, pairs]), len(self.slots) - self.used - len(pairs))

    def graph(self, features: Features) -> GraphsTuple:
        """The graph with both directions of each edge, and the spare slots masked."""
        senders, receivers = jnp.concatenate([self.slots, self.slots[:, ::-1]]).T
        weights = jnp.tile(self.mask, 2).astype(jnp.float32)
        counts = np.array([features.shape[0]]), np.array([len(senders)])
        return GraphsTuple(features, weights, receivers, senders, None, *counts)
