"""The labelled subgraphs that enclose pairs of nodes, cut out on the host for many at once."""

import itertools
from typing import NamedTuple

import numpy as np
import scipy.sparse

from glnoise.graph.tiles import Array

LABELS = 1000


class Subgraphs(NamedTuple):
    """Subgraphs padded to one width. The first two nodes of each are its pair.

    Attributes:
      adjacency: `bool[P, width, width]`, without the pair's own edge.
      labels: `int32[P, width]`, each node's double-radius label, or -1 for padding.
    """

    adjacency: Array
    labels: Array

    def at(self, index: Array) -> "Subgraphs":
        return Subgraphs(self.adjacency[index], self.labels[index])

    def padded(self, count: int) -> "Subgraphs":
        """With empty subgraphs added, to `count` in all."""
        spare = 0, count - len(self.labels)
        adjacency = np.pad(self.adjacency, (spare, (0, 0), (0, 0)))
        return Subgraphs(adjacency, np.pad(self.labels, (spare, (0, 0)), constant_values=-1))


class Extractor:
    """Cuts subgraphs out of one graph.

    Args:
      edges: `[n, 2]`, each edge once.
      precedence: A permutation of the nodes. A subgraph that is too large keeps its pair, then the
        common neighbours, then the others, each in this order.
    """

    def __init__(self, edges: np.ndarray, precedence: np.ndarray) -> None:
        self._precedence, self._size = precedence, len(precedence)
        self._degrees = np.bincount(edges.ravel(), minlength=self._size)
        # With each edge listed only at its end of lower degree, no hub's long list is searched.
        is_downward = self._degrees[edges[:, 0]] > self._degrees[edges[:, 1]]
        ends = np.where(is_downward[:, None], edges[:, ::-1], edges).T
        shape = self._size, self._size
        self._upward = scipy.sparse.csr_array((np.ones(len(edges), np.int8), tuple(ends)), shape)
        self._adjacency = self._upward + self._upward.T

    def size_bounds(self, pairs: np.ndarray) -> np.ndarray:
        """At least `sizes`, and quicker to find."""
        return 2 + self._degrees[pairs].sum(axis=1)

    def sizes(self, pairs: np.ndarray) -> np.ndarray:
        """The number of nodes in each subgraph, before any is cut short."""
        return 2 + np.bincount(self._neighbours(pairs)[0], minlength=len(pairs))

    def extract(self, pairs: np.ndarray, width: int) -> Subgraphs:
        """The subgraph of each pair and its neighbours, of at most `width` nodes."""
        count = len(pairs)
        owners, nodes, places = self._members(pairs, width)
        members = owners * self._size + nodes
        slots = owners * width + places
        first, neighbours = self._upward[nodes].tocoo().coords
        wanted = owners[first] * self._size + neighbours
        order = np.argsort(members)
        second = order[np.searchsorted(members[order], wanted).clip(max=len(members) - 1)]
        is_edge = (members[second] == wanted) & (places[first] + places[second] > 1)
        one, other = slots[first[is_edge]], slots[second[is_edge]]
        senders, receivers = np.append(one, other), np.append(other, one)

        adjacency = np.zeros((count * width, width), bool)
        adjacency[receivers, senders % width] = True
        near, far = (_distances(senders, receivers, count, width, end)[slots] for end in (0, 1))
        half, odd = np.divmod(near + far, 2)
        radii = np.minimum(1 + np.minimum(near, far) + half * (half + odd - 1), LABELS - 1)
        labels = np.full(count * width, -1, np.int32)
        labels[slots] = np.where(places < 2, 1, np.where((near < 0) | (far < 0), 0, radii))
        return Subgraphs(adjacency.reshape(count, width, width), labels.reshape(count, width))

    def _neighbours(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each neighbour of a pair: the pair's number, the node, and whether it is common."""
        near = (self._adjacency[pairs[:, 0]] + self._adjacency[pairs[:, 1]]).tocoo()
        owners, nodes = near.coords
        is_other = (nodes != pairs[owners, 0]) & (nodes != pairs[owners, 1])
        return owners[is_other].astype(np.int64), nodes[is_other], near.data[is_other] == 2

    def _members(self, pairs: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each node of a subgraph: the pair's number, the node, and its place there."""
        owners, nodes, is_common = self._neighbours(pairs)
        nodes = nodes[np.argsort((2 * owners + ~is_common) * self._size + self._precedence[nodes])]
        counts = np.bincount(owners, minlength=len(pairs))
        places = 2 + np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        fits = places < width
        end_owners, end_places = np.divmod(np.arange(pairs.size), 2)
        return (
            np.append(end_owners, owners[fits]),
            np.append(pairs, nodes[fits]),
            np.append(end_places, places[fits]),
        )


def _distances(
    senders: np.ndarray, receivers: np.ndarray, count: int, width: int, end: int
) -> np.ndarray:
    """Each slot's distance from one end of its pair, avoiding the other, or -1 without a path."""
    distances = np.full(count * width, -1, np.int16)
    distances[end::width] = 0
    is_open = receivers % width > 1
    for distance in itertools.count():
        senders, receivers = senders[is_open], receivers[is_open]
        reached = receivers[distances[senders] == distance]
        if not len(reached):
            break
        distances[reached] = distance + 1
        is_open = distances[receivers] < 0
    return distances
