"""Whole graphs and matrices in NumPy's, SciPy's, NetworkX's and OGB's files. None is unpickled."""

import io
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from glnoise.data import Dataset
from glnoise.data.readers import gnn_benchmark, heterophilous
from glnoise.errors import UserError
from glnoise.inputs.assembly import from_matrices
from glnoise.inputs.formats import split_name, unpacked
from glnoise.inputs.objects import from_networkx
from glnoise.inputs.tables import check_room


def read_graph(path: Path, **options: Any) -> Dataset:
    """An `.npz` in the layout of gnn-benchmark, or in that of the heterophilous graphs."""
    _check_size(path)
    with np.load(path, allow_pickle=False) as file:
        if "edges" in file and ("node_labels" in file or not options["needs_labels"]):
            split = heterophilous.first_split(file) if "train_masks" in file else None
            parts = file["edges"], file.get("node_labels"), file.get("node_features")
            return from_matrices(*parts, public_split=split, name=path.stem, **options)
        if "adj_data" in file and ("labels" in file or not options["needs_labels"]):
            is_sparse = "attr_data" in file
            return from_matrices(
                gnn_benchmark.csr(file, "adj"),
                file.get("labels"),
                gnn_benchmark.csr(file, "attr") if is_sparse else file.get("attr_matrix"),
                ids=gnn_benchmark.names(file, "node_names"),
                class_names=gnn_benchmark.names(file, "class_names"),
                name=path.stem,
                **options,
            )
        raise UserError(
            f"{path.name} holds {', '.join(file) or 'nothing'}. A graph needs edges and"
            " node_labels, or else labels and adj_data, adj_indices, adj_indptr and adj_shape."
        )


def read_matrix(path: Path) -> Any:
    """What `numpy.save` or `scipy.sparse.save_npz` wrote, or a Matrix Market file."""
    if split_name(path)[1] == ".mtx":
        content = unpacked(path)
        check_room(path.name, 48 * scipy.io.mminfo(io.BytesIO(content))[2])
        return scipy.io.mmread(io.BytesIO(content))
    if path.suffix.lower() == ".npy":
        check_room(path.name, _peak(np.load(path, mmap_mode="r", allow_pickle=False).size, 8))
        return np.load(path, allow_pickle=False)
    _check_size(path)
    matrix = scipy.sparse.load_npz(path)
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # SciPy's kernels trust the indices.
    return matrix


def read_networkx(path: Path, **options: Any) -> Dataset:
    """GraphML, GEXF or GML."""
    import networkx as nx

    stem, suffix = split_name(path)
    content = io.BytesIO(unpacked(path))
    try:
        if suffix == ".gml":
            graph = nx.read_gml(content, label=None)
        else:
            graph = nx.read_gexf(content) if suffix == ".gexf" else nx.read_graphml(content)
    except (nx.NetworkXError, SyntaxError, RecursionError) as error:
        raise UserError(f"Cannot read {path}: {error}") from error
    for _, attributes in graph.nodes(data=True):
        attributes.pop("viz", None)  # How Gephi draws it.
    return from_networkx(graph, name=stem, **options)


def read_ogb(folder: Path, name: str, **options: Any) -> Dataset:
    """The raw files of one of the Open Graph Benchmark's graphs."""

    def matrix(stem: str) -> Any:
        if (file := next(folder.glob(f"{stem}.csv*"), None)) is None:
            return None
        content = io.BytesIO(unpacked(file))
        return pd.read_csv(content, header=None, skip_blank_lines=False).to_numpy()

    edges, labels, features, values = map(matrix, ("edge", "node-label", "node-feat", "edge-feat"))
    named = {} if values is None else {f"feature {n}": x for n, x in enumerate(values.T)}
    return from_matrices(edges.T, labels, features, edge_values=named, name=name, **options)


def _check_size(path: Path) -> None:
    needed = 0
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                is_first = np.lib.format.read_magic(file)[0] == 1
                header = getattr(np.lib.format, f"read_array_header_{1 if is_first else 2}_0")
                shape, _, dtype = header(file)
            needed += _peak(math.prod(shape), dtype.itemsize)
    check_room(path.name, needed)


def _peak(entries: int, itemsize: int) -> int:
    """An array as it is stored, in float32, and in the copies that check it and make it sparse."""
    return entries * (itemsize + 12)
