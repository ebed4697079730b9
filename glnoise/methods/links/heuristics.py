"""Yardsticks that learn nothing (Liben-Nowell and Kleinberg, 2007, doi:10.1002/asi.20591).

Each scores a pair by the dot product of its ends' rows, `(features, adjacency) -> [N, d]`.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse

from glnoise.data.arrays import Matrix, undirected
from glnoise.graph.pairs import Edges
from glnoise.graph.sparse import Features, Sparse
from glnoise.graph.tiles import Array
from glnoise.methods.base import Checkpoint, Params
from glnoise.methods.failure import Failure
from glnoise.methods.links.base import Fitted, Learner
from glnoise.methods.links.views import Views

Heuristic = Callable[[Matrix, scipy.sparse.csr_array], Matrix]
_ENTRIES_AT_ONCE = 2**24


def common_neighbours(features: Matrix, adjacency: scipy.sparse.csr_array) -> Matrix:
    """|Γ(i) ∩ Γ(j)|."""
    return adjacency


def adamic_adar(features: Matrix, adjacency: scipy.sparse.csr_array) -> Matrix:
    """The sum over the common neighbours k of 1 / log |Γ(k)|."""
    return scipy.sparse.csr_array(adjacency / np.sqrt(np.log(adjacency.sum(axis=0).clip(2))))


def feature_similarity(features: Matrix, adjacency: scipy.sparse.csr_array) -> Matrix:
    """The cosine of the two nodes' features."""
    unit = features / np.sqrt((features * features).sum(axis=1)).clip(1e-12)[:, None]
    return scipy.sparse.csr_array(unit) if scipy.sparse.issparse(unit) else unit


class HeuristicLearner(Learner):
    def __init__(self, heuristic: Heuristic) -> None:
        self._heuristic = heuristic

    def inputs(self, key: Array, features: Features, edges: Edges) -> Matrix:
        matrix = features.to_scipy() if isinstance(features, Sparse) else np.asarray(features)
        return self._heuristic(
            matrix, undirected(edges.messages.T, matrix.shape[0]).astype(np.float32)
        )

    def fit(self, key: Array, inputs: Matrix, edges: Edges, validation: np.ndarray) -> Fitted:
        zero: Array = np.int32(0)
        sound = Failure.first_of({}, zero)
        return Fitted(inputs, edges, Checkpoint(None, zero, zero + np.nan, zero, sound))

    def logits(self, key: Array, fitted: Fitted, pairs: np.ndarray, views: Views) -> np.ndarray:
        rows, listed = fitted.inputs, pairs.reshape(-1, 2)
        widest = np.diff(rows.indptr).max() if scipy.sparse.issparse(rows) else rows.shape[1]
        parts = np.array_split(listed, len(listed) * int(widest) // _ENTRIES_AT_ONCE + 1)
        scores = [(rows[part[:, 0]] * rows[part[:, 1]]).sum(axis=1) for part in parts]
        return np.concatenate(scores, dtype=np.float32).reshape(1, *pairs.shape[:-1])

    def parameter_shapes(self, num_nodes: int, num_features: int) -> Params:
        return ()

    def working_bytes(self, num_nodes: int, capacity: int) -> int:
        return 64 * capacity + 24 * _ENTRIES_AT_ONCE
