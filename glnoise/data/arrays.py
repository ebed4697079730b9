"""Brings arrays to the types that a dataset stores, or says what is wrong with them."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from glnoise.errors import UserError

Matrix: TypeAlias = np.ndarray | scipy.sparse.csr_array
MatrixLike: TypeAlias = ArrayLike | scipy.sparse.sparray | scipy.sparse.spmatrix


def as_features(values: MatrixLike) -> Matrix:
    """Finite `float32[N, F]`. Dense stays dense, and any sparse format becomes CSR."""
    source = _numeric("Features", values)
    if source.ndim != 2 or 0 in source.shape:
        raise UserError(f"Features must have shape (nodes, columns), but have {source.shape}.")
    sparse = scipy.sparse.issparse(source)
    with np.errstate(over="ignore"):  # What overflows is reported below, with its place.
        features = _tidy_csr(source) if sparse else source.astype(np.float32, copy=False)
    finite = np.isfinite(features.data if sparse else features)
    if not finite.all():
        first = int(finite.argmin())
        if sparse:
            node, column = (axis[first] for axis in features.tocoo().coords)
        else:
            node, column = divmod(first, features.shape[1])
        raise UserError(
            f"Features must be finite in float32, but node {node} has {features[node, column]} "
            f"in column {column}. Fill in or drop such values."
        )
    return features


def as_labels(values: ArrayLike, num_nodes: int, num_classes: int | None) -> np.ndarray:
    """`int32[N]` with two classes or more, below `num_classes` or else numbered without gaps."""
    labels = _whole("Labels", values)
    if labels.shape != (num_nodes,):
        raise UserError(
            f"The features describe {num_nodes} nodes, so labels must have shape ({num_nodes},), "
            f"but have {labels.shape}."
        )
    classes = np.unique(labels[labels != -1])
    if classes.size == 0 and num_classes == 0:
        return labels.astype(np.int32, copy=False)
    if classes.size == 0:
        raise UserError("No node has a label: all are -1, which means unknown.")
    if classes.size == 1:
        raise UserError(f"Every labelled node is in class {classes[0]}. Two classes are needed.")
    limit = num_nodes if num_classes is None else num_classes
    if (outside := np.flatnonzero((labels < -1) | (labels >= limit))).size:
        raise UserError(
            f"Node {outside[0]} has label {labels[outside[0]]}. Number the classes from 0, below "
            f"{limit}, and use -1 for unknown."
        )
    if num_classes is None and classes[-1] >= classes.size:
        raise UserError(
            f"No node has label {np.argmax(classes != np.arange(classes.size))}. Number the "
            "classes from 0 without gaps, or give num_classes if one is meant to be empty."
        )
    return labels.astype(np.int32, copy=False)


def as_adjacency(values: MatrixLike, num_nodes: int) -> scipy.sparse.csr_array:
    """`float32[N, N]` CSR, which must already be symmetric, binary and free of self-loops."""
    adjacency = _tidy_csr(_square(_numeric("The adjacency matrix", values), num_nodes))
    # A·v = Aᵀ·v for a random v shows symmetry without the cost of building the transpose.
    # Whole numbers keep both sums exact.
    probe = np.random.default_rng(0).integers(2**24, size=num_nodes).astype(np.float64)
    symmetric = np.array_equal(adjacency @ probe, adjacency.T @ probe)
    if not symmetric or (adjacency.data != 1).any() or adjacency.diagonal().any():
        raise UserError(
            "The adjacency matrix must be symmetric and binary, without self-loops. "
            "Dataset.from_arrays makes it so."
        )
    return adjacency


def as_split(values: ArrayLike, labels: np.ndarray) -> np.ndarray:
    """`bool[3, N]` masks, from which unlabelled nodes are left out."""
    masks = _numeric("The public split", values)
    if masks.shape != (3, len(labels)) or not np.isin(masks, (0, 1)).all():
        raise UserError(
            f"The public split must be boolean training, validation and test masks of shape "
            f"(3, {len(labels)}), but is {masks.dtype} of shape {masks.shape}."
        )
    if (shared := np.flatnonzero(masks.sum(axis=0) > 1)).size:
        raise UserError(f"Node {shared[0]} is in more than one mask of the public split.")
    return masks.astype(bool) & (labels >= 0)


def undirected(edges: MatrixLike, num_nodes: int) -> scipy.sparse.csr_array:
    """Both directions of every edge, once each and without self-loops, as a boolean matrix."""
    pairs = as_pairs(edges, num_nodes)
    senders, receivers = pairs[:, pairs[0] != pairs[1]].astype(np.int32, copy=False)
    directed = scipy.sparse.csr_array(
        (np.ones(len(senders), bool), (senders, receivers)), shape=(num_nodes, num_nodes)
    )
    return directed + directed.T


def as_pairs(edges: MatrixLike, num_nodes: int) -> np.ndarray:
    """`int[2, E]`, every edge as it was given."""
    source = _numeric("Edges", edges)
    if scipy.sparse.issparse(source):
        return np.stack(_square(source, num_nodes).nonzero())
    return _node_pairs(source, num_nodes)


def _node_pairs(edges: np.ndarray, num_nodes: int) -> np.ndarray:
    if edges.size and (edges.ndim != 2 or 2 not in edges.shape):
        raise UserError(
            "Edges must be node pairs of shape (2, E) or (E, 2), or a SciPy sparse matrix, "
            f"but have shape {edges.shape}."
        )
    pairs = _whole("Edges", edges if edges.shape[:1] == (2,) else edges.T).reshape(2, -1)
    if (unknown := np.flatnonzero(((pairs < 0) | (pairs >= num_nodes)).any(axis=0))).size:
        sender, receiver = pairs[:, unknown[0]]
        raise UserError(
            f"Edge {unknown[0]} joins nodes {sender} and {receiver}, but the features describe "
            f"only nodes 0 to {num_nodes - 1}."
        )
    return pairs


def _square(matrix: Matrix, num_nodes: int) -> Matrix:
    if matrix.shape != (num_nodes, num_nodes):
        raise UserError(
            f"The features describe {num_nodes} nodes, but the adjacency matrix has shape "
            f"{matrix.shape}."
        )
    return matrix


def _tidy_csr(matrix: Matrix) -> scipy.sparse.csr_array:
    """Float32 with sorted int32 indices and no stored zeros, copied only where it must be."""
    csr = scipy.sparse.csr_array(matrix, dtype=np.float32)
    if not (csr.has_canonical_format and csr.data.all()):
        csr = csr.copy()
        csr.sum_duplicates()
        csr.eliminate_zeros()
    csr.indices, csr.indptr = scipy.sparse.safely_cast_index_arrays(csr, np.int32)
    return csr


def _numeric(what: str, values: MatrixLike) -> Any:
    """A NumPy array of real numbers, or a SciPy sparse one in the format it came in."""
    try:
        array: Any = values if scipy.sparse.issparse(values) else np.asarray(values)
    except ValueError as error:
        raise UserError(f"{what} must have rows of equal length.") from error
    if not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise UserError(f"{what} must be given as numbers, not as {array.dtype.name}.")
    return array


def _whole(what: str, values: ArrayLike) -> np.ndarray:
    array = _numeric(what, values)
    if array.dtype.kind in "iu":
        return array
    if (broken := array[~np.isfinite(array) | (array != np.trunc(array))]).size:
        raise UserError(f"{what} must be integers, but one is {broken[0]}.")
    return array.astype(np.int64)
