"""Perturbed views of a whole graph, for contrastive and consistency losses. Nothing is rescaled."""

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph.features import map_entries, scale_rows
from glnoise.graph.keyed_dropout import dropout, survives
from glnoise.graph.layout import full_hop, with_hop
from glnoise.graph.propagation import Hop, Scalar
from glnoise.graph.tiles import Array


def drop_edges(key: Array, graph: GraphsTuple, rate: Scalar, *, both_ways: bool) -> GraphsTuple:
    """Drops each edge with probability `rate`: its two directions together, or each alone."""

    def dropped(weight: Array, i: Array, j: Array) -> Array:
        first, second = (jnp.minimum(i, j), jnp.maximum(i, j)) if both_ways else (i, j)
        return jnp.where((i == j) | survives(key, first, second, rate), weight, 0)

    return with_hop(graph, Hop.over(full_hop(graph).adjacency.map(dropped)))


def mask_features(key: Array, graph: GraphsTuple, rate: Scalar, *, columns: bool) -> GraphsTuple:
    """Zeroes each feature with probability `rate`: in whole columns, or entry by entry."""

    def masked(value: Array, row: Array, column: Array) -> Array:
        return jnp.where(survives(key, jnp.uint32(0) if columns else row, column, rate), value, 0)

    return graph._replace(nodes=map_entries(graph.nodes, masked))


def drop_rows(key: Array, rows: Array, ids: Array, features: Scalar, nodes: Scalar) -> Array:
    """Dropout on the features, which alone is rescaled, and zeros for the rows of whole nodes."""
    feature_key, node_key = jax.random.split(key)
    kept = survives(node_key, ids, jnp.uint32(0), nodes)
    return scale_rows(dropout(feature_key, rows, features, ids), kept)


def perturb(key: Array, graph: GraphsTuple, features: Scalar, edges: Scalar) -> GraphsTuple:
    """Zeroes a share of the feature columns, and drops a share of the directed edges."""
    feature_key, edge_key = jax.random.split(key)
    graph = mask_features(feature_key, graph, features, columns=True)
    return drop_edges(edge_key, graph, edges, both_ways=False)
