"""Many small graphs with a label each, on the host."""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from glnoise.data import arrays
from glnoise.data.dataset import Dataset
from glnoise.errors import UserError

# A column with more values than this is a measure, even if they are whole numbers.
MOST_CATEGORIES = 128


@dataclasses.dataclass(frozen=True, eq=False)
class Collection:
    """G graphs with N nodes in all, which are numbered graph by graph.

    Attributes:
      name: What the results call it.
      values: `float32[N, F]`, the nodes' columns. There may be none.
      is_category: `bool[F]`, whether a column's numbers are codes, such as those of elements.
      adjacency: `float32[N, N]`, symmetric and binary, with a block for each graph.
      sizes: `int[G]`, each graph's number of nodes.
      labels: `int32[G]`, -1 where unknown.
      class_names: One for each class. There are none in graphs that are only to be predicted.
      public_split: `bool[3, G]`, the published training, validation and test masks, if any.
      notes: What was read from the user's own graphs.
      is_published: Whether `data.load_collection` gave it.
    """

    name: str
    values: np.ndarray
    is_category: np.ndarray
    adjacency: scipy.sparse.csr_array
    sizes: np.ndarray
    labels: np.ndarray
    class_names: tuple[str, ...]
    public_split: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    is_published: bool = False

    @classmethod
    def from_arrays(
        cls,
        name: str,
        edges: ArrayLike,
        graph_of: ArrayLike,
        labels: ArrayLike,
        class_names: Sequence[str],
        *,
        categories: ArrayLike | None = None,
        measures: ArrayLike | None = None,
        public_split: ArrayLike | None = None,
    ) -> "Collection":
        """Makes each graph undirected, without duplicate edges or self-loops.

        Args:
          name: What the results call it.
          edges: `[2, E]` node numbers, counted over all graphs.
          graph_of: `[N]`, each node's graph, counted from 0.
          labels: `[G]` classes counted from 0, and -1 where unknown.
          class_names: One name for each class.
          categories: `[N, F]` codes.
          measures: `[N, F]` numbers.
          public_split: `bool[3, G]` training, validation and test masks.
        """
        graph_of, count = np.asarray(graph_of), len(np.asarray(labels))
        if not np.array_equal(np.unique(graph_of), np.arange(count)) or not count:
            raise UserError(
                f"{name} has {count:,} labels, but nodes in {len(np.unique(graph_of)):,} graphs."
                " Each graph needs a label's place and a node, and they are numbered without gaps."
            )
        parts = [np.zeros((len(graph_of), 0)) if x is None else x for x in (categories, measures)]
        if rows := {len(np.asarray(x)) for x in parts} - {len(graph_of)}:
            raise UserError(f"{name} has {len(graph_of):,} nodes, but {min(rows):,} feature rows.")
        codes, numbers = (np.reshape(x, (len(graph_of), -1)) for x in parts)
        values = np.hstack([codes, numbers])
        values = arrays.as_features(values) if values.size else values.astype(np.float32)
        is_category = [len(np.unique(column)) <= MOST_CATEGORIES for column in codes.T]
        adjacency = arrays.undirected(edges, len(graph_of)).astype(np.float32)
        first, second = (graph_of[ends] for ends in adjacency.tocoo().coords)
        if (joins := first != second).any():
            raise UserError(
                f"In {name}, an edge joins the graphs {first[joins][0]} and {second[joins][0]},"
                " counted from 0. Are the nodes numbered as the format has it?"
            )
        if (np.diff(graph_of) < 0).any():
            order = np.argsort(graph_of, kind="stable")
            values, adjacency = values[order], adjacency[order][:, order].sorted_indices()
        labels = arrays.as_labels(labels, count, len(class_names))
        return cls(
            name,
            values,
            np.r_[is_category, np.zeros(numbers.shape[1])].astype(bool),
            adjacency,
            np.bincount(graph_of.astype(int)),
            labels,
            tuple(class_names),
            None if public_split is None else arrays.as_split(public_split, labels),
        )

    @property
    def num_graphs(self) -> int:
        return len(self.sizes)

    @property
    def num_classes(self) -> int:
        return len(self.class_names)

    @property
    def published_name(self) -> str:
        return self.name if self.is_published else ""

    def as_nodes(self) -> Dataset:
        """A graph without edges, whose nodes have these graphs' labels."""
        return Dataset(
            self.name,
            self.sizes[:, None],
            scipy.sparse.csr_array((self.num_graphs,) * 2),
            self.labels,
            self.num_classes,
            self.public_split,
            self.class_names,
            notes=self.notes,
            is_published=self.is_published,
        )

    @functools.cached_property
    def members(self) -> scipy.sparse.csr_array:
        """`[G, N]`, one for each node of a graph. A product with it sums over each graph."""
        size, starts = len(self.values), np.r_[0, np.cumsum(self.sizes)]
        return scipy.sparse.csr_array((np.ones(size, np.float32), np.arange(size), starts))

    @functools.cached_property
    def checksum(self) -> str:
        """SHA-256 of the content."""
        parts = [self.sizes, self.labels, self.values, self.is_category, *self.adjacency.nonzero()]
        parts += [] if self.public_split is None else [self.public_split]
        return hashlib.sha256(b"".join(x.astype("<f8").tobytes() for x in parts)).hexdigest()
