"""Bootstrapped graph latents (Thakoor et al., ICLR 2022), and a linear probe on them."""

from typing import NamedTuple

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from glnoise.graph import node_mask, views
from glnoise.graph.features import unit_rows
from glnoise.limits import Count, DropRate, Positive, Rate, Share, Weight
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Params, Schedule, Task, Terms
from glnoise.methods.blocks.probe import probe
from glnoise.models import Linear
from glnoise.models.base import Network
from glnoise.models.normalised_gcn import Encoder


class _Predictor(Network):
    @nn.compact
    def __call__(self, h: Array) -> Array:
        inner = nn.PReLU(negative_slope_init=0.25)(Linear(4 * h.shape[1], fan_in=True)(h))
        return Linear(h.shape[1], fan_in=True)(inner)


class _Bootstrap(NamedTuple):
    """The online encoder's and the predictor's parameters, the target encoder's, and AdamW's."""

    learned: Params
    target: Params
    opt_state: optax.OptState


def bgrl(
    num_classes: int,
    schedule: Schedule,
    *,
    embedding: Count = 128,
    momentum: Share = 0.99,
    pre_epochs: Count = 1000,
    pre_lr: Positive = 5e-4,
    pre_decay: Weight = 1e-5,
    first_features: Rate = 0.3,
    first_edges: DropRate = 0.2,
    second_features: Rate = 0.4,
    second_edges: DropRate = 0.4,
) -> Method:
    """One view's embedding predicts the other's, as a slowly following copy encodes it.

      L = mean over all nodes of 2 − cos(g(h¹), h̃²) − cos(g(h²), h̃¹)

    hᵏ is view k's embedding, h̃ᵏ the copy's, and g the predictor. A `probe` then classifies h.

    Shapes: h `[N, embedding]`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/2102.06514

    Args:
      embedding: The encoder's output width. Its first layer is twice as wide.
      momentum: The share of its parameters that the copy keeps at first. It rises to 1.
      pre_epochs: The encoder's training. The learning rate rises to `pre_lr` over a tenth of it,
        and falls along a cosine. `pre_decay` is AdamW's.
      first_features: The share of the feature columns that the first view lacks, and so on.
    """
    network = Encoder([2 * embedding, embedding])
    predictor = _Predictor()

    def learning_rate(epoch: chex.Numeric) -> Array:
        done = epoch / pre_epochs
        return pre_lr * jnp.where(done < 0.1, done / 0.1, _falling((done - 0.1) / 0.9))

    adamw = optax.adamw(learning_rate, weight_decay=pre_decay)

    def init(key: Array, task: Task) -> _Bootstrap:
        keys = jax.random.split(key, 3)
        online, target = (network.init(key, task.graph) for key in keys[:2])
        learned = online, predictor.init(keys[2], jnp.zeros((1, embedding)))
        return _Bootstrap(learned, target, adamw.init(learned))

    def step(key: Array, state: _Bootstrap, task: Task, epoch: Array) -> tuple[_Bootstrap, Terms]:
        first_key, second_key = jax.random.split(key)
        first = views.perturb(first_key, task.graph, first_features, first_edges)
        second = views.perturb(second_key, task.graph, second_features, second_edges)

        def loss(learned: Params) -> Array:
            cosines = sum(
                unit_rows(predictor.apply(learned[1], network.apply(learned[0], own)))
                * unit_rows(network.apply(state.target, other))
                for own, other in ((first, second), (second, first))
            )
            return masked_mean(2 - jnp.sum(cosines, axis=1), node_mask(task.graph))

        value, gradients = jax.value_and_grad(loss)(state.learned)
        updates, moments = adamw.update(gradients, state.opt_state, state.learned)
        learned: Params = optax.apply_updates(state.learned, updates)
        pull = (1 - momentum) * _falling(epoch / pre_epochs)
        target = optax.incremental_update(learned[0], state.target, pull)
        return _Bootstrap(learned, target, moments), {"bootstrap": value}

    def embed(state: _Bootstrap, task: Task) -> Array:
        return network.apply(state.learned[0], task.graph)

    return probe(Method(init, step, embed, Schedule(pre_epochs)), num_classes, schedule)


def _falling(progress: Array) -> Array:
    return (1 + jnp.cos(jnp.pi * progress)) / 2
