"""The network of GRAND (Feng et al., NeurIPS 2020)."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph import full_hop, node_ids
from glnoise.graph.features import dense, scale_rows
from glnoise.graph.filters import power_series
from glnoise.graph.keyed_dropout import survives
from glnoise.limits import Depth, Dropout, Rate, Width
from glnoise.models.base import Linear, Model, is_off


class RandomPropagation(Model):
    """Drops whole nodes' features, averages Â⁰X to ÂᴷX, and applies a two-layer MLP.

      Z = MLP(meanₖ ÂᵏMX), for a random diagonal mask M

    Shapes: features `[N, F]` → logits `[N, C]`.
    Paper: https://arxiv.org/abs/2005.11079

    Attributes:
      steps: K.
      node_dropout: The share of the nodes whose features are zeroed. Nothing is rescaled.
      input_dropout: The rate on the features.
      authors_dropout: Apply it after the smoothing, as the authors do. That means smoothing all F
        features, and not only the `hidden` ones, which can take twenty times as long.
      dropout: The rate on the hidden layer.
    """

    hidden: Width = 32
    steps: Depth = 8
    node_dropout: Rate = 0.5
    input_dropout: Dropout = 0.5
    authors_dropout: bool = False
    dropout: Dropout = 0.5

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> jax.Array:
        def smooth(x: jax.Array) -> jax.Array:
            return power_series(full_hop(graph), x, self.steps) / (self.steps + 1)

        ids, first = node_ids(graph), Linear(self.hidden, fan_in=True, name="layer0")
        if train:
            kept = survives(self.make_rng("dropout"), ids, jnp.uint32(0), self.node_dropout)
        else:
            kept = jnp.full(len(ids), 1 - self.node_dropout)
        x = scale_rows(graph.nodes, kept)
        if train and self.authors_dropout and not is_off(self.input_dropout):
            h = first(self.drop(smooth(dense(x)), graph, self.input_dropout, train))
        else:
            h = first(self.drop(x, graph, self.input_dropout, train), smooth)
        h = self.drop(nn.relu(h), graph, self.dropout, train)
        return Linear(self.num_classes, fan_in=True, name="layer1")(h)
