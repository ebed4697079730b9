"""Generalised PageRank network (Chien, Peng, Li and Milenkovic, ICLR 2021)."""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph import hops
from glnoise.limits import Depth, Rate, Teleport
from glnoise.models.mlp import MLP


class GPRGNN(MLP):
    """Σₖ γₖÂᵏH for an MLP's logits H. The learned γ may be negative, which suits heterophily.

    Shapes: γ `[steps + 1]`; features `[N, F]` → logits `[N, C]`.
    Paper: https://arxiv.org/abs/2006.07988

    Attributes:
      steps: The highest power of Â.
      teleport: γ starts as the weights of personalised PageRank with this probability.
      logit_dropout: The rate on H.
    """

    steps: Depth = 10
    teleport: Teleport = 0.1
    logit_dropout: Rate = 0.5

    training_defaults: ClassVar = {"decay_on": "layer"}

    @property
    def steps_after(self) -> int:
        return self.steps

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> jax.Array:
        power = self.drop(self.classify(graph, train), graph, self.logit_dropout, train)
        remaining = jnp.cumprod(jnp.append(1.0, jnp.full(self.steps, 1 - self.teleport)))
        gamma = self.param("gamma", lambda _: remaining - jnp.append(remaining[1:], 0.0))
        logits = gamma[0] * power
        for k, hop in enumerate(hops(graph, self.steps), start=1):
            power = hop.symmetric(power, self_loops=1.0)
            logits = hop.targets(logits) + gamma[k] * power
        return logits
