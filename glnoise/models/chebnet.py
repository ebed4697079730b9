"""Chebyshev spectral filters (Defferrard, Bresson and Vandergheynst, NeurIPS 2016)."""

from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph import Hop, Scalar, hops
from glnoise.graph.sparse import Features
from glnoise.limits import Depth, Dropout, Positive
from glnoise.models.base import Layered, side_by_side_glorot, transform


class ChebNet(Layered):
    """Each layer is Σₖ Tₖ(Λ)HWₖ + b, with ReLU and dropout between layers.

    Λ = 2(I − D^(-1/2)AD^(-1/2))/λmax − I is the scaled Laplacian, as in PyTorch Geometric.

    Shapes: features `[N, F]` → logits `[N, C]`.
    Paper: https://arxiv.org/abs/1606.09375

    Attributes:
      terms: K, the number of terms. A layer reaches K − 1 hops.
      lambda_max: λmax.
      dropout: The rate on hidden layers.
    """

    terms: Depth = 3
    lambda_max: Positive = 2.0
    dropout: Dropout = 0.5

    @property
    def reach(self) -> int:
        return self.layers * (self.terms - 1)

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> jax.Array:
        h, steps, per_layer = graph.nodes, hops(graph, self.reach), self.terms - 1
        for index, width in enumerate(self.widths):
            if index:
                h = self.drop(nn.relu(h), graph, self.dropout, train)
            layer = ChebyshevFilter(width, self.lambda_max, name=f"layer{index}")
            h = layer(h, steps[index * per_layer : (index + 1) * per_layer])
        return h


class ChebyshevFilter(nn.Module):
    """One layer. Clenshaw's recurrence propagates the narrow HWₖ, never H itself."""

    width: int
    lambda_max: Scalar

    @nn.compact
    def __call__(self, h: Features, steps: Sequence[Hop]) -> jax.Array:
        terms, scale = len(steps) + 1, 2 / self.lambda_max
        kernel = self.param("kernel", side_by_side_glorot(terms), (h.shape[1], terms * self.width))
        *lower, current = jnp.split(transform(h, kernel), terms, axis=1)
        previous = jnp.zeros_like(current)
        for hop in steps:
            laplacian = (scale - 1) * hop.targets(current) - scale * hop.symmetric(current)
            term = hop.targets(lower.pop()) - hop.targets(previous)
            previous, current = current, term + (2 if lower else 1) * laplacian
        return current + self.param("bias", nn.zeros, (self.width,))
