"""What a model remembers of the graph that it was fitted to, so as to read another alike."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glnoise.data import Collection, Dataset
from glnoise.errors import UserError
from glnoise.graph.records import EdgeRecords
from glnoise.inputs.columns import find, listing
from glnoise.inputs.encoders import Encoder
from glnoise.inputs.features import Schema, Source

_SAMPLED_EDGES = 1000


class Origin(NamedTuple):
    """All of it can be written as JSON.

    Attributes:
      schema: How the features are made.
      width: How many there then are.
      ids: Those of the nodes.
      edges: A sample of the edges as `[2, E]` node numbers, if the ids only count the rows.
      edge_columns: The names of the edges' numbers.
      is_directed: Whether the edges had a direction.
      is_collection: Whether it was a collection of graphs, of which only the `width` is kept.
    """

    schema: Schema
    width: int
    ids: Sequence[str]
    edges: Sequence[Sequence[int]] | None
    edge_columns: Sequence[str]
    is_directed: bool
    is_collection: bool = False

    @classmethod
    def of(cls, dataset: Dataset | Collection) -> "Origin":
        if isinstance(dataset, Collection):
            return cls(Schema(), dataset.values.shape[1], (), None, (), False, True)
        ids, width = dataset.node_names.tolist(), dataset.features.shape[1]
        schema = dataset.schema if isinstance(dataset.schema, Schema) else Schema(width=width)
        edges, records = None, dataset.records
        if any(set(ids) == set(map(str, range(first, len(ids) + first))) for first in (0, 1)):
            pairs = np.array(dataset.adjacency.tocoo().coords)
            edges = pairs[:, :: pairs.shape[1] // _SAMPLED_EDGES + 1].tolist()
        names, is_directed = (records.names, records.is_directed) if records else ((), False)
        return cls(schema, width, ids, edges, names, is_directed)

    def as_json(self) -> dict[str, Any]:
        encoders = [encoder._asdict() for encoder in self.schema.encoders]
        return self._asdict() | {"schema": self.schema._asdict() | {"encoders": encoders}}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Origin":
        encoders = [Encoder(**own) for own in stored["schema"]["encoders"]]
        return cls(**stored)._replace(schema=Schema(**stored["schema"])._replace(encoders=encoders))

    def aligned(self, dataset: Dataset) -> Dataset:
        """With the features and the edges' numbers that the model knows, and no others."""
        features, source = dataset.features, dataset.source
        if dataset.schema is self.schema:
            pass
        elif isinstance(source, Source) and (self.schema.encoders or self.schema.ids):
            features = source.encode(self.schema)
        elif self.schema.encoders:
            columns = listing(encoder.column for encoder in self.schema.encoders)
            raise UserError(f"The model reads the columns {columns}, but the graph has no table.")
        elif isinstance(source, Source) and source.matrix is not None:
            features = source.matrix
        if features.shape[1] != self.width:
            raise UserError(f"The model reads {self.width} features, not {features.shape[1]}.")
        return dataclasses.replace(dataset, features=features, records=self._records(dataset))

    def known(self, dataset: Dataset) -> np.ndarray:
        """Each node's number in the graph that was fitted to, or -1."""
        known = pd.Index(self.ids, dtype=object).get_indexer(dataset.node_names)
        if self.edges is not None:
            # Any graph has a node 7. It is the same one only if the edges have stayed too.
            now = np.full(len(self.ids), -1)
            now[known[known >= 0]] = np.flatnonzero(known >= 0)
            ends = now[np.array(self.edges, int)]
            ends = ends[:, (ends >= 0).all(axis=0)]
            if ends.size and dataset.adjacency[ends[0], ends[1]].mean() < 0.5:
                known[:] = -1
        if self.schema.ids and (known < 0).all():
            raise UserError("The model knows only its own nodes, and none of them is here.")
        return known

    def _records(self, dataset: Dataset) -> EdgeRecords | None:
        columns, records = tuple(self.edge_columns), dataset.records
        if not (columns or self.is_directed):
            return None
        if not dataset.num_edges:
            none, values = np.zeros(0, np.int32), np.zeros((0, len(columns)), np.float32)
            return EdgeRecords(none, none, values, columns, self.is_directed)
        names = records.names if records else ()
        found = [find(names, [name]) for name in columns]
        if missing := [name for name, x in zip(columns, found, strict=True) if x is None]:
            raise UserError(f"The edges lack {listing(missing)}, which the model reads.")
        if records is None or records.is_directed < self.is_directed:
            raise UserError("The model reads the edges' direction. Read the graph as `directed`.")
        values = records.values[:, [names.index(name) for name in found]]
        return records.replace(values=values, names=columns, is_directed=self.is_directed)
