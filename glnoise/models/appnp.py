"""Predict then propagate (Gasteiger, Bojchevski and Günnemann, ICLR 2019)."""

from typing import ClassVar

import flax.linen as nn
import jax
from jraph import GraphsTuple

from glnoise.graph import hops
from glnoise.graph.filters import pagerank_step
from glnoise.limits import Depth, Rate, Teleport
from glnoise.models.base import is_off
from glnoise.models.mlp import MLP


class APPNP(MLP):
    """An MLP's logits H, spread by personalised PageRank: Z ← (1 − α)ÂZ + αH, from Z = H.

    Shapes: features `[N, F]` → logits `[N, C]`.
    Paper: https://arxiv.org/abs/1810.05997

    Attributes:
      steps: How often that is repeated.
      teleport: α.
      edge_dropout: The rate on the entries of Â, drawn afresh at each step.
    """

    use_bias: bool = False
    steps: Depth = 10
    teleport: Teleport = 0.1
    edge_dropout: Rate = 0.5

    training_defaults: ClassVar = {"weight_decay": 0.005, "decay_on": "layer0/kernel"}

    @property
    def steps_after(self) -> int:
        return self.steps

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> jax.Array:
        z = h = self.classify(graph, train)
        for hop in hops(graph, self.steps):
            if train and not is_off(self.edge_dropout):
                edges = hop.adjacency
                edges = self.drop_edges(edges, edges.values, graph, self.edge_dropout, train)
                spread = hop.normalised(edges.__matmul__, z, self_loops=1.0)
            else:
                spread = hop.symmetric(z, self_loops=1.0)
            z = pagerank_step(spread, hop.targets(h), self.teleport)
        return z
