"""Chooses which columns describe the nodes, and makes the feature matrix from them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from glnoise.data.arrays import Matrix
from glnoise.errors import UserError
from glnoise.inputs import encoders, leaks
from glnoise.inputs.cells import Cells
from glnoise.inputs.columns import ID, LAST_IDS, find, is_id_name, key, listing
from glnoise.inputs.encoders import Encoder
from glnoise.inputs.tables import Table


class Schema(NamedTuple):
    """What a graph's features were made from, so that another graph's can be made alike.

    Attributes:
      encoders: One for each column that was used.
      width: That of the matrix of further features, or zero.
      ids: If there was nothing else, the nodes that each got a column of their own.
    """

    encoders: Sequence[Encoder] = ()
    width: int = 0
    ids: Sequence[str] = ()


class Part(NamedTuple):
    """The columns of a table that may be features, and the node that each row describes."""

    table: Table
    columns: list[str]
    nodes: np.ndarray


class Source(NamedTuple):
    """All that describes a graph's nodes."""

    ids: np.ndarray
    parts: Sequence[Part] = ()
    matrix: Matrix | None = None

    def fit(
        self, labels: np.ndarray, class_names: Sequence[str], ignored: Collection[str | None] = ()
    ) -> tuple[Schema, Matrix, list[str]]:
        """The schema, the features, and notes on what was used and what left out."""
        fitted: list[Encoder] = []
        blocks, notes = [], []
        for table, columns, nodes in self.parts:
            groups: dict[str, list[str]] = {}
            for column in columns:
                cells = Cells(table, column)
                found: Encoder | str | None = "asked" if column in ignored else None
                found = found or _why_not(column, cells, labels[nodes], class_names)
                found = found or encoders.fit(column, cells)
                if isinstance(found, str):
                    groups.setdefault(f"Left out of {table.name}, as {found}", []).append(column)
                    continue
                if any(encoder.column == column for encoder in fitted):
                    raise UserError(f"Two tables have a column {column!r}. Rename one of them.")
                fitted.append(found)
                blocks.append(self._by_node(found(cells), nodes))
                groups.setdefault(f"Features from {table.name}, as {found.words}", []).append(
                    column
                )
            notes += [f"{what}: {listing(names)}." for what, names in sorted(groups.items())]
        schema = Schema(fitted, 0 if self.matrix is None else self.matrix.shape[1])
        if not blocks and self.matrix is None:
            schema = Schema(ids=self.ids.tolist())
            notes.append("There are no features, so each node gets a column of its own.")
        return schema, self._stacked(blocks, schema), notes

    def encode(self, schema: Schema) -> Matrix:
        """The features as this schema makes them. The columns' order does not matter."""
        blocks, missing = [], []
        for encoder in schema.encoders:
            found = ((part, find(part.columns, [encoder.column])) for part in self.parts)
            part, column = next(((part, x) for part, x in found if x is not None), (None, None))
            if part is None:
                missing.append(encoder.column)
            else:
                blocks.append(self._by_node(encoder(Cells(part.table, column)), part.nodes))
        if missing:
            raise UserError(
                f"The nodes lack the columns {listing(missing)}, which the model reads."
            )
        width = 0 if self.matrix is None else self.matrix.shape[1]
        if schema.width and width != schema.width:
            raise UserError(f"The model reads a matrix of {schema.width} features, not {width}.")
        return self._stacked(blocks, schema)

    def leaking(self, schema: Schema, labels: np.ndarray, names: Sequence[str]) -> list[str]:
        """The columns in use that `fit` would have left out, had it known these labels."""
        used = {encoder.column for encoder in schema.encoders}
        return [
            column
            for table, columns, nodes in self.parts
            for column in columns
            if column in used and _why_not(column, Cells(table, column), labels[nodes], names)
        ]

    def without(self, schema: Schema, columns: Collection[str]) -> Schema:
        kept = [encoder for encoder in schema.encoders if encoder.column not in columns]
        return Schema(kept, schema.width, () if kept or schema.width else self.ids.tolist())

    def _by_node(self, rows: scipy.sparse.csc_array, nodes: np.ndarray) -> scipy.sparse.csc_array:
        if np.array_equal(nodes, np.arange(len(self.ids))):
            return rows
        places, shape = (nodes, np.arange(len(nodes))), (len(self.ids), len(nodes))
        return scipy.sparse.csc_array((np.ones(len(nodes), np.float32), places), shape) @ rows

    def _stacked(self, blocks: list, schema: Schema) -> Matrix:
        if schema.ids:
            columns = pd.Index(schema.ids, dtype=object).get_indexer(self.ids)
            places = np.flatnonzero(columns >= 0), columns[columns >= 0]
            shape = len(self.ids), len(schema.ids)
            return scipy.sparse.csr_array((np.ones(len(places[0]), np.float32), places), shape)
        if schema.width and not blocks:
            assert self.matrix is not None
            return self.matrix
        blocks = [*blocks, scipy.sparse.csc_array(self.matrix)] if schema.width else blocks
        return scipy.sparse.hstack(blocks, "csc").tocsr()


def _why_not(column: str, cells: Cells, labels: np.ndarray, names: Sequence[str]) -> str | None:
    if len(cells.values) < 2:
        return "constant"
    is_named_id = key(column) in (*ID.names, *LAST_IDS) or is_id_name(column)
    if len(cells.values) == len(cells.codes) and is_named_id:
        return "another id"
    if not (labels >= 0).any():
        return None
    if leaks.gives_away(cells.codes, labels):
        return "a copy of the label, or nearly"
    return "another source of labels" if leaks.is_a_source(column, cells, labels, names) else None
