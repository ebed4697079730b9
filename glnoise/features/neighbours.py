"""Makes one graph of a collection, so that what judges a node's label can judge a graph's."""

import dataclasses

import numpy as np

from glnoise.data import Collection, Dataset, arrays

_NEIGHBOURS, _WIDTH, _ENTRIES_AT_ONCE = 5, 256, 2**25


def of_similar(graphs: Collection, rows: np.ndarray) -> Dataset:
    """A node for each graph, with its `[G, d]` row for features, linked to the five nearest."""
    squares, count = np.square(rows).sum(axis=1), min(_NEIGHBOURS + 1, len(rows))
    blocks = np.array_split(rows, len(rows) ** 2 // _ENTRIES_AT_ONCE + 1)
    nearest = np.vstack(
        [(squares - 2 * x @ rows.T).argpartition(count - 1)[:, :count] for x in blocks]
    )
    edges = np.stack([np.repeat(np.arange(len(rows)), count), nearest.ravel()])
    adjacency = arrays.undirected(edges, len(rows))
    return dataclasses.replace(graphs.as_nodes(), features=rows[:, -_WIDTH:], adjacency=adjacency)
