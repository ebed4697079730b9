"""SEAL (Zhang and Chen, NeurIPS 2018): classifies the subgraph that encloses a pair."""

import functools
from typing import Annotated, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from glnoise.graph import dropout
from glnoise.graph.keyed_dropout import survives
from glnoise.graph.propagation import inverse_root
from glnoise.graph.subgraphs import LABELS, Subgraphs
from glnoise.graph.tiles import Array, take
from glnoise.graph.views import drop_rows
from glnoise.limits import Count, Dropout, Limit, Share, Width
from glnoise.models.base import Linear, Model

# The convolution needs five rows, after pooling by two.
FEWEST_ROWS = 10
_WINDOW = 5


class SEAL(Model):
    """Four graph convolutions on structural labels, sort pooling, and a convolutional head.

      Hᵏ⁺¹ = tanh(ÂHᵏW + b),  logit = head(SortPool(H¹ ‖ … ‖ H⁴))

    Shapes: adjacency `[P, nodes, nodes]` and labels `[P, nodes]` → logits `[P]`.
    Paper: https://arxiv.org/abs/1802.09691

    Attributes:
      hidden: The width of the labels' embedding and of the first three layers.
      dropout: The rate before the last layer.
      max_nodes: Larger subgraphs are cut short.
      batch: The pairs in a step.
      selection_share: The share of the validation pairs that selects the epoch.
    """

    hidden: Width = 32
    dropout: Dropout = 0.5
    max_nodes: Annotated[int, Limit("from 10 to 128", lambda x: FEWEST_ROWS <= x <= 128)] = 32
    batch: Count = 32
    selection_share: Share = 0.2

    training_defaults: ClassVar = {"epochs": 2, "lr": 1e-4, "weight_decay": 0.0}

    @nn.compact
    def __call__(
        self, subgraphs: Subgraphs, rows: int, train: bool = False, view: Array | None = None
    ) -> Array:
        """Each subgraph's logit, from its top `rows` nodes. `view` is a row of `Views.rates`."""
        adjacency, labels = subgraphs
        count, width = labels.shape
        table = self.param("labels", nn.initializers.normal(1.0), (LABELS, self.hidden))
        h, ids = take(table, jnp.maximum(labels, 0).ravel()), jnp.arange(count * width)
        if view is not None:
            row_key, edge_key = jax.random.split(self.make_rng("dropout"))
            h = drop_rows(row_key, h, ids, view[0], view[2])
            adjacency &= survives(edge_key, ids.reshape(count, -1, 1), ids[:width], view[1])
        looped = adjacency + jnp.eye(width, dtype=jnp.float32)
        scale = inverse_root(looped.sum(axis=2))
        convolution = scale[:, :, None] * looped * scale[:, None]

        def propagate(x: Array) -> Array:
            return (convolution @ x.reshape(count, width, -1)).reshape(x.shape)

        layers = []
        for index, size in enumerate([self.hidden] * 3 + [1]):
            h = jnp.tanh(Linear(size, name=f"layer{index}")(h, propagate))
            layers.append(h.reshape(count, width, size))
        top = sort_pool(jnp.concatenate(layers, axis=2), labels >= 0, rows - rows % 2)

        dense = functools.partial(Linear, fan_in=True)
        h = nn.relu(dense(16, name="rows")(top.reshape(-1, top.shape[2]))).reshape(count, -1, 16)
        h = jnp.maximum(h[:, ::2], h[:, 1::2])
        windows = jnp.stack([h[:, at : at + _WINDOW] for at in range(rows // 2 - _WINDOW + 1)], 1)
        h = nn.relu(dense(32, name="windows")(windows.reshape(-1, 16 * _WINDOW)))
        h = nn.relu(dense(128, name="dense")(h.reshape(count, -1)))
        if train:
            h = dropout(self.make_rng("dropout"), h, self.dropout, ids)
        return dense(1, name="logit")(h)[:, 0]


def sort_pool(x: Array, is_node: Array, rows: int) -> Array:
    """`[P, rows, channels]`: the nodes by falling last channel, and then zeros."""
    keys, places = jnp.where(is_node, x[..., -1], -jnp.inf), jnp.arange(x.shape[1])
    own, other = keys[:, :, None], keys[:, None]
    # Counting and multiplying needs neither a sort nor, in the gradient, a scatter.
    ranks = ((other > own) | ((other == own) & (places < places[:, None]))).sum(axis=2)
    return (jax.nn.one_hot(ranks, rows, axis=1, dtype=x.dtype) * is_node[:, None]) @ x
