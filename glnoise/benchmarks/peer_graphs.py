"""GIN for whole graphs in PyTorch Geometric, as its examples write it."""

import time

import numpy as np
import torch
from torch_geometric import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

from glnoise.data import Collection, Split
from glnoise.features.subtrees import node_features


class GIN(torch.nn.Module):
    def __init__(self, features: int, hidden: int, layers: int, classes: int) -> None:
        super().__init__()
        widths = [features] + [hidden] * layers
        mlps = (nn.MLP([x, hidden, hidden], plain_last=False, bias=False) for x in widths[:-1])
        self.layers = torch.nn.ModuleList(nn.GINConv(mlp) for mlp in mlps)
        self.heads = torch.nn.ModuleList(torch.nn.Linear(x, classes) for x in widths)

    def forward(self, batch: Data) -> torch.Tensor:
        states = [batch.x]
        for layer in self.layers:
            states.append(layer(states[-1], batch.edge_index))
        pooled = (nn.global_add_pool(h, batch.batch) for h in states)
        return sum(head(h) for head, h in zip(self.heads, pooled, strict=True))


def as_geometric(graphs: Collection) -> list[Data]:
    x, starts = torch.tensor(node_features(graphs)), np.r_[0, np.cumsum(graphs.sizes)]
    found = []
    for nodes, label in zip(map(slice, starts, starts[1:]), graphs.labels, strict=True):
        edges = torch.tensor(np.array(graphs.adjacency[nodes, nodes].nonzero()), dtype=torch.long)
        found.append(Data(x[nodes], edges, y=torch.tensor([int(label)])))
    return found


def time_gin(
    graphs: Collection, split: Split, hidden: int, layers: int, batch: int, lr: float, epochs: int
) -> tuple[float, float]:
    """The seconds of an epoch, and the best validation accuracy."""
    torch.manual_seed(0)
    listed = as_geometric(graphs)
    train, validation = (
        DataLoader([listed[i] for i in np.flatnonzero(mask)], batch, shuffle=True)
        for mask in split[:2]
    )
    model = GIN(listed[0].num_features, hidden, layers, graphs.num_classes)
    optimiser, best, start = torch.optim.Adam(model.parameters(), lr), 0, time.perf_counter()
    for _ in range(epochs):
        model.train()
        for own in train:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(own), own.y).backward()
            optimiser.step()
        model.eval()
        with torch.no_grad():
            best = max(best, sum(int((model(x).argmax(1) == x.y).sum()) for x in validation))
    return (time.perf_counter() - start) / epochs, best / len(validation.dataset)
