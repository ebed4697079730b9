"""Labels that a user gives in place of a dataset's own."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from glnoise.data.dataset import Dataset
from glnoise.errors import UserError


def read_array(path: str | os.PathLike[str]) -> np.ndarray:
    """Reads a `.npy` file. Nothing in it is unpickled."""
    try:
        with Path(path).open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path} as an array saved by numpy.save: {error}.") from error


def check_labels(labels: ArrayLike, dataset: Dataset) -> np.ndarray:
    """Given labels as `int32[runs, N]`."""
    given, nodes, classes = np.asarray(labels), dataset.num_nodes, dataset.num_classes
    if given.ndim not in (1, 2) or given.shape[-1] != nodes:
        raise UserError(
            f"Given labels for {dataset.name} need the shape ({nodes},) or (runs, {nodes}),"
            f" not {given.shape}."
        )
    if given.dtype.kind not in "biuf" or not np.isin(given, np.arange(-1, classes)).all():
        raise UserError(f"Given labels must be whole numbers from 0 to {classes - 1}, or -1.")
    return np.atleast_2d(given).astype("<i4")
