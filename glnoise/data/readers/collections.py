"""Collections in the TU format (Morris et al., 2020), and in OGB's raw one (Hu et al., 2020)."""

from collections.abc import Callable, Sequence

import numpy as np

from glnoise.data.collection import Collection
from glnoise.errors import UserError

# (a file's part of its name) -> its numbers as `[rows, columns]`, or None if there is no such file
Files = Callable[[str], np.ndarray | None]
SETS = ("train", "valid", "test")


def tu(name: str, files: Files, labels: np.ndarray, class_names: Sequence[str]) -> Collection:
    """Nodes and graphs are counted from 1, and edges over all graphs."""
    edges, graph_of = _needed(name, files, "A", 2), _needed(name, files, "graph_indicator", 1)
    if edges.size and not 1 <= edges.min() <= edges.max() <= len(graph_of):
        raise UserError(f"The edges of {name} must join nodes from 1 to {len(graph_of):,}.")
    columns = {"categories": files("node_labels"), "measures": files("node_attributes")}
    return Collection.from_arrays(
        name, edges.T - 1, graph_of[:, 0] - 1, labels, class_names, **columns
    )


def ogb(name: str, files: Files, labels: np.ndarray, class_names: Sequence[str]) -> Collection:
    """Each graph counts its own nodes from 0. Whole numbers among the features are codes."""
    edges = _needed(name, files, "edge", 2)
    sizes, counts = (_needed(name, files, f"num-{x}-list", 1)[:, 0] for x in ("node", "edge"))
    if len(sizes) != len(counts) or counts.sum() != len(edges) or min(*sizes, *counts) < 0:
        raise UserError(f"The lists of the numbers of nodes and edges do not fit {name}'s edges.")
    if sizes.sum() > 100 * (len(edges) + len(sizes)):
        raise UserError(f"{name} lists {sizes.sum():,} nodes for {len(edges):,} edges.")
    split = None
    if files(SETS[0]) is not None:
        numbers = [_needed(name, files, part, 1) for part in SETS]
        if any(((x < 0) | (x >= len(labels))).any() for x in numbers):
            raise UserError(f"The split of {name} must name graphs from 0 to {len(labels) - 1:,}.")
        split = np.array([np.isin(np.arange(len(labels)), x) for x in numbers])
    return joined(name, edges, counts, sizes, files("node-feat"), labels, class_names, split)


def joined(
    name: str,
    edges: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
    features: np.ndarray | None,
    labels: np.ndarray,
    class_names: Sequence[str],
    split: np.ndarray | None = None,
) -> Collection:
    """From `[E, 2]` edges, of which each graph has `counts` among its own `sizes` nodes."""
    graph = np.repeat(np.arange(len(sizes)), counts)
    if (is_outside := ((edges < 0) | (edges >= sizes[graph, None])).any(axis=1)).any():
        odd = graph[is_outside][0]
        raise UserError(f"The edges of graph {odd} must join its nodes 0 to {sizes[odd] - 1}.")
    are_codes = features is not None and bool((features % 1 == 0).all())
    return Collection.from_arrays(
        name,
        (edges + (np.cumsum(sizes) - sizes)[graph, None]).T,
        np.repeat(np.arange(len(sizes)), sizes),
        labels,
        class_names,
        categories=features if are_codes else None,
        measures=None if are_codes else features,
        public_split=split,
    )


def _needed(name: str, files: Files, part: str, width: int) -> np.ndarray:
    if (found := files(part)) is None:
        raise UserError(f"{name} lacks its file {part!r}.")
    if found.shape[1] != width or (found % 1 != 0).any():
        raise UserError(f"Each row of {name}'s file {part!r} must hold {width} whole numbers.")
    return found.astype(np.int64)
