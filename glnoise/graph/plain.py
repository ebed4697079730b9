"""A graph as jraph's own layers expect it, whatever was prepared, masked or dropped."""

import jax.numpy as jnp
import numpy as np
from jraph import GraphsTuple

from glnoise.errors import UserError
from glnoise.graph.features import dense
from glnoise.graph.layout import Layout, Padding, Rewired
from glnoise.graph.links import Linked
from glnoise.graph.segments import add_at
from glnoise.graph.tiles import Array


def as_plain(graph: GraphsTuple) -> GraphsTuple:
    """The graph with dense features, and without the edges of weight zero.

    jraph's convolution ignores weights, so those edges are moved as jraph pads: onto one further
    node. A graph without weights, from which nothing was dropped, gets no such node.
    """
    layout, (size, _) = graph.globals, graph.nodes.shape
    is_ours = isinstance(layout, Layout | Padding)
    plain = graph._replace(
        nodes=jnp.asarray(dense(graph.nodes)), globals=None if is_ours else layout
    )
    if isinstance(layout, Rewired):
        weights = _weights(graph, layout)
        edges = None if layout.edges is None else weights.reshape(layout.edges.shape)
    elif np.shape(graph.edges) in (np.shape(graph.senders), (*np.shape(graph.senders), 1)):
        weights, edges = jnp.ravel(graph.edges), graph.edges
    else:
        return plain
    return plain._replace(
        nodes=jnp.pad(plain.nodes, ((0, 1), (0, 0))),
        edges=edges,
        senders=jnp.where(weights != 0, graph.senders, size),
        receivers=jnp.where(weights != 0, graph.receivers, size),
        n_node=None if graph.n_node is None else jnp.asarray(graph.n_node).at[-1].add(1),
    )


def _weights(graph: GraphsTuple, layout: Rewired) -> Array:
    """The weight that the hop gives each listed edge. It holds none of the graph's own loops."""
    [hop], count = layout.hops, len(graph.senders)
    if isinstance(hop, Linked):
        raise UserError("This method adds edges, which a wrapped Flax model would not see.")
    weights = hop.adjacency.values[0]
    if layout.edge_ids is not None and layout.edge_ids.size:
        blank = jnp.zeros(count + len(hop.degrees))
        weights = add_at(blank, layout.edge_ids, hop.adjacency.values)
    own = 1 if layout.edges is None else jnp.ravel(layout.edges)
    return jnp.where(graph.senders == graph.receivers, own, weights[:count])
