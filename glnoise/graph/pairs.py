"""Unordered pairs of nodes, as `int32[..., 2]` with the lower number first."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jraph import GraphsTuple

from glnoise.graph.sparse import Features
from glnoise.graph.tiles import Array


def codes(pairs: Array, num_nodes: int) -> Array:
    """A number for each pair. JAX has 32 bits, so beyond 65,536 nodes a few pairs share one."""
    pairs = pairs.astype(np.int64 if isinstance(pairs, np.ndarray) else np.uint32)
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
      roles: `[capacity, 2]`, each one's weight as a message and as a target, unless all are one.
    """

    slots: Array
    used: Array
    roles: Array = None

    @classmethod
    def of(cls, pairs: np.ndarray, room: int = 0, roles: np.ndarray | None = None) -> "Edges":
        spare = (0, room), (0, 0)
        roles = None if roles is None else np.pad(roles, spare, constant_values=1)
        return cls(np.pad(pairs.astype(np.int32), spare), np.int32(len(pairs)), roles)

    @property
    def pairs(self) -> np.ndarray:
        return self.slots[: self.used]

    @property
    def mask(self) -> Array:
        return jnp.arange(len(self.slots)) < self.used

    @property
    def as_messages(self) -> Array:
        return self.mask if self.roles is None else self.mask * self.roles[:, 0]

    @property
    def as_targets(self) -> Array:
        return self.mask if self.roles is None else self.mask * self.roles[:, 1]

    @property
    def messages(self) -> np.ndarray:
        """The pairs that carry them."""
        return self.pairs if self.roles is None else self.pairs[self.roles[: self.used, 0] > 0]

    def plus(self, pairs: np.ndarray) -> "Edges":
        room = len(self.slots) - self.used - len(pairs)
        return Edges.of(np.vstack([self.pairs, pairs]), room)._replace(roles=self.roles)

    def graph(self, features: Features) -> GraphsTuple:
        """The graph with both directions of each edge, and the spare slots masked."""
        senders, receivers = jnp.concatenate([self.slots, self.slots[:, ::-1]]).T
        weights = jnp.tile(self.as_messages, 2).astype(jnp.float32)
        counts = np.array([features.shape[0]]), np.array([len(senders)])
        return GraphsTuple(features, weights, receivers, senders, None, *counts)
