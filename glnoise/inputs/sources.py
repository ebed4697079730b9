"""Labels from one or several sources, which take the place of a dataset's own."""

import dataclasses
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glnoise.data import Dataset
from glnoise.data.given import check_labels, read_array
from glnoise.data.real_labels import GPT35, gpt35
from glnoise.errors import UserError
from glnoise.inputs import columns
from glnoise.inputs.labels import classes
from glnoise.inputs.node_tables import NodeTable, TableLike


class Sources(NamedTuple):
    """Each source's name, and its labels as `int32[K, N]`, -1 where it abstains."""

    names: tuple[str, ...]
    labels: np.ndarray
    class_names: tuple[str, ...]


def read_sources(
    labels: "Sources | TableLike | ArrayLike",
    dataset: Dataset,
    *,
    unlabelled: Collection[str] | None = None,
    **reading: Any,
) -> Sources:
    """Reads labels for a dataset's nodes.

    Args:
      labels: A table, as a DataFrame or a file, with the nodes' ids and a column for each source.
        Or `[N]` class numbers, -1 where unknown, as an array or a `.npy`. Or `gpt35`, on Cora.
      dataset: The graph. If it has no classes, a table supplies them.
      unlabelled: More texts that mean no label, beside an empty cell.
      **reading: Those of `read_table`, such as the `encoding`.
    """
    if isinstance(labels, Sources):
        return labels
    if isinstance(labels, str) and labels.lower() == GPT35:
        return Sources((GPT35,), gpt35(dataset)[None], dataset.names)
    if isinstance(labels, str | os.PathLike) and is_array(labels):
        labels = read_array(labels)
    if isinstance(labels, pd.DataFrame | str | os.PathLike):
        table = NodeTable(labels, dataset, "The labels", columns.LABEL.names, **reading)
        return _from_table(table, dataset, unlabelled)
    if len(rows := check_labels(labels, dataset)) != 1:
        raise UserError(
            f"Give one row of labels, not {len(rows)}, or a table with a column for each source."
        )
    return Sources(("label",), rows, dataset.names)


def is_array(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".npy"


def relabelled(dataset: Dataset, labels: np.ndarray, class_names: tuple[str, ...]) -> Dataset:
    """The dataset with these labels, and without any column that would give them away."""
    changes: dict[str, Any] = {"labels": labels, "public_split": None}
    if class_names != dataset.names:
        changes |= {"num_classes": len(class_names), "class_names": class_names}
    source: Any = dataset.source
    if source is not None and (leaking := source.leaking(dataset.schema, labels, class_names)):
        schema = source.without(dataset.schema, leaking)
        note = f"Left out, as labels too: {columns.listing(leaking)}."
        changes |= {"schema": schema, "features": source.encode(schema)}
        changes["notes"] = (*dataset.notes, note)
    return dataclasses.replace(dataset, **changes)


def _from_table(found: NodeTable, dataset: Dataset, unlabelled: Collection[str] | None) -> Sources:
    table, names = found.table, dataset.names
    if not found.columns:
        raise UserError(f"{table.name} needs a column of labels beside the nodes' ids.")
    if not names:
        texts = pd.concat([table.text(column) for column in found.columns])
        names = tuple(classes(texts, table.name, unlabelled)[1])
    labels, nodes = np.full((len(found.columns), dataset.num_nodes), -1, np.int32), found.nodes()
    for row, column in zip(labels, found.columns, strict=True):
        said = found.classes(column, names, numbered=True, unlabelled=unlabelled or ())
        if len(found.columns) > 1 and len(said) > 20 and said.min() == said.max() >= 0:
            raise UserError(
                f"In {table.name}, {column!r} is the same in every row. Is it a source?"
            )
        row[nodes[said >= 0]] = said[said >= 0]
        if (differs := (said >= 0) & (row[nodes] != said)).any():
            problem = "this node has another label further down. Give each source a column."
            raise table.error(table.cells.index[differs.argmax()], problem)
    if not (labels >= 0).any():
        raise UserError(f"{table.name} holds no label.")
    return Sources(tuple(found.columns), labels, names)
