"""Cuts a graph down to what training reads: the receptive field of a few nodes. Runs on the host.

Nodes are renumbered by their distance from the nodes whose logits are needed, so each hop reads a
prefix of the nodes and writes a shorter one. Gradients flow only from the training nodes, so the
transposed tiles keep only their field, which is smaller still. Both cuts are exact.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from jraph import GraphsTuple

from glnoise.graph import layout, sparse
from glnoise.graph.propagation import Hop
from glnoise.graph.sparse import Sparse
from glnoise.graph.tiles import Array, Cut, tiles_per_row


class Field(NamedTuple):
    """A receptive field, not yet padded or tiled.

    Attributes:
      order: All node numbers, nearest first.
      blocks: For each hop from the output back, then for sparse features, the rows that are read
        and the numbered transpose of the rows that get a gradient.
      sizes: `int[hops + 1, 3]`. For each hop from the output back, then for the features: the
        rows, and the overflow tiles of the matrix and of its transpose. Fields padded to equal
        sizes share a program.
    """

    order: np.ndarray
    blocks: list[tuple[scipy.sparse.csr_array, scipy.sparse.csr_array]]
    sizes: np.ndarray


class Pruner:
    """Prunes one prepared graph, for any number of splits."""

    def __init__(self, graph: GraphsTuple) -> None:
        self._graph = graph
        self._hop = layout.full_hop(graph)
        self._adjacency = self._hop.adjacency.to_scipy()
        self._features = graph.nodes.to_scipy() if isinstance(graph.nodes, Sparse) else None

    def field(self, outputs: Array, trained: Array, reach: int) -> Field:
        """The field of the `outputs` (a mask), `reach` hops deep, with gradients from `trained`."""
        needed, learning = self._spread(outputs | trained, reach), self._spread(trained, reach)
        order = np.argsort(-np.sum(needed, axis=0), kind="stable").astype(np.int32)
        position = np.argsort(order).astype(np.int32)
        blocks, sizes = [], np.zeros((reach + 1, 3), int)
        sizes[:, 0] = np.sum(needed, axis=1)
        for level, tiled in enumerate(self._tiled(reach)):
            rows = order[: sizes[level, 0]]
            if level < reach:
                block = self._adjacency[rows]
                block = scipy.sparse.csr_array(
                    (block.data, position[block.indices], block.indptr),
                    (len(rows), sizes[level + 1, 0]),
                )
            elif self._features is not None:
                block = self._features[rows]
            blocks.append((block, sparse.numbered_transpose(block, learning[level][rows])))
            for side, whole in enumerate(_cuts(tiled)):
                sizes[level, side + 1] = (tiles_per_row(blocks[-1][side], whole.width) - 1).sum()
        return Field(order, blocks, sizes)

    def whole_sizes(self, reach: int) -> np.ndarray:
        """The `Field.sizes` of the graph without pruning."""
        sizes = np.zeros((reach + 1, 3), int)
        sizes[:, 0] = self._adjacency.shape[0]
        for level, tiled in enumerate(self._tiled(reach)):
            sizes[level, 1:] = [cut.overflow for cut in _cuts(tiled)]
        return sizes

    def work(self, sizes: np.ndarray) -> float:
        """A rough cost of an epoch on a field of these sizes, in tiles."""
        # A tile costs about as much as 16 dense features, forward and back.
        dense_tiles = self._graph.nodes.shape[1] / 16 if self._features is None else 0
        return 2 * sizes[:, 0].sum() + sizes[:, 1:].sum() + sizes[-1, 0] * dense_tiles

    def prune(self, field: Field, sizes: np.ndarray | None = None) -> GraphsTuple:
        """The pruned graph, padded to `sizes`. `output_ids` names the rows of a model's logits."""
        padded = (field.sizes if sizes is None else sizes).tolist()
        reach = len(padded) - 1
        # Padding is the next nodes in line, with their rows left empty.
        ids = field.order[: padded[-1][0]]
        matrices = []
        for level, whole in enumerate(self._tiled(reach)):
            rows, *counts = padded[level]
            columns = padded[level + 1][0] if level < reach else whole.shape[1]
            block, transposed = field.blocks[level]
            by_row, by_column = _cuts(whole)
            matrix, _ = sparse.tile_as(
                _grown(block, rows, columns),
                _grown(transposed, columns, rows),
                by_row._replace(overflow=counts[0]),
                by_column._replace(overflow=counts[1]),
            )
            matrices.append(matrix)
        degrees = np.asarray(self._hop.degrees)[ids]
        hops = tuple(
            Hop.on_host(matrix, degrees[: matrix.shape[1]]) for matrix in matrices[:reach][::-1]
        )
        is_read = np.arange(len(ids)) < field.sizes[-1, 0]
        return GraphsTuple(
            nodes=np.asarray(self._graph.nodes)[ids] if self._features is None else matrices[-1],
            edges=None,
            senders=None,
            receivers=None,
            globals=layout.Layout(hops, ids, is_read, edge_ids=None),
            n_node=None,
            n_edge=None,
        )

    def _tiled(self, reach: int) -> list[Sparse]:
        features = [] if self._features is None else [self._graph.nodes]
        return [self._hop.adjacency] * reach + features

    def _spread(self, mask: np.ndarray, reach: int) -> list[np.ndarray]:
        masks = [np.asarray(mask)]
        for _ in range(reach):
            senders = np.zeros(len(mask), bool)
            senders[self._adjacency[masks[-1]].indices] = True
            masks.append(senders)
        return masks


def _cuts(matrix: Sparse) -> list[Cut]:
    assert matrix.transpose is not None, "Only a prepared graph can be pruned."
    return [Cut.like(matrix.tiles), Cut.like(matrix.transpose.tiles)]


def _grown(matrix: scipy.sparse.csr_array, rows: int, columns: int) -> scipy.sparse.csr_array:
    starts = np.pad(matrix.indptr, (0, rows - matrix.shape[0]), mode="edge")
    return scipy.sparse.csr_array((matrix.data, matrix.indices, starts), (rows, columns))
