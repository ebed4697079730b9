"""Short, dense embeddings of features, positions and degrees."""

import numpy as np
import scipy.sparse
import scipy.special
import scipy.stats

from glnoise.data.arrays import Matrix
from glnoise.graph.propagation import normalised_adjacency

# Rows narrower than this keep their length, which is then much of what they say.
_WIDE = 16
_FEWEST_WORDS = 32


def of_features(features: Matrix, width: int) -> np.ndarray:
    """The features' principal components: `[N, ≤ width]`, with no columns if they say nothing.

    Columns that are zero on a tenth of the nodes or more count as words, if there are 32 of them,
    and are weighted by their rarity. The others count by their rank, so units and outliers do not
    matter. A column that is non-zero on one node alone is left out.
    """
    matrix, size = scipy.sparse.csc_array(features), features.shape[0]
    counts = matrix.count_nonzero(axis=0)
    is_word = (counts > 1) & (counts <= 0.9 * size)
    is_word &= is_word.sum() >= _FEWEST_WORDS
    ranks = scipy.stats.rankdata(matrix[:, (counts > 1) & ~is_word].toarray(), axis=0)
    # A few measures should not outweigh all the words.
    parts = [scipy.special.ndtri((ranks - 0.5) / size) / np.sqrt(ranks.shape[1] + _WIDE)]
    if is_word.any():
        words = matrix[:, is_word].tocsr()
        rarity = np.log((1 + size) / (1 + counts[is_word])) + 1
        words.data = np.sign(words.data) * np.log1p(abs(words.data)) * rarity[words.indices]
        parts.append(_sketch(words, width))
    return principal(np.hstack(parts, dtype=np.float32), width)


def of_position(adjacency: Matrix, width: int) -> np.ndarray:
    """`[N, ≤ width]`, alike for nodes that share neighbours."""
    return unit_length(_sketch(normalised_adjacency(adjacency), width))


def of_degree(adjacency: Matrix) -> np.ndarray:
    """`[N, 2]`, from the logarithm of a node's degree, and its mean over the neighbours."""
    degrees = np.log1p(adjacency.sum(axis=1))[:, None]
    return standardised(np.hstack([degrees, neighbour_mean(adjacency, degrees)]))


def of_counts(features: Matrix, adjacency: Matrix) -> np.ndarray:
    """`[N, 4]`: how many features and neighbours a node has, and has around it, on equal scales."""
    counts = np.log1p(np.column_stack([(features != 0).sum(axis=1), adjacency.sum(axis=1)]))
    columns = np.hstack([counts, neighbour_mean(adjacency, counts)]).T
    return np.hstack([standardised(column[:, None]) for column in columns])


def neighbour_mean(adjacency: Matrix, x: np.ndarray) -> np.ndarray:
    return (adjacency @ x / np.maximum(adjacency.sum(axis=1), 1e-12)[:, None]).astype(np.float32)


def principal(x: np.ndarray, width: int) -> np.ndarray:
    """The leading principal components that vary at all, the largest first."""
    centred = x - x.mean(axis=0)
    squares, axes = _axes(centred)
    varies = squares > 1e-10 * np.square(x).sum()
    return centred @ axes[:, varies][:, :width]


def half_whitened(x: np.ndarray) -> np.ndarray:
    """Components halfway to equal variance, since the largest often says least about the class."""
    return unit_length(x / np.sqrt(x.std(axis=0)))


def standardised(x: np.ndarray) -> np.ndarray:
    """Centred rows with a mean squared length of one, or zeros if all rows are the same."""
    centred = x - x.mean(axis=0, dtype=float)
    size = np.sqrt(np.square(centred).sum() / len(x))
    return (centred / size if size > 1e-6 else 0 * centred).astype(np.float32)


def unit_length(x: np.ndarray) -> np.ndarray:
    """Centred rows of length one. Narrow ones have that length only on average."""
    x = standardised(x)
    return x if x.shape[1] < _WIDE else x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-6)


def _sketch(matrix: scipy.sparse.csr_array, width: int) -> np.ndarray:
    """Unit-length rows in a randomised basis of their leading singular vectors (Halko et al.)."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1)).clip(1e-12)
    matrix = scipy.sparse.csr_array(matrix / lengths[:, None], dtype=np.float32)
    shape = (matrix.shape[1], min(width, *matrix.shape))
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(3):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis)).Q
    return matrix @ basis


def _axes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    squares, axes = np.linalg.eigh((x.T @ x).astype(float))
    # Below this, an axis is the rounding of float32.
    squares[squares < 1e-6 * squares.max(initial=0)] = 0
    return squares[::-1], axes[:, ::-1].astype(np.float32)
