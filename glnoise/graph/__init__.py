"""`GraphsTuple` helpers: the sparse product, propagation, dropout and pruning."""

from glnoise.graph.keyed_dropout import dropout, dropout_per_head, edge_dropout
from glnoise.graph.layout import (
    Layout,
    full_hop,
    hops,
    node_ids,
    node_mask,
    output_ids,
    prepare,
    with_hop,
    with_node_mask,
)
from glnoise.graph.links import Linked, Links, Listed
from glnoise.graph.propagation import Hop, Scalar
from glnoise.graph.pruning import Field, Pruner
from glnoise.graph.sparse import Sparse

__all__ = [
    "Field",
    "Hop",
    "Layout",
    "Linked",
    "Links",
    "Listed",
    "Pruner",
    "Scalar",
    "Sparse",
    "dropout",
    "dropout_per_head",
    "edge_dropout",
    "full_hop",
    "hops",
    "node_ids",
    "node_mask",
    "output_ids",
    "prepare",
    "with_hop",
    "with_node_mask",
]
