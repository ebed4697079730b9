"""Graphs of other libraries, known by their attributes."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from glnoise.data import Dataset
from glnoise.errors import UserError
from glnoise.inputs.assembly import from_matrices
from glnoise.inputs.features import Schema
from glnoise.inputs.frames import from_tables

_NODE = "node (its key)"


def from_networkx(graph: Any, *, name: str = "graph", **options: Any) -> Dataset:
    """Any NetworkX graph. Its attributes are read as the columns of `from_tables` are."""

    def typed(node: object) -> object:
        return str(node) if isinstance(node, tuple) else node

    nodes = pd.DataFrame([{**own, _NODE: typed(node)} for node, own in graph.nodes(data=True)])
    rows = [{**own, "source": typed(u), "target": typed(v)} for u, v, own in graph.edges(data=True)]
    edges = pd.DataFrame(rows, columns=None if rows else ["source", "target"])
    options |= {"id_column": _NODE, "directed": graph.is_directed()}
    return from_tables(nodes, edges, name=name, **options)


def from_geometric(data: object, *, name: str = "graph", like: Schema | None = None) -> Dataset:
    """A PyTorch Geometric `Data`: its edges, `y`, and any `x`, weights, `edge_attr` and masks."""

    def field(name: str) -> Any:
        return as_array(getattr(data, name, None))

    edges, y, x = field("edge_index"), field("y"), field("x")
    values = {} if (weights := field("edge_weight")) is None else {"weight": weights.ravel()}
    if (attributes := field("edge_attr")) is not None:
        columns = attributes.reshape(len(attributes), -1).T
        values |= {f"edge_attr {number}": column for number, column in enumerate(columns)}
    if edges is None and (transposed := field("adj_t")) is not None:
        edges, values = scipy.sparse.coo_array(transposed).T, {}
    if edges is None or (y is None and like is None):
        raise UserError("The data needs `edge_index` or `adj_t`, and in `y` each node's class.")
    # Where there are several splits, the first is taken.
    masks = [field(f"{name}_mask") for name in ("train", "val", "test")]
    split = None
    if y is not None and any(mask is not None for mask in masks):
        unset = np.zeros(len(y), bool)
        split = np.array([unset if m is None else m.reshape(len(m), -1)[:, 0] for m in masks])
    labels = np.full(getattr(data, "num_nodes", 0), -1) if y is None else y
    return from_matrices(
        edges, labels, x, edge_values=values, public_split=split, like=like, name=name
    )


def as_array(tensor: Any) -> Any:
    if hasattr(tensor, "to_scipy"):  # torch_sparse's
        return tensor.to_scipy()
    if not hasattr(tensor, "detach"):
        return tensor if tensor is None or scipy.sparse.issparse(tensor) else np.asarray(tensor)
    tensor = tensor.detach().cpu()
    # NumPy has no bfloat16.
    tensor = tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor
    if "sparse" in str(tensor.layout):
        entries = tensor.to_sparse_coo().coalesce()
        parts = np.asarray(entries.values()), tuple(np.asarray(entries.indices()))
        return scipy.sparse.coo_array(parts, tuple(tensor.shape))
    return tensor.numpy()
