"""The nodes as a table whose columns keep their meaning, for learners that pick single columns."""

import numpy as np
import scipy.sparse

from glnoise.data.arrays import Matrix
from glnoise.features.embeddings import neighbour_mean, normal_scores
from glnoise.features.fitted import Fit, afresh
from glnoise.features.flows import flows
from glnoise.graph.records import EdgeRecords

_MOST_COLUMNS = 64
# Wider features are words or an embedding, in which no single column says much.
_NARROW = 256


def table(
    features: Matrix, adjacency: Matrix, records: EdgeRecords | None, fit: Fit = afresh
) -> np.ndarray:
    """`[N, T]` normal scores: a node's columns and flows, and their means over its neighbours.

    Then come the means over its sources and over its targets or, without a direction, two hops
    around. T is zero for a graph of words or embeddings alone.
    """
    matrix = scipy.sparse.csc_array(features)
    size, chosen = matrix.shape[0], fit(lambda: _fullest_columns(matrix))
    if not len(chosen) and records is None:
        return np.zeros((size, 0), np.float32)
    links = [(adjacency != 0).sum(axis=1), *([] if records is None else [flows(records, size)])]
    own = normal_scores(np.column_stack([matrix[:, chosen].toarray(), *links]), fit)
    means = [neighbour_mean(adjacency, own)]
    if records is not None and records.is_directed:
        inward = records.matrix(size)
        means += [neighbour_mean(inward, own), neighbour_mean(inward.T, own)]
    else:
        means.append(neighbour_mean(adjacency, means[0]))
    # Rounded, so that the order of a sum does not part values that are equal.
    return np.hstack([own, normal_scores(np.hstack(means).round(4), fit)])


def _fullest_columns(matrix: scipy.sparse.csc_array) -> np.ndarray:
    counts, (size, width) = matrix.count_nonzero(axis=0), matrix.shape
    usable = np.flatnonzero(counts > (max(0.01 * size, 1) if width <= _NARROW else 0.9 * size))
    if len(usable) > _MOST_COLUMNS and width > _NARROW:
        return usable[:0]
    return np.sort(usable[np.argsort(-counts[usable], kind="stable")[:_MOST_COLUMNS]])
