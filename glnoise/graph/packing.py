"""Keeps a collection's graphs on the device, and cuts padded batches out of them under `jit`.

A method sees the collection as a `GraphsTuple` in which each node stands for one graph: its `nodes`
are the graphs' numbers, `int32[G, 1]`, and its `globals` are the `Packed` graphs. So labels, masks,
losses and the epoch loop are those of node classification.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import scipy.sparse
from flax import struct
from jraph import GraphsTuple

from glnoise import runtime
from glnoise.graph import sparse
from glnoise.graph.layout import Layout, Padding
from glnoise.graph.propagation import Hop
from glnoise.graph.sparse import Sparse, Transpose
from glnoise.graph.tiles import Array, Cut, take

_WIDEST_TILE, _REFERENCE, _GOLDEN = 8, 256, (5**0.5 - 1) / 2
# A batch has room for its mean size and so many standard deviations. One in 160 then overflows.
_SPARE = 2.5


class Batch(NamedTuple):
    """Some graphs as one that is prepared and padded.

    Attributes:
      graph: Its `n_node` is that of a single graph, and its last node is always padding.
      places: `int32[nodes]`, the place of each node's graph in the batch, or -1 for padding.
      sizes: `int32[graphs]`, their numbers of nodes.
    """

    graph: GraphsTuple
    places: Array
    sizes: Array


class Packed(Padding):
    """Its `node_mask` says which of the listed graphs are wanted. The others get no output.

    Attributes:
      features: `[N, F]`, of all nodes.
      adjacency: A + I of all graphs.
      degrees: `[N]`.
      starts: `int32[2, G + 1]`, each graph's first node, and its first tile of the overflow.
      reference: `int32[n]`, the graphs whose statistics normalise all others in evaluation.
      demands: The mean, standard deviation and maximum of a graph's nodes, and of its overflow.
      is_batch: Whether the listed graphs fit one batch.
    """

    features: Array
    adjacency: Sparse
    degrees: Array
    starts: Array
    reference: Array
    demands: tuple = struct.field(pytree_node=False)
    is_batch: bool = struct.field(pytree_node=False, default=False)

    def room(self, count: int) -> list[int]:
        """How many nodes, and tiles of overflow, a batch of so many graphs holds."""
        return [
            math.ceil(min(max(count * mean + _SPARE * math.sqrt(count) * sd, most), count * most))
            for mean, sd, most in self.demands
        ]

    def fit(self, ids: Array, wanted: Array) -> Array:
        """The `wanted` of these graphs, as far as one batch has room. It always has for one."""
        totals = jnp.cumsum(self._sizes(ids, wanted), axis=1)
        return wanted & (totals <= np.array(self.room(len(ids)))[:, None]).all(axis=0)

    def batch(self, ids: Array, wanted: Array) -> Batch:
        """These graphs, of which the `wanted` must `fit`."""
        whole, (height, spare) = self.adjacency, self.room(len(ids))
        height, sizes = height + 1, self._sizes(ids, wanted)
        # How far each graph's nodes, and its tiles of the overflow, move.
        shifts = jnp.cumsum(sizes, axis=1) - sizes - self._starts(ids)
        places = [_places(own, room) for own, room in zip(sizes, (height, spare), strict=True)]
        nodes, overflow = (
            jnp.where(own >= 0, jnp.arange(len(own)) - take(shift, own.clip(0)), 0)
            for own, shift in zip(places, shifts, strict=True)
        )
        size, owners = len(self.degrees), jnp.concatenate(places)
        sources, is_real = jnp.concatenate([nodes, size + overflow]), owners >= 0
        node_shift, tile_shift = (take(own, owners.clip(0)) for own in shifts)

        def picked(x: Array) -> Array:
            return take(x.ravel(), x.shape[1] * np.arange(len(x))[:, None] + sources)

        stored = picked(whole.tiles.stored) & is_real
        columns = jnp.where(stored, picked(whole.tiles.columns) + node_shift, height - 1)
        rows = jnp.where(is_real, take(whole.tiles.rows, sources) + node_shift, height - 1)
        rows = jnp.concatenate([jnp.arange(height, dtype=rows.dtype), rows[height:]])
        last = None if whole.tiles.last is None else _last(rows[height:], height)
        tiles = whole.tiles.replace(
            rows=rows, columns=columns, stored=stored, shape=(height, height), last=last
        )
        # The pattern is symmetric, so the transpose has the same tiles.
        assert whole.transpose is not None
        lanes, mirrored = jnp.divmod(picked(whole.transpose.slots), len(whole.tiles.rows))
        mirrored += jnp.where(mirrored < size, node_shift, tile_shift + height - size)
        slots, values = (
            jnp.where(stored, lanes * len(rows) + mirrored, 0),
            stored.astype(jnp.float32),
        )
        is_node = places[0] >= 0
        adjacency = Sparse(tiles, values, Transpose(tiles, values, slots))
        hop = Hop(adjacency, take(self.degrees, nodes) * is_node)
        return Batch(_as_graph(take(self.features, nodes), hop, is_node), places[0], sizes[0])

    def _sizes(self, ids: Array, wanted: Array) -> Array:
        return (self._starts(ids + 1) - self._starts(ids)) * wanted

    def _starts(self, ids: Array) -> Array:
        return jnp.asarray(self.starts)[:, ids]


def pack(features: np.ndarray, adjacency: scipy.sparse.csr_array, sizes: np.ndarray) -> GraphsTuple:
    """On the host, from graphs of these `sizes` whose nodes follow each other."""
    matrix = scipy.sparse.csr_array(adjacency + scipy.sparse.eye_array(len(features)))
    matrix.sort_indices()
    width = min(int(np.quantile(np.diff(matrix.indptr), 0.999, method="higher")), _WIDEST_TILE)
    cut = Cut(width, runtime.backend().scatter_free)
    tiled, _ = sparse.tile_as(matrix, sparse.numbered_transpose(matrix), cut, cut)
    firsts = np.r_[0, np.cumsum(sizes)]
    starts = np.stack([firsts, tiled.tiles.rows[len(features) :].searchsorted(firsts)])
    ids = np.arange(len(sizes), dtype=np.int32)
    packed = Packed(
        np.ones(len(sizes), bool),
        features,
        tiled,
        adjacency.sum(axis=1),
        starts.astype(np.int32),
        ids[:1],
        tuple((float(x.mean()), float(x.std()), int(x.max())) for x in np.diff(starts)),
    )
    return GraphsTuple(ids[:, None], None, None, None, packed, None, None)


def with_packed(graphs: GraphsTuple, **changes: Array) -> GraphsTuple:
    return graphs._replace(globals=graphs.globals.replace(**changes))


def with_reference(graphs: GraphsTuple, among: Array) -> GraphsTuple:
    """With a sample of the graphs `among` as the reference."""
    size, counts = min(_REFERENCE, len(among)), jnp.cumsum(among)
    # Collections are often sorted by class, so any first few of these are spread over all.
    places = (np.arange(size) * _GOLDEN % 1 * counts[-1]).astype(jnp.int32)
    return with_packed(
        graphs, reference=jnp.searchsorted(counts, places, side="right") % len(among)
    )


def _places(sizes: Array, room: int) -> Array:
    places = jnp.searchsorted(jnp.cumsum(sizes), jnp.arange(room), "right", method="scan_unrolled")
    return jnp.where(places < len(sizes), places, -1)


def _last(overflow_rows: Array, height: int) -> Array:
    bounds = jnp.searchsorted(overflow_rows, jnp.arange(height + 1))
    return jnp.where(jnp.diff(bounds) > 0, bounds[1:] - 1, height + len(overflow_rows))


def _as_graph(features: Array, hop: Hop, is_node: Array) -> GraphsTuple:
    """Each slot is listed as an edge. Spare ones and self-loops lie on the last, padding node."""
    tiles, height = hop.adjacency.tiles, len(is_node)
    is_edge, count = tiles.stored & (tiles.columns != tiles.rows), tiles.columns.size
    senders, receivers = (jnp.where(is_edge, x, height - 1) for x in (tiles.columns, tiles.rows))
    edge_ids = jnp.where(is_edge, jnp.arange(count).reshape(is_edge.shape), count + tiles.rows)
    layout = Layout((hop,), jnp.arange(height), is_node, edge_ids)
    counts = np.array([height]), np.array([count])
    nodes = features * is_node[:, None]
    return GraphsTuple(nodes, None, receivers.ravel(), senders.ravel(), layout, *counts)
