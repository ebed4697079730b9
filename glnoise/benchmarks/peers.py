"""The same training in PyTorch: as PyTorch Geometric is usually written, and tuned by hand."""

import math
import time
import warnings
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import scipy.sparse
import torch
from torch.nn import functional
from torch_geometric import nn as layers

from glnoise.benchmarks import peer_training
from glnoise.benchmarks.workload import SETTINGS, Timing, Workload
from glnoise.data import Dataset
from glnoise.data.arrays import Matrix
from glnoise.errors import UserError

_WARM_UP_EPOCHS = 3
_TRAININGS: dict[str, Any] = {"cpl": peer_training.cpl, "grafn": peer_training.grafn}


class _Geometric(torch.nn.Module):
    """A two-layer model on dense features and an edge list."""

    def __init__(
        self, name: str, x: torch.Tensor, edges: torch.Tensor, hidden: int, classes: int
    ) -> None:
        super().__init__()
        self.name, self.x, self.edges = name, x, edges
        sizes = [(x.shape[1], hidden), (hidden, classes)]
        if name in ("gcn", "cpl"):
            self.first, self.second = (layers.GCNConv(*size, cached=True) for size in sizes)
        elif name == "chebnet":
            self.first, self.second = (layers.ChebConv(*size, K=3) for size in sizes)
        elif name == "gat":
            self.first = layers.GATConv(x.shape[1], hidden // 8, heads=8, dropout=0.6)
            self.second = layers.GATConv(hidden, classes, dropout=0.6)
        else:
            self.first, self.second = (
                layers.Linear(*size, weight_initializer="glorot", bias_initializer="zeros")
                for size in sizes
            )
            self.propagate = layers.APPNP(K=10, alpha=0.1, cached=True)

    def forward(self) -> Any:
        def drop(h: torch.Tensor, rate: float) -> Any:
            return functional.dropout(h, rate, self.training)

        if self.name == "gat":
            h = functional.elu(self.first(drop(self.x, 0.6), self.edges))
            return self.second(drop(h, 0.6), self.edges)
        if self.name == "appnp":
            h = self.first(drop(self.x, 0.5)).relu()
            return self.propagate(self.second(drop(h, 0.5)), self.edges)
        return self.second(drop(self.first(self.x, self.edges).relu(), 0.5), self.edges)

    def on(self, x: torch.Tensor, edges: torch.Tensor) -> Any:
        """A GCN's logits on another graph than the one that its layers have cached."""
        for layer in (self.first, self.second):
            uncached = layers.GCNConv(layer.in_channels, layer.out_channels).to(x.device)
            uncached.load_state_dict(layer.state_dict())
            x = uncached(x if layer is self.first else x.relu(), edges)
        return x


class _Product(torch.autograd.Function):
    """A constant matrix times x, with its transpose made in advance."""

    @staticmethod
    def forward(
        context: torch.autograd.function.FunctionCtx, matrices: list[torch.Tensor], x: torch.Tensor
    ) -> Any:
        context.transpose = matrices[1]
        return matrices[0] @ x

    @staticmethod
    def backward(context: torch.autograd.function.FunctionCtx, gradient: torch.Tensor) -> Any:
        return None, context.transpose @ gradient


class _TunedGCN(torch.nn.Module):
    """GCN on CSR features and adjacency, which validates and trains on one shared first layer."""

    def __init__(self, x: torch.Tensor, adjacency: Matrix, hidden: int, classes: int) -> None:
        super().__init__()
        self.x, self.adjacency, self.hidden = x, adjacency, None
        sizes = [(x[0].shape[1], hidden), (hidden, classes)]
        self.kernels = torch.nn.ParameterList(
            torch.nn.init.xavier_uniform_(torch.empty(size)) for size in sizes
        )
        self.biases = torch.nn.ParameterList(torch.zeros(size[1]) for size in sizes)

    def forward(self) -> Any:
        if self.hidden is None or not self.training:
            with torch.enable_grad():
                h = _Product.apply(self.adjacency, _Product.apply(self.x, self.kernels[0]))
                self.hidden = (h + self.biases[0]).relu()
        h = self.hidden
        if self.training:
            h = h * torch.empty_like(h).uniform_().ge_(0.5).mul_(2)  # faster than its dropout
        return _Product.apply(self.adjacency, h @ self.kernels[1]) + self.biases[1]


def _csr_pair(matrix: Matrix) -> list[Any]:
    def convert(matrix: Matrix) -> Any:
        csr = scipy.sparse.csr_array(matrix, dtype=np.float32).sorted_indices()
        parts = csr.indptr.astype(np.int32), csr.indices.astype(np.int32), csr.data
        return torch.sparse_csr_tensor(*map(torch.tensor, parts), csr.shape)

    return [convert(matrix), convert(matrix.T)]


def _builder(peer: str, work: Workload, dataset: Dataset) -> Callable[[], Any]:
    sizes, graph = (work.hidden, dataset.num_classes), dataset.graph
    x = torch.tensor(graph.nodes)
    if peer == "pyg":
        edges = torch.tensor(np.stack([graph.senders, graph.receivers])).long()
        if work.model == "grafn":
            return lambda: peer_training.GraFN(x, edges, *sizes)
        return lambda: _Geometric(work.model, x, edges, *sizes)
    looped = dataset.adjacency + scipy.sparse.eye_array(dataset.num_nodes)
    scale = scipy.sparse.diags_array(looped.sum(axis=1) ** -0.5)
    adjacency = _csr_pair(scale @ looped @ scale)
    features = [x, x.T] if np.mean(graph.nodes != 0) > 0.2 else _csr_pair(graph.nodes)
    return lambda: _TunedGCN(features, adjacency, *sizes)


def time_peer(peer: str, work: Workload, seconds: float, platform: str, seeds: range) -> Timing:
    """Times `pyg` or `csr` for about `seconds`, and scales that to one run for each seed.

    Only whole runs give an accuracy. Set-up and warm-up are not counted, in the peer's favour.
    It runs on the GPU if that is the `platform`, and otherwise on the CPU.
    """
    warnings.filterwarnings("ignore", "Sparse")
    jax.config.update("jax_platforms", "cpu")  # Or JAX would reserve the GPU just to draw a split.
    if platform == "gpu" and not torch.cuda.is_available():
        raise UserError("JAX has a GPU, but this PyTorch cannot use it. Install its CUDA build.")
    # As a default for the whole process, the device would add Python's time to every operation.
    device, dataset = torch.device("cuda" if platform == "gpu" else "cpu"), work.load()
    assert dataset.public_split is not None
    with device:
        build = _builder(peer, work, dataset)
        train, validation, test = (torch.tensor(np.flatnonzero(m)) for m in dataset.public_split)
        labels = torch.tensor(dataset.labels).long()

    given = peer_training.Labelled(labels, train, validation)
    options = {"lr": SETTINGS[work.model].get("lr", 0.01), "fused": peer == "csr" or None}

    def run(seed: int, most: float, deadline: float) -> tuple[int, float | None]:
        torch.manual_seed(seed)
        training = _TRAININGS.get(work.model, peer_training.plain)
        with device:
            model = build()
        epochs, done = training(model, given, work.epochs, **options), 0
        try:
            while done in (0, work.all_epochs) or (done < most and time.perf_counter() < deadline):
                next(epochs)
                done += 1
        except StopIteration as end:
            return done, float((end.value[test].argmax(1) == labels[test]).float().mean())
        return done, None

    run(0, _WARM_UP_EPOCHS, math.inf)
    start, epochs_timed, accuracies = time.perf_counter(), 0, []
    for seed in seeds:
        epochs, accuracy = run(seed, math.inf, start + seconds)
        epochs_timed += epochs
        if accuracy is None:
            break
        accuracies.append(accuracy)
    per_epoch = (time.perf_counter() - start) / epochs_timed
    return Timing(
        per_epoch * len(seeds) * work.all_epochs, accuracies, "gpu" if labels.is_cuda else "cpu"
    )
