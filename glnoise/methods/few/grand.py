"""Graph random neural networks (Feng et al., NeurIPS 2020)."""

import jax
import jax.numpy as jnp

from glnoise.graph import node_mask
from glnoise.limits import Depth, LossWeight, Temperature
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks.terms import given_label_loss, sharpened
from glnoise.methods.supervised import Training, descend, with_dropout
from glnoise.models.grand import RandomPropagation


def grand(
    model: RandomPropagation,
    training: Training,
    *,
    samples: Depth = 4,
    consistency: LossWeight = 1.0,
    temperature: Temperature = 0.5,
) -> Method:
    """Several random passes learn the labels, and their own sharpened mean on all nodes.

      L = meanₛ ⟨CE(pˢ, y)⟩ + `consistency`·meanₛ mean ‖pˢ − sharpen(meanₛ pˢ)‖²

    Shapes: p `[samples, N, C]`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/2005.11079

    Args:
      samples: The passes in a step.
      consistency: The weight of their squared distance from that mean.
      temperature: The mean is raised to its inverse, and normalised.
    """

    def terms(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
        keys = jax.random.split(key, samples)
        logits = jax.lax.map(lambda key: with_dropout(model, key, params, task.graph), keys)
        p = jax.nn.softmax(logits)
        target = sharpened(jax.lax.stop_gradient(p).mean(axis=0), temperature)
        distances = jnp.square(p - target).sum(axis=2).mean(axis=0)
        return {
            "supervised": jax.vmap(lambda own: given_label_loss(own, task))(logits).mean(),
            "consistency": consistency * masked_mean(distances, node_mask(task.graph)),
        }

    return descend(model, training, terms)
