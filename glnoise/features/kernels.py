"""Embeds whole graphs so that dot products approximate a kernel, by Nyström's method."""

import numpy as np
import scipy.sparse

from glnoise.data.collection import Collection
from glnoise.features import embeddings, subtrees
from glnoise.features.fitted import Fit, afresh

DEPTH = 4
_LANDMARKS, _FEW_LANDMARKS = 2048, 256
_ROWS_AT_ONCE = 4096


def graph_views(
    graphs: Collection, depth: int = DEPTH, fit: Fit = afresh
) -> tuple[np.ndarray, ...]:
    """Two `[G, d]` views: by subtrees and statistics together, and by the statistics alone.

    The kernel of subtrees is the cosine of the logarithms of their counts. That of the statistics
    is linear plus Gaussian. The last columns vary most.
    """
    counts = scipy.sparse.hstack(subtrees.subtree_counts(graphs, depth, fit), "csr").log1p()
    counts = embeddings.unit_rows(counts)
    table = embeddings.standardised(subtrees.statistics(graphs, fit), fit)
    return (
        _embedded(counts, table, 0.3, _LANDMARKS, fit),
        _embedded(counts[:, :0], table, 1.0, _FEW_LANDMARKS, fit),
    )


def _embedded(
    counts: scipy.sparse.csr_array, table: np.ndarray, weight: float, most: int, fit: Fit
) -> np.ndarray:
    chosen = np.random.default_rng(0).permutation(len(table))[:most]
    marks, own = fit(lambda: table[chosen]), counts[chosen]
    parts = fit(lambda: own.data), fit(lambda: own.indices), fit(lambda: own.indptr)
    marked = scipy.sparse.csr_array(parts, (len(marks), counts.shape[1]))

    def kernel(counts: scipy.sparse.csr_array, table: np.ndarray) -> np.ndarray:
        linear = table @ marks.T
        squares = np.square(table).sum(axis=1)[:, None] + np.square(marks).sum(axis=1) - 2 * linear
        return (counts @ marked.T).toarray() + weight * (linear / 2 + np.exp(-squares / 2))

    def whitening() -> np.ndarray:
        values, axes = np.linalg.eigh(kernel(marked, marks))
        # Below this an axis is the rounding of float32, or the difference of two equal graphs.
        is_real = values > 1e-6 * values.max()
        return axes[:, is_real] / np.sqrt(values[is_real])

    axes = fit(whitening)
    blocks = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(table), _ROWS_AT_ONCE))
    rows = np.vstack([kernel(counts[block], table[block]) @ axes for block in blocks])
    return (rows - fit(lambda: rows.mean(axis=0))).astype(np.float32)
