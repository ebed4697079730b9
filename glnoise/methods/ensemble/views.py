"""Descriptions of the nodes, each of which suits another kind of graph."""

from typing import Annotated

import numpy as np
from jraph import GraphsTuple

from glnoise.data import embeddings
from glnoise.errors import choose
from glnoise.graph.layout import on_host
from glnoise.limits import Limit

VIEWS = ("own", "near", "far", "signed", "wide", "counts")
Views = Annotated[
    str,
    Limit(f"any of {', '.join(VIEWS)}, joined by +", lambda x: set(x.split("+")) <= set(VIEWS)),
]
_WIDTH = 64


def describe(graph: GraphsTuple, views: str) -> np.ndarray:
    """`[views, N, 64]`, each view's principal components. Padding is zero."""
    features, adjacency, is_real = on_host(graph)
    position = embeddings.of_position(adjacency, 2 * _WIDTH)
    own = embeddings.of_features(features, 4 * _WIDTH)
    own = embeddings.evened(own) if own.size else position

    def signed() -> np.ndarray:
        return own - embeddings.levelled(embeddings.neighbour_mean(adjacency, own)) / 2

    def wide() -> np.ndarray:
        around = embeddings.pagerank(adjacency, own, teleport=0, steps=2)
        return np.hstack([own, around, position, embeddings.of_degree(adjacency) / 2])

    makers = {
        "own": lambda: own,
        "near": lambda: embeddings.pagerank(adjacency, own, teleport=0.5, steps=4),
        "far": lambda: embeddings.pagerank(adjacency, own, teleport=0.1, steps=10),
        "signed": signed,
        "wide": wide,
        "counts": lambda: embeddings.of_counts(features, adjacency),
    }
    chosen = [choose("view", name, makers) for name in views.split("+")]
    described = np.zeros((len(chosen), len(is_real), _WIDTH), np.float32)
    for view, make in zip(described, chosen, strict=True):
        components = embeddings.levelled(embeddings.principal(make(), _WIDTH))
        view[is_real, : components.shape[1]] = components
    return described
