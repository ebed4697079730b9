"""RNCGLN's network: a transformer over all nodes, with attention linear in their number."""

import functools
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.errors import UserError
from glnoise.graph import Scalar, node_mask
from glnoise.graph.features import row_totals, unit_sum_rows
from glnoise.graph.sparse import Features
from glnoise.limits import Depth, Dropout, Width
from glnoise.models.base import Linear, Model, transform

_dense = functools.partial(Linear, fan_in=True)


class Transformer(Model):
    """Returns the logits, and the embeddings that a contrastive loss compares. It reads no edge.

      H ← H + softmax(Q)·softmax(K)ᵀV·W,  H ← H + MLP(H), each on normalised rows

    Shapes: features `[N, F]` → logits `[N, C]` and embeddings `[N, hidden]`.
    Paper: https://ojs.aaai.org/index.php/AAAI/article/view/29668

    Attributes:
      layers: The number of blocks, which start with equal parameters.
      heads: They share `hidden`.
      feedforward: The inner width of each block's two-layer network.
      input_dropout: The rate on the embedded features.
      dropout: The rate within and after each two-layer network.
    """

    hidden: Width = 128
    layers: Depth = 2
    heads: Width = 8
    feedforward: Width = 256
    input_dropout: Dropout = 0.4
    dropout: Dropout = 0.4

    training_defaults: ClassVar = {"lr": 5e-4, "epochs": 500}

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> tuple[jax.Array, jax.Array]:
        if self.hidden % self.heads:
            raise UserError(f"hidden={self.hidden} must be a multiple of the {self.heads} heads.")
        embedded = _NormalisedInput(self.hidden, name="layer0")(unit_sum_rows(graph.nodes))
        x = h = self.drop(embedded, graph, self.input_dropout, train)
        block = _Block(self.hidden, self.heads, self.feedforward, self.dropout, parent=None)

        def identical(key: jax.Array) -> list[Any]:
            return [block.init(key, h, graph)["params"]] * self.layers

        for params in self.param("blocks", identical):
            keys = {"dropout": self.make_rng("dropout")} if train else {}
            x = block.apply({"params": params}, x, graph, train, rngs=keys)
        return nn.relu(_dense(self.num_classes, name="head")(x)), _Norm(name="contrast")(h)


class _Block(Model):
    """Its `num_classes` is its width."""

    heads: int
    feedforward: int
    dropout: Scalar

    @nn.compact
    def __call__(self, x: jax.Array, graph: GraphsTuple, train: bool = False) -> jax.Array:
        size, width = x.shape
        q, k, v = jnp.split(_dense(3 * width, name="qkv")(_Norm()(x)), 3, axis=1)
        q = nn.softmax(q.reshape(size, self.heads, -1)).reshape(size, width)
        k = nn.softmax(k, axis=0, where=node_mask(graph)[:, None])
        head = jnp.arange(width) // (width // self.heads)
        x += _dense(width, name="out")(q @ jnp.where(head[:, None] == head, k.T @ v, 0))
        inner = nn.relu(_dense(self.feedforward, name="up")(_Norm()(x)))
        inner = self.drop(inner, graph, self.dropout, train)
        return x + self.drop(_dense(width, name="down")(inner), graph, self.dropout, train)


def _deviation(squares: jax.Array, width: int) -> jax.Array:
    """The unbiased standard deviation plus 1e-6, from the sum of squares about the mean."""
    return jnp.sqrt(jnp.maximum(squares / max(width - 1, 1), 1e-24)) + 1e-6


class _Norm(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        width, x = x.shape[1], x - x.mean(axis=1, keepdims=True)
        x /= _deviation(jnp.square(x).sum(axis=1, keepdims=True), width)
        return x * self.param("scale", nn.ones, (width,)) + self.param("bias", nn.zeros, (width,))


class _NormalisedInput(nn.Module):
    """Layer normalisation and then a dense layer, rearranged so that sparse rows stay sparse."""

    width: int

    @nn.compact
    def __call__(self, x: Features) -> jax.Array:
        count, bound = x.shape[1], x.shape[1] ** -0.5
        kernel, bias = (
            self.param(name, jax.random.uniform, shape, float, -bound, bound)
            for name, shape in (("kernel", (count, self.width)), ("bias", (self.width,)))
        )
        scaled = self.param("scale", nn.ones, (count,))[:, None] * kernel
        mean = row_totals(x, lambda value: value)[:, None] / count
        deviation = _deviation(row_totals(x, jnp.square)[:, None] - count * mean**2, count)
        y = (transform(x, scaled) - mean * scaled.sum(axis=0)) / deviation
        return y + self.param("offset", nn.zeros, (count,)) @ kernel + bias
