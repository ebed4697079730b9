"""What the rest of the graph says of each node's class. Its own label is never among it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse
from jraph import GraphsTuple

from glnoise import methods, models
from glnoise.audit.copies import Copies
from glnoise.audit.folds import Folds
from glnoise.data import Dataset
from glnoise.data.arrays import Matrix
from glnoise.data.votes import one_hot
from glnoise.features import embeddings
from glnoise.features.views import Bank
from glnoise.graph.propagation import normalised_adjacency
from glnoise.methods.blocks.ridge import left_out

_WIDTH = 256


class Opinion(NamedTuple):
    """One backbone's view of every node.

    Attributes:
      scores: `[N, C]`, of a size of about one.
      is_linear: Whether they are linear in the labels, so that label noise mixes them likewise.
      may_oppose: Whether they may count against a class, as neighbours do under heterophily.
        Left-out fits may not: they lean away from a node's own label, which would give it away.
    """

    scores: np.ndarray
    is_linear: bool = True
    may_oppose: bool = False

    @classmethod
    def of(cls, probabilities: np.ndarray) -> "Opinion":
        # The logarithm tells the unlikely from the absurd, which ridge scores do not.
        return cls(np.log(probabilities + 1e-4) / 6, is_linear=False)


class Backbones:
    """The work on a graph that needs no label, done once.

    Attributes:
      views: The nodes' descriptions that ridge regression gets, by name.
    """

    def __init__(
        self, dataset: Dataset, graph: GraphsTuple, num_classes: int, copies: Copies
    ) -> None:
        self.num_classes, self._groups, pairs = num_classes, copies.groups, copies.pairs()
        self._adjacency = dataset.weighted - dataset.weighted * pairs
        # What reaches a node from its copies, by way of a neighbour that they share.
        matrix = normalised_adjacency(self._adjacency, self_loops=0)
        rows, columns = pairs.nonzero()
        walks = (matrix[rows] * matrix[columns]).sum(axis=1)
        self._echoes = scipy.sparse.csr_array((walks, (rows, columns)), pairs.shape)
        self.views = {name: embeddings.standardised(rows) for name, rows in _views(dataset)}
        # The GCN has an opinion of its own, so `auto` needs no network.
        auto = methods.auto(models.GCN(num_classes), methods.Training(), network=False)
        self._auto = Folds(auto, graph, every=5, copies=copies)

    def opinions(self, labels: np.ndarray, gcn: np.ndarray, seed: int) -> dict[str, Opinion]:
        """`gcn` holds a GCN's out-of-fold probabilities."""
        classes = self.num_classes
        given = one_hot(labels, classes)
        two_hops = from_others(self._adjacency, given, 2)[1] - self._echoes @ given

        def shares(votes: np.ndarray, doubt: float) -> Opinion:
            smoothed = votes + doubt / classes
            return Opinion(smoothed / smoothed.sum(axis=1, keepdims=True), may_oppose=True)

        return {
            "auto": Opinion(self._auto(labels, seed).unseen, is_linear=False),
            "gcn": Opinion.of(gcn),
            **{
                name: Opinion(np.asarray(left_out(rows, labels, classes, groups=self._groups)))
                for name, rows in self.views.items()
            },
            "neighbours' labels": shares(self._adjacency @ given, 1),
            "labels two hops away": shares(two_hops, 0.1),
        }


def from_others(adjacency: Matrix, x: np.ndarray, hops: int) -> list[np.ndarray]:
    """Sᵏx for k from 1 to `hops` ≤ 3, less what returns to each node from its own row."""
    matrix = normalised_adjacency(adjacency, self_loops=0)
    returns = [np.zeros(len(x)), matrix.power(2).sum(axis=1)]
    if hops > 2:
        # In blocks, since S² may be nearly dense.
        blocks = (matrix[start : start + 256] for start in range(0, len(x), 256))
        returns.append(np.concatenate([(rows @ matrix * rows).sum(axis=1) for rows in blocks]))
    spread, found = x, []
    for own in returns[:hops]:
        spread = matrix @ spread
        found.append(spread - own[:, None] * x)
    return found


def _views(dataset: Dataset) -> Iterator[tuple[str, np.ndarray]]:
    bank = Bank(dataset.features, dataset.weighted, _WIDTH, embeddings.unit_length)
    if bank.has_features:
        yield "features", bank.own()
    yield "position", bank.position()
    yield "smoothed", bank.far()
    yield "combined", bank.combined(_WIDTH)
    yield "nonlinear", bank.nonlinear()
