"""Learnable graph convolutional attention (Javaloy, Sánchez-Martín, Levi and Valera, ICLR 2023)."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.errors import UserError
from glnoise.graph import Hop, Sparse, hops
from glnoise.limits import Dropout, Share, Weight, Width
from glnoise.models.base import Linear, Model, glorot, transform

# λ = σ(10^θ − 6) is a half at this θ.
_HALF = math.log10(6)


class LCAT(Model):
    """A dense layer, GATv2 attention whose scores read smoothed inputs, and a dense layer.

    The scores read λ₁(hᵢ + λ₂Σⱼhⱼ)/(1 + λ₂dᵢ), with learned λ. That is a GCN's uniform attention at
    λ₁ = 0, and plain GATv2 at λ₂ = 0. Edge weights only mask the attention.

    Shapes: features `[N, F]` → logits `[N, C]`.
    Paper: https://arxiv.org/abs/2211.11853

    Attributes:
      heads: Each is `hidden` wide, and they are concatenated.
      negative_slope: That of the scores' LeakyReLU.
      initial_residual: Aggregate as GCNII does, with heads that share `hidden`.
      alpha: GCNII's share of the layer's input.
      theta: GCNII's weight of the linear map is log(1 + θ).
    """

    hidden: Width = 64
    heads: Width = 2
    dropout: Dropout = 0.5
    negative_slope: Share = 0.2
    initial_residual: bool = False
    alpha: Share = 0.2
    theta: Weight = 0.1

    @property
    def reach(self) -> int:
        return 2

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> jax.Array:
        smoothing, attending = hops(graph, self.reach)
        h = Linear(self.hidden, fan_in=True, name="layer0")(graph.nodes)
        h = self.drop(h, graph, self.dropout, train)
        layer = self._gcnii if self.initial_residual else self._gatv2
        h = layer(attending, smoothing.targets(h), *self._smooth(smoothing, h))
        h = self.drop(h, graph, self.dropout, train)
        return Linear(self.num_classes, fan_in=True, name="layer2")(h)

    @nn.nowrap
    def _smooth(self, hop: Hop, h: jax.Array) -> tuple[jax.Array, jax.Array]:
        """A weighted mean commutes with the heads' affine maps, so it is taken once, before."""
        theta = self.param("theta", lambda _: jnp.array([_HALF, 2.2 - _HALF]))
        strength, mixing = nn.sigmoid(10 ** jnp.stack([theta[0], 2.2 - theta[1]]) - 6)
        totals = 1 + mixing * hop.targets(hop.degrees)[:, None]
        return (hop.targets(h) + mixing * hop.sum(h)) / totals, strength

    @nn.nowrap
    def _gatv2(self, hop: Hop, h: jax.Array, smooth: jax.Array, strength: jax.Array) -> jax.Array:
        width = self.heads * self.hidden
        source = strength * _Affine(width, name="source")(smooth)
        target = strength * _Affine(width, name="target")(hop.targets(smooth))
        values = _Affine(width, name="value")(h).reshape(len(h), self.heads, -1)
        attended = self._attention(hop.adjacency, source, target) @ values
        return attended.reshape(-1, width) + self.param("bias", nn.zeros, (width,))

    @nn.nowrap
    def _gcnii(self, hop: Hop, h: jax.Array, smooth: jax.Array, strength: jax.Array) -> jax.Array:
        if self.hidden % self.heads:
            raise UserError(f"hidden={self.hidden} must be a multiple of the {self.heads} heads.")
        keys = strength * _Affine(self.hidden, name="source")(smooth)
        attention = self._attention(hop.adjacency, keys, keys)
        sizes = jnp.asarray(hop.degrees) + 1

        def rescaled(weight: jax.Array, i: jax.Array, j: jax.Array) -> jax.Array:
            return weight * jnp.where(i == j, sizes[i], jnp.sqrt(sizes[i] / sizes[j]))[..., None]

        messages = attention.map(rescaled) @ h.reshape(len(h), self.heads, -1)
        mixed = (1 - self.alpha) * messages.reshape(-1, self.hidden) + self.alpha * hop.targets(h)
        beta = jnp.log1p(self.theta)
        return (1 - beta) * mixed + beta * Linear(self.hidden, False, name="layer1")(mixed)

    @nn.nowrap
    def _attention(self, edges: Sparse, source: jax.Array, target: jax.Array) -> Sparse:
        width = source.shape[1]
        scorer = self.param("attention", nn.ones, (width,))
        own_head = jnp.repeat(jnp.eye(self.heads), width // self.heads, axis=0)
        pairs = nn.leaky_relu(edges.at_rows(target) + edges.at_columns(source), self.negative_slope)
        scores = transform(pairs.reshape(-1, width), scorer[:, None] * own_head)
        return edges.with_values(edges.softmax(scores.reshape(*pairs.shape[:2], self.heads)))


class _Affine(nn.Module):
    """Glorot weights, with the bias of PyTorch's dense layer."""

    width: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        bound = x.shape[1] ** -0.5
        bias = self.param("bias", jax.random.uniform, (self.width,), float, -bound, bound)
        return transform(x, self.param("kernel", glorot, (x.shape[1], self.width))) + bias
