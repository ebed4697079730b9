"""Whole runs in PyTorch, as generators that yield after each epoch, so that they can stop."""

import copy
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import torch
from torch.nn import functional
from torch_geometric import nn as layers
from torch_geometric.utils import dropout_edge, mask_feature

from glnoise.benchmarks.workload import SNAPSHOT_EPOCHS

Epochs = Generator[None, None, Any]


class Labelled(NamedTuple):
    """The labels, and the numbers of the training and the validation nodes."""

    labels: torch.Tensor
    train: torch.Tensor
    validation: torch.Tensor


def fit(
    model: torch.nn.Module,
    loss: Callable[[], Any],
    given: Labelled,
    epochs: int,
    keep: bool = False,
    **options: Any,
) -> Epochs:
    """Returns the logits of the first best epoch. With `keep`, the model ends as it was then."""
    record, best = -1, (None, None)
    adam = torch.optim.Adam(model.parameters(), weight_decay=5e-4, **options)
    for _ in range(epochs):
        adam.zero_grad()
        model.train()
        loss().backward()
        adam.step()
        with torch.no_grad():
            logits = model.eval()()
        right = int((logits[given.validation].argmax(1) == given.labels[given.validation]).sum())
        if right > record:
            record, best = right, (logits, copy.deepcopy(model.state_dict()) if keep else None)
        yield
    if keep:
        model.load_state_dict(best[1])
    return best[0]


def plain(
    model: torch.nn.Module,
    given: Labelled,
    epochs: int,
    labels: torch.Tensor | None = None,
    **options: Any,
) -> Epochs:
    """Cross entropy on the training labels, or on the `labels` that are not -1."""
    nodes = given.train if labels is None else torch.where(labels >= 0)[0]
    targets = (given.labels if labels is None else labels)[nodes]
    return fit(
        model, lambda: functional.cross_entropy(model()[nodes], targets), given, epochs, **options
    )


def cpl(model: torch.nn.Module, given: Labelled, epochs: int, **options: Any) -> Epochs:
    """The snapshot, round 0, and one round of CPL with its four views."""
    yield from plain(model, given, SNAPSHOT_EPOCHS, **options)
    snapshot = copy.deepcopy(model.state_dict())
    first = yield from plain(model, given, epochs, keep=True, **options)
    labels = torch.full_like(given.labels, -1)
    labels[given.train] = given.labels[given.train]
    x, edges = model.x, model.edges
    views = [
        (functional.dropout(x, 0.1), edges),
        (x, dropout_edge(edges, 0.1)[0]),
        (x + 0.05 * x.std() * torch.rand_like(x), edges),
    ]
    with torch.no_grad():
        sureness, classes = ((first + sum(model.on(*v) for v in views)) / 4).softmax(1).max(1)
    added = sureness.masked_fill(labels >= 0, -1).topk(100).indices
    labels[added] = classes[added]
    model.load_state_dict(snapshot)
    second = yield from plain(model, given, epochs, labels, **options)
    truth = given.labels[given.validation]
    return max(first, second, key=lambda z: int((z[given.validation].argmax(1) == truth).sum()))


class GraFN(torch.nn.Module):
    """The encoder and head, with the loss at its settings for Cora."""

    def __init__(self, x: torch.Tensor, edges: torch.Tensor, hidden: int, classes: int) -> None:
        super().__init__()
        self.x, self.edges, self.head = x, edges, torch.nn.Linear(hidden, classes)
        self.blocks = torch.nn.ModuleList(
            torch.nn.ModuleList(
                [
                    layers.GCNConv(width, hidden),
                    torch.nn.BatchNorm1d(hidden, momentum=0.99),
                    torch.nn.PReLU(),
                ]
            )
            for width in (x.shape[1], hidden)
        )

    def encode(self, rate: float = 0.0) -> Any:
        h, edges = mask_feature(self.x, rate)[0], dropout_edge(self.edges, rate)[0]
        for convolution, norm, activation in self.blocks:
            h = activation(norm(convolution(h, edges)))
        return h

    def forward(self) -> Any:
        return self.head(self.encode())

    def loss(self, given: Labelled) -> Any:
        views, labels = [self.encode(0.5), self.encode(0.2)], given.labels[given.train]
        strong, weak = map(functional.normalize, views)
        classes, sizes = labels.unique(return_counts=True)
        by_class = [given.train[labels == c] for c in classes]
        shuffled = [ids[torch.randperm(len(ids), device=ids.device)] for ids in by_class]
        support = torch.cat([ids[: sizes.min()] for ids in shuffled])
        members = functional.one_hot(given.labels[support], self.head.out_features).float()
        guess, weak_guess = ((z @ z[support].T / 0.1).softmax(1) @ members for z in (strong, weak))
        targets = weak_guess.detach() * (weak_guess >= 1e-4)
        targets[given.train] = functional.one_hot(labels, self.head.out_features).float()
        mismatch = -(targets * guess.clamp_min(1e-30).log()).sum(1)
        fits = [functional.cross_entropy(self.head(h[given.train]), labels) for h in views]
        distance = 2 - 2 * (strong * weak).sum(1).mean()
        return sum(fits) / 2 + mismatch[targets.amax(1) > 0.9].mean() + 0.5 * distance


def grafn(model: GraFN, given: Labelled, epochs: int, **options: Any) -> Epochs:
    return fit(model, lambda: model.loss(given), given, epochs, **options)
