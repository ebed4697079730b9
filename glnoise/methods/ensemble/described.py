"""What `auto`'s members learn from, which is made once for a graph and without labels."""

from typing import Annotated, NamedTuple

import numpy as np
from jraph import GraphsTuple

from glnoise.features import embeddings
from glnoise.features.fitted import Fit, afresh
from glnoise.features.table import table
from glnoise.features.views import Bank
from glnoise.graph.layout import on_host
from glnoise.graph.tiles import Array
from glnoise.limits import Limit

VIEWS = ("own", "near", "far", "signed", "wide", "counts", "table")
Views = Annotated[
    str,
    Limit(f"any of {', '.join(VIEWS)}, joined by +", lambda x: set(x.split("+")) <= set(VIEWS)),
]
_WIDTH = 64


class Described(NamedTuple):
    """Each view's principal components, `[views, N, 64]`, and the table. Padding is zero."""

    views: Array
    table: Array


def describe(
    graph: GraphsTuple, views: str, fit: Fit = afresh, known: np.ndarray | None = None
) -> Described:
    """`fit` and `known` are those of `Bank`. A graph without a table lacks that view."""
    features, adjacency, is_real = on_host(graph)
    bank = Bank(features, adjacency, 2 * _WIDTH, embeddings.half_whitened, fit, known)
    columns = table(features, adjacency, getattr(graph.globals, "records", None), fit)
    names = [name for name in views.split("+") if name != "table" or columns.size] or ["own"]
    shapes = (len(names), len(is_real), _WIDTH), (len(is_real), columns.shape[1])
    described = Described(*(np.zeros(shape, np.float32) for shape in shapes))
    described.table[is_real] = columns
    for view, name in zip(described.views, names, strict=True):
        rows = columns if name == "table" else getattr(bank, name)()
        scale = embeddings.standardised if name == "table" else embeddings.unit_length
        components = scale(embeddings.principal(rows, _WIDTH, fit), fit)
        view[is_real, : components.shape[1]] = components
    return described
