"""GraphSAGE with skip connections and layer normalisation (Platonov et al., ICLR 2023)."""

import functools
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph import hops
from glnoise.limits import Dropout, Width
from glnoise.models.base import Layered, Linear

_dense = functools.partial(Linear, fan_in=True)
_gelu = functools.partial(nn.gelu, approximate=False)
_norm = functools.partial(nn.LayerNorm, epsilon=1e-5, use_fast_variance=False)


class ResidualSAGE(Layered):
    """Each block adds a two-layer MLP of [G ‖ the neighbours' mean G], where G = LayerNorm(H).

    A node's own state stays apart from its neighbours', which suits heterophilous graphs.

    Shapes: features `[N, F]` → logits `[N, C]`.
    Paper: https://arxiv.org/abs/2302.11640

    Attributes:
      layers: The number of blocks.
      dropout: The rate after each linear map but the last.
    """

    hidden: Width = 512
    dropout: Dropout = 0.2

    training_defaults: ClassVar = {"lr": 3e-5, "weight_decay": 0.0, "epochs": 1000}

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> jax.Array:
        def layer(name: str, x: jax.Array) -> jax.Array:
            return self.drop(_dense(self.hidden, name=name)(x), graph, self.dropout, train)

        h = _gelu(layer("layer0", graph.nodes))
        for index, hop in enumerate(hops(graph, self.reach), start=1):
            g = _norm(name=f"norm{index}")(h)
            both = jnp.concatenate([hop.targets(g), hop.mean(g)], axis=1)
            h = hop.targets(h) + layer(f"layer{index}_out", _gelu(layer(f"layer{index}", both)))
        return _dense(self.num_classes, name="head")(_norm(name="head_norm")(h))
