"""The encoder of GraFN and BGRL: graph convolutions with batch normalisation and PReLU."""

import functools
from collections.abc import Sequence

import flax.linen as nn
import jax
from jraph import GraphsTuple

from glnoise.graph import full_hop
from glnoise.limits import Width
from glnoise.models.base import Layered, Linear, Network, Standardise


class Encoder(Network):
    """A convolution of each of these `widths`, then batch normalisation and PReLU."""

    widths: Sequence[int]

    @nn.compact
    def __call__(self, graph: GraphsTuple) -> jax.Array:
        h, propagate = graph.nodes, functools.partial(full_hop(graph).symmetric, self_loops=1)
        for index, width in enumerate(self.widths):
            # The normalisation would cancel a bias.
            h = Linear(width, use_bias=False, name=f"layer{index}")(h, propagate)
            h = Standardise(name=f"norm{index}")(h, graph)
            h = nn.PReLU(negative_slope_init=0.25, name=f"slope{index}")(h)
        return h


class NormalisedGCN(Layered):
    """That encoder and a linear head. It has no dropout.

      H ← PReLU(BatchNorm(ÂHW)),  Z = HW′ + b

    Shapes: features `[N, F]` → logits `[N, C]`.
    Paper: https://arxiv.org/abs/2204.01303
    """

    hidden: Width = 128

    @property
    def reach(self) -> None:
        return None

    def __call__(self, graph: GraphsTuple, train: bool = False) -> jax.Array:
        return self.with_embeddings(graph)[0]

    @nn.compact
    def with_embeddings(self, graph: GraphsTuple) -> tuple[jax.Array, jax.Array]:
        """The logits, and the encoder's output."""
        h = Encoder([self.hidden] * self.layers, name="encoder")(graph)
        return Linear(self.num_classes, fan_in=True, name="head")(h), h
