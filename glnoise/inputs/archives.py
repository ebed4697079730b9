"""NumPy's files. Nothing in them is ever unpickled."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from glnoise.data import Dataset
from glnoise.data.readers import gnn_benchmark, heterophilous
from glnoise.errors import UserError
from glnoise.inputs.assembly import from_matrices
from glnoise.inputs.tables import check_room


def read_graph(path: Path) -> Dataset:
    """An `.npz` in the layout of gnn-benchmark, or in that of the heterophilous graphs."""
    _check_size(path)
    with np.load(path, allow_pickle=False) as file:
        if "node_labels" in file and "edges" in file:
            split = heterophilous.first_split(file) if "train_masks" in file else None
            parts = file["edges"], file["node_labels"], file.get("node_features")
            return from_matrices(*parts, public_split=split, name=path.stem)
        if "adj_data" in file and "labels" in file:
            is_sparse = "attr_data" in file
            return from_matrices(
                gnn_benchmark.csr(file, "adj"),
                file["labels"],
                gnn_benchmark.csr(file, "attr") if is_sparse else file.get("attr_matrix"),
                ids=gnn_benchmark.names(file, "node_names"),
                class_names=gnn_benchmark.names(file, "class_names"),
                name=path.stem,
            )
        raise UserError(
            f"{path.name} holds {', '.join(file) or 'nothing'}. A graph needs edges and"
            " node_labels, or else labels and adj_data, adj_indices, adj_indptr and adj_shape."
        )


def read_matrix(path: Path) -> Any:
    """What `numpy.save` or `scipy.sparse.save_npz` wrote."""
    if path.suffix.lower() == ".npy":
        return np.load(path, allow_pickle=False)
    _check_size(path)
    matrix = scipy.sparse.load_npz(path)
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # SciPy's kernels trust the indices.
    return matrix


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_room(path.name, 3 * sum(member.file_size for member in archive.infolist()))
