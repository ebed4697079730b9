"""Resurrecting label propagation (Cheng, Shan, Shen, Li, Luo and Li, KDD 2024)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from glnoise.limits import Count, Mix, Share
from glnoise.methods.base import Array, Method, Schedule, Task, Terms
from glnoise.methods.blocks import ranking
from glnoise.methods.blocks.terms import given_label_loss, predicted_at
from glnoise.methods.supervised import Training, TrainState, supervised
from glnoise.models.glognn import GloGNN
from glnoise.runtime.batching import when, where


class _Round(NamedTuple):
    """The latest round's network, the best so far, the working labels, and the trusted nodes."""

    latest: TrainState
    best: TrainState
    labels: Array
    trusted: Array


def r2lp(
    model: GloGNN,
    training: Training,
    trusted: Array | None = None,
    *,
    rounds: Count = 10,
    select_share: Mix = 0.5,
    spread: Mix = 0.5,
    trusted_weight: Mix = 0.75,
    noisy_weight: Share = 0.5,
) -> Method:
    """Trains in rounds. After each, propagated labels move the surest noisy nodes to the trusted.

    An epoch of its schedule is a round, and `training` is that of each round.

      F = (I + `spread`·Z)(a·Y_trusted + (1 − a)(b·Y_noisy + (1 − b)P))

    Z is GloGNN's learned relation between the nodes, a is `trusted_weight` and b `noisy_weight`.
    The noisy nodes of highest F become trusted, with its class.

    Shapes: F and the logits `[N, C]`; Z `[N, N]` is never formed.
    Paper: https://arxiv.org/abs/2310.16560

    Args:
      trusted: `bool[N]`, the training labels known to be right. While none is, all are used.
      rounds: How many.
      select_share: The share of the noisy nodes that a round moves.
      spread: The weight of the propagated scores, beside a node's own.
      trusted_weight: The weight of the trusted labels among what is propagated.
      noisy_weight: The noisy labels' share of the rest, beside the predictions.
    """
    learner = supervised(model, training)

    def init(key: Array, task: Task) -> _Round:
        start = learner.init(key, task)
        return _Round(
            start, start, task.labels, task.train & (False if trusted is None else trusted)
        )

    def promote(state: _Round, task: Task) -> tuple[Array, Array]:
        h, seen = model.apply(state.best.params, task.graph, mutable="intermediates")
        [first] = seen["intermediates"]["first"]
        noisy = task.train & ~state.trusted
        weights = jnp.where(state.trusted, trusted_weight, (1 - trusted_weight) * noisy_weight)
        scores = weights[:, None] * jax.nn.one_hot(state.labels, model.num_classes)
        scores += (1 - trusted_weight) * (1 - noisy_weight) * jax.nn.softmax(h)
        scores += spread * model.relate(task.graph, first, h, scores, jnp.ones(1))
        moved = ranking.smallest(-scores.max(axis=1), noisy, ranking.count_of(noisy, select_share))
        return predicted_at(moved, scores, state.labels), state.trusted | moved

    def lesson(labels: Array, trusted: Array, task: Task) -> Task:
        used = jnp.where(trusted.any(), trusted, task.train)
        return task._replace(labels=jnp.where(used, labels, -1), train=used)

    def train_round(key: Array, state: _Round, task: Task, number: Array) -> _Round:
        labels, trusted = when(number > 0, lambda: promote(state, task), state[2:])
        resumed = learner._replace(init=lambda key, task: state.best)
        stage = task.fit(key, resumed, lesson(labels, trusted, task))
        return _Round(stage.state, state.best, labels, trusted)

    def step(key: Array, state: _Round, task: Task, number: Array) -> tuple[_Round, Terms]:
        # The loop takes one step more than it scores, which here would be a whole round.
        state = when(number < rounds, lambda: train_round(key, state, task, number), state)
        own = lesson(state.labels, state.trusted, task)
        return state, {"supervised": given_label_loss(learner.predict(state.latest, own), own)}

    def react(state: _Round, task: Task, improved: Array) -> _Round:
        return state._replace(best=where(improved[0], state.latest, state.best))

    return Method(
        init,
        step,
        lambda state, task: learner.predict(state.latest, task),
        Schedule(rounds, select=training.select),
        lambda state: learner.penalty(state.latest),
        react,
        params=lambda best: best.state.latest.params,
    )
