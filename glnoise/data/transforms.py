"""Pure functions of a dataset, on the host. Those that return one keep its name."""

import dataclasses

import numpy as np
import scipy.sparse.csgraph

from glnoise.data.dataset import Dataset
from glnoise.errors import UserError


def largest_component(dataset: Dataset) -> Dataset:
    """Keeps the largest connected component, with its nodes in order and its class numbers."""
    _, component = scipy.sparse.csgraph.connected_components(dataset.adjacency, directed=False)
    return _subgraph(dataset, component == np.bincount(component).argmax())


def binarise_features(dataset: Dataset) -> Dataset:
    """Turns every non-zero feature into 1. Sparse features stay sparse."""
    return dataclasses.replace(dataset, features=dataset.features != 0)


def normalise_features(dataset: Dataset) -> Dataset:
    """Divides each row by the sum of its absolute values, if that is above one."""
    totals = np.maximum(abs(dataset.features).sum(axis=1), 1)
    scaled = scipy.sparse.diags_array(1 / totals) @ dataset.features
    return dataclasses.replace(dataset, features=scaled)


def drop_small_classes(dataset: Dataset, at_most: int) -> Dataset:
    """Removes the classes of `at_most` nodes or fewer, with their nodes, and renumbers the rest.

    Unlabelled nodes stay.
    """
    labels, names = dataset.labels, dataset.class_names
    sizes = np.bincount(labels[labels >= 0], minlength=dataset.num_classes)
    kept = np.flatnonzero(sizes > at_most)
    if len(kept) < 2:
        raise UserError(f"Fewer than two classes of {dataset.name} have over {at_most} nodes.")
    in_kept_class = np.isin(labels, kept)
    renumbered = dataclasses.replace(
        dataset,
        labels=np.where(in_kept_class, np.searchsorted(kept, labels), -1),
        num_classes=len(kept),
        class_names=names and tuple(names[label] for label in kept),
    )
    return _subgraph(renumbered, in_kept_class | (labels < 0))


def edge_homophily(dataset: Dataset) -> float:
    """Of the edges with both ends labelled, the share within a class; NaN if there are none."""
    first, second = (dataset.labels[end] for end in dataset.adjacency.tocoo().coords)
    agrees = (first == second)[(first >= 0) & (second >= 0)]
    return float(agrees.mean()) if agrees.size else float("nan")


def _subgraph(dataset: Dataset, keep: np.ndarray) -> Dataset:
    return dataclasses.replace(
        dataset,
        features=dataset.features[keep],
        adjacency=dataset.adjacency[keep][:, keep],
        labels=dataset.labels[keep],
        public_split=None if dataset.public_split is None else dataset.public_split[:, keep],
        origin=np.flatnonzero(keep) if dataset.origin is None else dataset.origin[keep],
        ids=None if dataset.ids is None else dataset.ids[keep],
        records=dataset.records and dataset.records.among(keep),
        source=None,
    )
