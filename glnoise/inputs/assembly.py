"""Makes a dataset of numbered nodes, and notes what had to be merged or dropped."""

import dataclasses
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from glnoise.data import ALIASES, NAMES, Dataset, arrays
from glnoise.errors import UserError
from glnoise.inputs.columns import folded, listing
from glnoise.inputs.tables import as_text

MOST_CLASSES = 1000


def from_matrices(
    edges: arrays.MatrixLike,
    labels: Iterable[Any],
    features: arrays.MatrixLike | None = None,
    *,
    ids: Iterable[Any] | None = None,
    class_names: Sequence[str] | None = None,
    public_split: Any = None,
    name: str = "graph",
) -> Dataset:
    """A dataset whose nodes are the rows of matrices.

    >>> from_matrices([(0, 1), (1, 2), (2, 1)], ["cat", None, "dog"]).labels
    array([ 0, -1,  1], dtype=int32)

    Args:
      edges: A SciPy sparse `[N, N]`, or pairs of node numbers as `[2, E]` or `[E, 2]`.
      labels: One for each node. None, NaN and empty text mean unlabelled, as does the number -1.
      features: `[N, F]`, dense or SciPy sparse. Without them each node gets a column of its own.
      ids: What the outputs call the nodes. By default their numbers.
      class_names: If given, the labels are numbers that index it.
      public_split: `bool[3, N]` training, validation and test masks.
      name: What the results call it.
    """
    if isinstance(labels, Mapping):
        raise UserError("Give the labels in the order of the nodes, not as a mapping.")
    if isinstance(edges, list) and edges and isinstance(edges[0], tuple):
        edges = np.transpose(edges) if len(edges) == len(edges[0]) == 2 else edges
    if hasattr(labels, "__array__"):
        column = np.asarray(labels)
        labels = column[:, 0] if column.shape[1:] == (1,) else column
    if class_names is None:
        labels, class_names = classes(as_text(None if _is_minus_one(x) else x for x in labels))
    numbers = np.asarray(labels)
    names = None if ids is None else as_text(ids).to_numpy()
    if names is not None and (len(names) != len(numbers) or len(set(names)) != len(names)):
        raise UserError(f"Give a different id to each of the {len(numbers)} nodes.")
    notes = ["There are no features, so each node gets a column of its own."] * (features is None)
    # Protocols know the published graphs by name, and would use their splits and settings.
    name = f"own_{name}" if name.lower() in {*NAMES, *ALIASES} else name
    dataset = Dataset.from_arrays(
        name,
        scipy.sparse.eye_array(len(numbers)) if features is None else features,
        edges,
        numbers,
        class_names=class_names,
        public_split=public_split,
    )
    return dataclasses.replace(dataset, ids=names, notes=(*_summary(dataset, edges), *notes))


def classes(texts: pd.Series, source: str = "The labels") -> tuple[np.ndarray, list[str]]:
    """Each node's class number or -1, and the names, sorted as numbers where they all are."""
    texts = texts.map(lambda text: unicodedata.normalize("NFC", text))
    names = sorted(set(texts) - {""})
    if all(re.fullmatch(r"-?[0-9]{1,18}", name) for name in names):
        names.sort(key=int)
    if not 2 <= len(names) <= MOST_CLASSES:
        raise UserError(
            f"{source}: there must be from 2 to {MOST_CLASSES:,} classes, not {len(names):,}"
            f"{f' ({listing(names, 3)})' * bool(names)}. Are these the labels?"
        )
    if 2 * len(names) > (count := (texts != "").sum()) >= 20:
        raise UserError(
            f"{source}: {count:,} nodes have {len(names):,} different labels, which look like names"
            " or measures. Choose the classes' column with `label_column`."
        )
    spellings: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"^(\d+)\.0$", r"\1", folded(name))
        if (other := spellings.setdefault(plain, name)) != name:
            first, second = ((texts == x).idxmax() for x in (other, name))
            raise UserError(
                f"{source}: the classes {other!r} (row {first}) and {name!r} (row {second}) differ"
                " only in their spelling. Spell them alike, or rename one if they are two classes."
            )
    return pd.Index(names, dtype=object).get_indexer(texts), names


def _is_minus_one(label: object) -> bool:
    return isinstance(label, int | float | np.number) and bool(label == -1)


def _summary(dataset: Dataset, edges: Any) -> list[str]:
    assert dataset.class_names is not None
    first, second = pairs = arrays.as_pairs(edges, dataset.num_nodes)
    loops = int((first == second).sum())
    is_weighted = scipy.sparse.issparse(edges) and not np.isin(edges.tocoo().data, (0, 1)).all()
    counts = {
        "Edges merged with a repeat or their reverse": pairs.shape[1] - loops - dataset.num_edges,
        "Self-loops dropped": loops,
        "Nodes without an edge": int((np.diff(dataset.adjacency.indptr) == 0).sum()),
    }
    return [
        f"{dataset.name}: {dataset.num_nodes:,} nodes, {(dataset.labels >= 0).sum():,} of them"
        f" labelled; {dataset.num_edges:,} edges, taken as undirected;"
        f" {dataset.features.shape[1]:,} features.",
        f"{dataset.num_classes} classes: {listing(dataset.class_names, 20)}.",
        *(
            f"{name!r} is taken for a class. If it means unlabelled, leave those labels empty."
            for name in dataset.class_names
            if folded(name) in ("-1", "-100", "?", "na", "n/a", "nan", "none", "null")
        ),
        *(f"{what}: {count:,}." for what, count in counts.items() if count),
        *(["Edge weights are dropped."] if is_weighted else []),
    ]
