"""A dataset from a table of nodes and a table of edges."""

import dataclasses
import re
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from glnoise.data import Dataset, arrays
from glnoise.errors import UserError
from glnoise.inputs import columns
from glnoise.inputs import features as encoding
from glnoise.inputs.assembly import classes, from_matrices
from glnoise.inputs.columns import ID, LABEL, LAST_IDS, folded
from glnoise.inputs.tables import Table

_FOOTER = re.compile(r"(grand )?totals?|sum|average|mean|```|(source|note|exported):? .*")


def from_tables(
    nodes: pd.DataFrame | Table,
    edges: pd.DataFrame | Table,
    features: pd.DataFrame | Table | arrays.MatrixLike | None = None,
    *,
    id_column: str | None = None,
    label_column: str | None = None,
    name: str = "graph",
) -> Dataset:
    """A dataset from DataFrames. Every column of `nodes` but the id and the label is a feature.

    >>> nodes = pd.DataFrame({"id": ["007", "a", "b"], "label": ["NA", "EU", None]})
    >>> from_tables(nodes, pd.DataFrame({"from": ["007"], "to": ["b"]})).class_names
    ('EU', 'NA')

    Args:
      nodes: A row for each node. Without an id column, its index holds the ids.
      edges: A row for each edge, with the ids of its two ends.
      features: More features: a table with an id column, or a matrix in the order of `nodes`.
      id_column: The column of ids, where its name is not obvious.
      label_column: The same for the labels. An empty one means unlabelled.
      name: What the results call it.
    """
    table, id_name = _keyed("The node table", nodes, id_column, [label_column or "", *LABEL.names])
    label_name = columns.column_for(table, LABEL, label_column, taken=[id_name])
    ids, texts = _ids(table, id_name), table.text(label_name)
    labels, class_names = classes(texts, f"{table.name}, column {label_name!r}")
    pairs, edge_notes = _edges(_table("The edge table", edges), table, id_name, ids)
    if _FOOTER.fullmatch(folded(ids[-1])) and not (pairs == len(ids) - 1).any():
        raise table.error(texts.index[-1], f"{ids[-1]!r} looks like totals or a footer. Delete it.")

    others = [column for column in table.cells.columns if column not in (id_name, label_name)]
    encoded = encoding.encode(table, others, labels)
    blocks = [matrix for _, matrix in encoded.values() if matrix is not None]
    notes = [_reading(table, f"ids from {id_name!r}, labels from {label_name!r}"), *edge_notes]
    notes += encoding.describe(table.name, encoded)
    if isinstance(features, pd.DataFrame | Table):
        more, more_notes = _joined(features, table, id_name, ids, labels)
        blocks, notes = blocks + more, notes + more_notes
    elif features is not None:
        blocks.append(scipy.sparse.csr_array(arrays.as_features(features)))
        if blocks[-1].shape[0] != len(ids):
            raise UserError(f"There are {len(ids)} nodes, but {blocks[-1].shape[0]} feature rows.")
        notes.append(f"Features from a matrix, in the order of the nodes: {blocks[-1].shape[1]:,}.")
    matrix = scipy.sparse.hstack(blocks, "csr") if blocks else None
    dataset = from_matrices(pairs, labels, matrix, ids=ids, class_names=class_names, name=name)
    return dataclasses.replace(dataset, notes=(*dataset.notes, *notes))


def _table(name: str, source: pd.DataFrame | Table) -> Table:
    return source if isinstance(source, Table) else Table.of(name, pd.DataFrame(source))


def _reading(table: Table, what: str) -> str:
    return f"{table.name}: {'; '.join([f'{len(table.cells):,} rows', what, *table.remarks])}."


def _keyed(name: str, source: Any, chosen: str | None, hints: list[str]) -> tuple[Table, str]:
    """The table under its header, and its column of ids."""
    names = [*ID.names, *LAST_IDS] if chosen is None else [chosen]
    if isinstance(source, pd.DataFrame) and source.index.nlevels == 1:
        if source.index.name is not None:
            names.insert(len(ID.names), str(source.index.name))
        elif columns.find(map(str, source.columns), [*ID.names, "index"]) is None and not chosen:
            source = source.rename_axis("index")
    table = columns.with_header(_table(name, source), names, hints)
    if table.cells.empty:
        raise UserError(f"{table.name} has no rows below its header.")
    if chosen is None and columns.find(table.cells.columns, names[: -len(LAST_IDS)]) is None:
        found = [x for x in table.cells if columns.is_id_name(x) and table.text(x).is_unique]
        names = names if not found else found if len(found) == 1 else []
    return table, columns.column_for(table, ID._replace(names=names), chosen)


def _ids(table: Table, column: str) -> pd.Index:
    ids = table.text(column)
    if (is_empty := ids == "").any():
        raise table.error(is_empty.idxmax(), f"the id in column {column!r} is empty.")
    if (is_repeat := ids.duplicated()).any():
        repeat = ids[row := is_repeat.idxmax()]
        raise table.error(row, f"the id {repeat!r} is also in row {(ids == repeat).idxmax()}.")
    return pd.Index(ids, dtype=object)


def _numbers(table: Table, wanted: list[Any], nodes: Table, id_name: str, ids: pd.Index) -> Any:
    """`[columns, rows]`: the nodes that these columns name, exactly or in another spelling."""
    texts = np.array([table.text(column) for column in wanted], object).reshape(len(wanted), -1)
    found = ids.get_indexer(texts.ravel()).reshape(texts.shape)
    if (found < 0).any():
        loose = pd.Series(range(len(ids)), [_plain(name) for name in ids])
        unique = loose[~loose.index.duplicated(keep=False)].to_dict()
        found[found < 0] = [unique.get(_plain(text), -1) for text in texts[found < 0]]
    if not (found < 0).any():
        return found
    place, end = np.argwhere(found.T < 0)[0]
    named = set(texts.ravel())
    better = [column for column in nodes.cells.columns if named <= set(nodes.text(column))]
    hint = f" Its column {better[0]!r} has them all: try it as `id_column`." if better else ""
    problem = f"the node {texts[end, place]!r} is not in column {id_name!r} of {nodes.name}.{hint}"
    raise table.error(table.cells.index[place], problem)


def _plain(text: str) -> str:
    """Without letter case, the apostrophe that marks text, or the decimals of a whole number."""
    if re.fullmatch(r"[0-9]{1,15}\.[0-9]+(e\+[0-9][0-9])?", text) and float(text).is_integer():
        return str(int(float(text)))
    return folded(text).removeprefix("'")


def _edges(table: Table, nodes: Table, id_name: str, ids: pd.Index) -> tuple[np.ndarray, list[str]]:
    table, ends, weight = columns.edge_columns(table, ids)
    pairs = _numbers(table, ends, nodes, id_name, ids)
    where = columns.listing(ends) if table.has_header else "the first two columns"
    notes = [_reading(table, f"ends from {where}")]
    if weight is not None:
        is_zero = table.text(weight).str.fullmatch(r"[-+]?0+([.,]0*)?([eE].*)?").to_numpy(bool)
        if is_zero.any():
            notes.append(f"Edges of weight zero dropped: {is_zero.sum():,}.")
        if negative := (table.text(weight).str.startswith("-") & ~is_zero).sum():
            notes.append(f"Edges of negative weight, which count as any other: {negative:,}.")
        pairs = pairs[:, ~is_zero]
    unused = [column for column in table.cells.columns if column not in ends]
    if unused := [c if table.has_header else c + 1 for c in unused if table.text(c).any()]:
        notes.append(f"Edges count alike, so these columns are dropped: {columns.listing(unused)}.")
    return pairs, notes


def _joined(
    source: Any, nodes: Table, id_name: str, ids: pd.Index, labels: np.ndarray
) -> tuple[list[Any], list[str]]:
    """The features of another table, in the order of the nodes."""
    name = "The feature table"
    header = columns.with_header(_table(name, source), [id_name, *ID.names]).cells.columns
    table, own_id = _keyed(name, source, columns.find(header, [id_name]), [])
    _ids(table, own_id)
    [numbers] = _numbers(table, [own_id], nodes, id_name, ids)
    encoded = encoding.encode(table, list(table.cells.columns.drop(own_id)), labels[numbers])
    rows = np.arange(len(numbers))
    order = scipy.sparse.csr_array((np.ones(len(rows)), (numbers, rows)), (len(ids), len(rows)))
    blocks = [matrix for _, matrix in encoded.values() if matrix is not None]
    notes = [_reading(table, f"ids from {own_id!r}"), *encoding.describe(table.name, encoded)]
    if lacking := len(ids) - len(rows):
        notes.append(f"Nodes that {table.name} lacks, and that get zeros: {lacking:,}.")
    return [order @ scipy.sparse.hstack(blocks)] if blocks else [], notes
