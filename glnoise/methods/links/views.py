"""The perturbed views over which a model's confidence is averaged."""

from typing import NamedTuple

import jax
import numpy as np
from jraph import GraphsTuple

from glnoise.graph import Scalar, node_ids
from glnoise.graph.tiles import Array
from glnoise.graph.views import drop_edges, drop_rows


class Views(NamedTuple):
    """The rate of each kind of view, or zero to leave it out, and how often each is drawn."""

    features: Scalar = 0.0
    edges: Scalar = 0.0
    nodes: Scalar = 0.0
    draws: int = 1

    @property
    def rates(self) -> np.ndarray:
        """`[views, 3]`, the clean view first. As data, so that all views share one program."""
        kinds = np.diag(np.array([self.features, self.edges, self.nodes], np.float32))
        perturbed = np.repeat(kinds[kinds.any(axis=1)], self.draws, axis=0)
        return np.pad(perturbed, ((1, 0), (0, 0)))


def perturb(key: Array, graph: GraphsTuple, rates: Array) -> GraphsTuple:
    """The view of a graph for one row of `Views.rates`."""
    row_key, edge_key = jax.random.split(key)
    graph = graph._replace(
        nodes=drop_rows(row_key, graph.nodes, node_ids(graph), rates[0], rates[2])
    )
    return drop_edges(edge_key, graph, rates[1], both_ways=False)
