"""Improved GCN (Li, Wu, Liu, Zhang and Guan, CVPR 2019)."""

import functools

import flax.linen as nn
import jax
from jraph import GraphsTuple

from glnoise.graph import full_hop
from glnoise.graph.filters import Filter, Strength, low_pass
from glnoise.limits import Dropout, Width
from glnoise.models.base import Layered, Linear


class IGCN(Layered):
    """A GCN without biases, whose layers each apply a stronger `graph.filters.low_pass` than Â.

      H ← ReLU(GHW), for the filter G = Âᵏ or (I + k(I − Â))⁻¹

    Shapes: features `[N, F]` → logits `[N, C]`.
    Paper: https://arxiv.org/abs/1901.09993

    Attributes:
      dropout: The rate on each layer's input.
    """

    hidden: Width = 16
    dropout: Dropout = 0.5
    filter: Filter = "rnm"
    strength: Strength = 5

    @property
    def reach(self) -> None:
        return None

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> jax.Array:
        smooth = functools.partial(
            low_pass, full_hop(graph), kind=self.filter, strength=self.strength
        )
        h = graph.nodes
        for index, width in enumerate(self.widths):
            h = self.drop(nn.relu(h) if index else h, graph, self.dropout, train)
            h = Linear(width, use_bias=False, name=f"layer{index}")(h, smooth)
        return h
