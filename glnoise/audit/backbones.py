"""Reads the user's own out-of-fold probabilities."""

import os
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glnoise.data import Dataset
from glnoise.data.given import read_array
from glnoise.errors import UserError
from glnoise.inputs import columns
from glnoise.inputs.cells import Cells
from glnoise.inputs.node_tables import NodeTable, TableLike
from glnoise.inputs.sources import is_array


def read_probabilities(
    name: str, source: TableLike | ArrayLike, dataset: Dataset, **reading: Any
) -> np.ndarray:
    """`[N, C]`, from such an array, or a table with a column for each class. Gaps are uniform."""
    shape = dataset.num_nodes, dataset.num_classes
    if isinstance(source, str | os.PathLike) and is_array(source):
        source = read_array(source)
    if isinstance(source, pd.DataFrame | str | os.PathLike):
        found = NodeTable(source, dataset, f"The backbone {name}", ["confidence"], **reading)
        p, nodes = np.full(shape, np.nan), found.nodes(once=True)
        for own, label in zip(p.T, dataset.names, strict=True):
            if (column := columns.find(found.columns, [f"p_{label}", label])) is None:
                raise UserError(f"{found.table.name} has no column {f'p_{label}'!r}.")
            own[nodes] = Cells(found.table, column).numbers(needed=True)
        source = p
    if np.shape(source) != shape:
        raise UserError(f"The backbone {name} needs the shape {shape}, not {np.shape(source)}.")
    return as_probabilities(np.asarray(source), name)


def as_probabilities(p: np.ndarray, name: str) -> np.ndarray:
    """With a uniform row for one of NaN."""
    if p.dtype.kind not in "biuf":
        raise UserError(f"The rows of {name} must hold numbers, not {p.dtype}.")
    p = np.where(np.isnan(p).all(axis=1)[:, None], 1 / p.shape[1], p.astype(float))
    if not ((p >= 0).all() and np.allclose(p.sum(axis=1), 1, atol=0.02 + 0.001 * p.shape[1])):
        raise UserError(f"Each row of {name} must hold probabilities, which sum to one.")
    return p
