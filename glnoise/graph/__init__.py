"""`GraphsTuple` helpers: the sparse product, propagation, dropout and pruning."""

from glnoise.graph.layout import (
    Layout,
    hops,
    node_ids,
    node_mask,
    output_ids,
    prepare,
    whole,
    with_hop,
    with_node_mask,
)
from glnoise.graph.links import Linked, Links, Listed
from glnoise.graph.propagation import Hop, Scalar
from glnoise.graph.pruning import Field, Pruner
from glnoise.graph.sparse import Sparse
from glnoise.graph.thinning import dropout, dropout_per_head, edge_dropout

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
    "hops",
    "node_ids",
    "node_mask",
    "output_ids",
    "prepare",
    "whole",
    "with_hop",
    "with_node_mask",
]
