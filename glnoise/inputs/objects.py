"""Graphs of other libraries, known by their attributes, so that neither has to be installed."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from glnoise.data import Dataset
from glnoise.errors import UserError
from glnoise.inputs.assembly import from_matrices
from glnoise.inputs.frames import from_tables

_NODE = "node (its key)"


def from_networkx(graph: Any, *, label_column: str | None = None, name: str = "graph") -> Dataset:
    """Any NetworkX graph. Its nodes' attributes are read as the columns of `from_tables` are."""

    def typed(node: object) -> Any:
        return str(node) if isinstance(node, tuple) else node

    rows = [{**own, _NODE: typed(node)} for node, own in graph.nodes(data=True)]
    ends = [(typed(u), typed(v), w) for u, v, w in graph.edges(data="weight")]
    nodes, edges = pd.DataFrame(rows), pd.DataFrame(ends, columns=["source", "target", "weight"])
    return from_tables(nodes, edges, id_column=_NODE, label_column=label_column, name=name)


def from_geometric(data: Any, *, name: str = "graph") -> Dataset:
    """A PyTorch Geometric `Data` with `edge_index`, `y` and perhaps `x`. Its masks are not read."""
    edges, y, x, weights = (
        _array(getattr(data, field, None)) for field in ("edge_index", "y", "x", "edge_weight")
    )
    if edges is None or y is None or y.size != len(y):
        raise UserError("The data needs `edge_index`, and in `y` one class for each node.")
    edges = edges if weights is None else edges[:, weights.ravel() != 0]
    return from_matrices(edges, y.ravel(), x, name=name)


def _array(tensor: Any) -> Any:
    if tensor is None:
        return None
    tensor = tensor.detach().cpu()
    if tensor.is_sparse or tensor.is_sparse_csr:
        entries = tensor.to_sparse_coo().coalesce()
        parts = np.asarray(entries.values()), tuple(np.asarray(entries.indices()))
        return scipy.sparse.coo_array(parts, tuple(tensor.shape))
    return tensor.numpy()
