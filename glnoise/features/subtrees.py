"""Describes whole graphs by their nodes' columns and their Weisfeiler-Lehman subtrees.

Shervashidze et al., JMLR 2011, https://jmlr.org/papers/v12/shervashidze11a.html. A subtree's name
is a hash of its content, so it is the same in any collection.
"""

import numpy as np
import scipy.sparse

from glnoise.data.collection import Collection
from glnoise.features import embeddings
from glnoise.features.fitted import Fit, afresh

_MOST_SUBTREES = 100_000


def node_features(graphs: Collection, fit: Fit = afresh) -> np.ndarray:
    """`[N, F]`: categories one-hot, and measures standardised. Without columns, the degree."""
    is_category, degrees = fit(lambda: graphs.is_category), graphs.adjacency.sum(axis=1)
    blocks = []
    for column in graphs.values.T[is_category] if len(is_category) else [degrees.clip(max=64)]:
        codes = fit(lambda column=column: np.unique(column))  # type: ignore[misc]
        # A column of a matrix that is one-hot already stays one column.
        is_tick = len(is_category) > 1 and np.isin(codes, (0, 1)).all()
        blocks.append(column[:, None] == (1 if is_tick else codes))
    measures = graphs.values[:, ~is_category]
    centre, spread = fit(lambda: np.stack([measures.mean(axis=0), measures.std(axis=0)]))
    return np.hstack([*blocks, (measures - centre) / spread.clip(1e-12)], dtype=np.float32)


def subtree_counts(
    graphs: Collection, depth: int, fit: Fit = afresh
) -> list[scipy.sparse.csr_array]:
    """For each depth from 0, `[G, subtrees]` counts of those that are in two graphs or more."""
    adjacency, is_category = graphs.adjacency.astype(np.uint64), fit(lambda: graphs.is_category)
    names = np.ones(len(graphs.values), np.uint64)
    for column in graphs.values.T[is_category]:
        names = _hashed(names + (column + 0).view(np.uint32))
    found = [_counts(graphs, names, fit)]
    for _ in range(depth):
        names = _hashed(3 * names + adjacency @ _hashed(names))
        found.append(_counts(graphs, names, fit))
    return found


def statistics(graphs: Collection, fit: Fit = afresh) -> np.ndarray:
    """`[G, T]` normal scores: the size, and the sums and means of what describes the nodes."""
    adjacency, x = graphs.adjacency, node_features(graphs, fit)
    degrees = adjacency.sum(axis=1)
    # With each edge led to its higher degree, a hub costs no more than its triangles.
    order = np.argsort(degrees, kind="stable")
    upward = scipy.sparse.triu(adjacency[order][:, order], format="csr")
    triangles = (upward @ upward * upward).sum(axis=1)[np.argsort(order)]
    alike = (embeddings.neighbour_mean(adjacency, x) * x).sum(axis=1)
    shape = np.column_stack([degrees, np.square(degrees), degrees == 1, triangles, alike])
    sums = graphs.members @ np.hstack([shape, x], dtype=float)
    columns = np.column_stack([graphs.sizes, sums, sums / graphs.sizes[:, None]])
    # Rounded, so that the order of a sum does not part values that are equal.
    return embeddings.normal_scores(columns.round(4), fit)


def _counts(graphs: Collection, names: np.ndarray, fit: Fit) -> scipy.sparse.csr_array:
    def among(known: np.ndarray) -> scipy.sparse.csr_array:
        nodes = np.flatnonzero(np.isin(names, known))
        entries = np.ones(len(nodes), np.float32), (nodes, known.searchsorted(names[nodes]))
        return graphs.members @ scipy.sparse.csr_array(entries, (len(names), len(known)))

    def commonest() -> np.ndarray:
        known = np.unique(names)
        spread = (among(known) > 0).sum(axis=0)
        return np.sort(
            known[np.argsort(-spread, kind="stable")[: min((spread > 1).sum(), _MOST_SUBTREES)]]
        )

    return among(fit(commonest))


def _hashed(x: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)
