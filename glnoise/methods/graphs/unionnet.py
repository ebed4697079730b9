"""Unified robust training (Li, Yin and Chen, PAKDD 2021)."""

import jax
import jax.numpy as jnp
from jax.scipy.special import xlogy

from glnoise.graph import Listed
from glnoise.graph.segments import gather
from glnoise.graph.walks import Walker
from glnoise.limits import Count, Epoch, LossWeight, Mix
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks.networks import with_hidden
from glnoise.methods.blocks.phases import Phase, fitted
from glnoise.methods.blocks.terms import at_label, cross_entropy, predicted_at
from glnoise.methods.supervised import Training, descend, with_dropout
from glnoise.models import GCN

_Task = Task[None, tuple[Listed, Walker], None]


def unionnet(
    model: GCN,
    training: Training,
    *,
    correction: Mix = 0.5,
    prior: LossWeight = 2.0,
    walk_length: Count = 10,
    warmup: Epoch = Phase(40, of=100),
) -> Method:
    """The nodes on a random walk vote on each label, which is then reweighted and corrected.

      L = ⟨(1 − c)vᵧ·CE(p, y) + c·max v·CE(p, argmax v)⟩ + `prior`·KL(label shares‖⟨p⟩)

    v is the vote, weighted by the softmax of the hidden vectors' products, and c is `correction`.

    Shapes: walks `[n, walk_length]`; v `[n, C]`; logits `[N, C]`.
    Paper: https://doi.org/10.1007/978-3-030-75762-5_42

    Args:
      correction: The weight of the loss on the vote's winner. The given label's gets the rest.
      prior: The weight of keeping the mean prediction near the labels' frequencies.
      walk_length: How many nodes vote.
      warmup: Epochs of plain cross entropy.
    """
    warmup = fitted(warmup, training)

    def setup(key: Array, task: _Task) -> tuple[Listed, Walker]:
        return task.listed(), Walker.on(task.graph)

    def vote(key: Array, params: Params, task: _Task) -> Array:
        listed, walker = task.derived
        logits, h = with_hidden(model, params, task.graph)
        voters = walker.walk(key, listed.ids, walk_length)
        say = jax.nn.softmax((h[listed.ids, None] * h[voters]).sum(axis=-1))
        classes = predicted_at(~task.train, logits, task.labels)[voters]
        return (say[..., None] * jax.nn.one_hot(classes, model.num_classes)).sum(axis=1)

    def terms(key: Array, params: Params, task: _Task, epoch: Array) -> Terms:
        (ids, used), (walk_key, dropout_key) = task.derived[0], jax.random.split(key)
        votes = jax.lax.stop_gradient(vote(walk_key, params, task))
        logits = gather(with_dropout(model, dropout_key, params, task.graph), ids)
        labels, is_warm = task.labels[ids], epoch >= warmup
        trust = jnp.where(is_warm, (1 - correction) * at_label(votes, labels), 1)
        corrected = votes.max(axis=1) * cross_entropy(logits, votes.argmax(axis=1))
        weights = used * task.weights(model.num_classes)[ids]
        shares = weights / jnp.maximum(weights.sum(), 1)
        frequencies = shares @ jax.nn.one_hot(labels, model.num_classes)
        predicted = jnp.maximum(shares @ jax.nn.softmax(logits), 1e-12)
        drift = (xlogy(frequencies, frequencies) - frequencies * jnp.log(predicted)).sum()
        return {
            "reweighted": masked_mean(trust * cross_entropy(logits, labels), weights),
            "corrected": is_warm * correction * masked_mean(corrected, weights),
            "prior": is_warm * prior * drift,
        }

    return descend(model, training, terms)._replace(setup=setup, warmup=warmup)
