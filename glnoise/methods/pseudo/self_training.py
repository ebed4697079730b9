"""Self-training in stages (Li, Han and Wu, AAAI 2018), and M3S (Sun, Lin and Zhu, AAAI 2020).

All three take `stages`, each of which trains a fresh network for `pre_epochs` and then adds its
share of each class's quota. The last network goes on training, under the usual selection.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from glnoise.graph import node_mask
from glnoise.graph.features import unit_rows
from glnoise.limits import Count
from glnoise.methods.base import Array, Method, Round, State, Task, Terms
from glnoise.methods.blocks.clustering import classes_of_clusters, k_means
from glnoise.methods.blocks.quotas import best_of_each, quotas
from glnoise.methods.blocks.rounds import unlabelled, with_labels
from glnoise.methods.blocks.stages import unselected
from glnoise.methods.blocks.terms import confidence, predicted_at
from glnoise.methods.few.grafn import grafn
from glnoise.methods.supervised import Training, supervised
from glnoise.models import Model, NormalisedGCN
from glnoise.models.adapter import any_model

# (key, state, task, labels so far) -> the class that a node may be given
Veto = Callable[[Array, State, Task, Array], Array]


class _Stages(NamedTuple):
    """The last stage's network, the labels after it, and each stage's record."""

    state: State
    labels: Array
    rounds: Round


@any_model
def self_training(
    model: Model, training: Training, *, stages: Count = 5, pre_epochs: Count = 200
) -> Method:
    """Adds each class's most confident predictions.

      each stage adds ⌈quota_c / `stages`⌉ nodes predicted as c, by max p

    Shapes: `derived.labels` `int32[N]`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/1801.07606
    """
    return _staged(_on_memory(model, training), model.num_classes, stages, pre_epochs)


def m3s(
    model: NormalisedGCN,
    training: Training,
    *,
    stages: Count = 5,
    pre_epochs: Count = 200,
    clusters: Count = 200,
) -> Method:
    """Adds them only where the node's cluster of embeddings lies nearest to that class too.

      keep i if argmax pᵢ = argmin_c ‖centre(cluster of i) − mean of class c‖

    Shapes: centres `[clusters, hidden]`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/1902.11038
    """

    def veto(key: Array, state: State, task: Task, labels: Array) -> Array:
        h = unit_rows(model.apply(state.params, task.graph, method="with_embeddings")[1])
        nodes = node_mask(task.graph)
        groups = k_means(key, h, nodes, clusters)
        pool = nodes & (labels < 0)
        return classes_of_clusters(h, groups, pool, labels, clusters, model.num_classes)

    return _staged(_on_memory(model, training), model.num_classes, stages, pre_epochs, veto)


def grafn_pseudo(
    model: NormalisedGCN,
    training: Training,
    *,
    stages: Count = 5,
    pre_epochs: Count = 200,
    **settings: Any,
) -> Method:
    """Self-training with GraFN, and its settings. Only its supervised term sees pseudo-labels.

      L = that of `grafn`, with the labels of `self_training` in its first term

    Shapes: logits `[N, C]`.
    Paper: https://arxiv.org/abs/2204.01303
    """
    return _staged(grafn(model, training, **settings), model.num_classes, stages, pre_epochs)


def _on_memory(model: Model, training: Training) -> Method:
    """Plain training on the labels in `task.memory`."""
    plain = supervised(model, training)

    def step(key: Array, state: State, task: Task, epoch: Array) -> tuple[State, Terms]:
        return plain.step(key, state, with_labels(task, task.memory), epoch)

    return plain._replace(step=step, reach=None)


def _staged(
    learner: Method, num_classes: int, stages: int, epochs: int, veto: Veto | None = None
) -> Method:
    brief = unselected(learner, epochs)

    def setup(key: Array, task: Task) -> _Stages:
        counts = jnp.ceil(quotas(task, num_classes) / stages)

        def stage(carry: tuple[State, Array], key: Array) -> tuple[tuple[State, Array], Round]:
            labels, (fit_key, veto_key) = carry[1], jax.random.split(key)
            state = task.fit(fit_key, brief, task._replace(memory=labels)).state
            logits = learner.predict(state, task)
            predicted, is_free = logits.argmax(axis=1), unlabelled(labels, task)
            eligible = is_free[:, None] & (predicted[:, None] == jnp.arange(num_classes))
            scores = jnp.broadcast_to(confidence(logits)[:, None], logits.shape)
            added = best_of_each(scores, eligible, counts).any(axis=1)
            if veto is not None:
                added &= predicted == veto(veto_key, state, task, labels)
            grown = predicted_at(added, logits, labels)
            return (state, grown), Round(grown, logits)

        blank = jax.eval_shape(lambda: learner.init(key, task))
        start = jax.tree.map(jnp.zeros_like, blank), task.labels
        (state, labels), history = jax.lax.scan(stage, start, jax.random.split(key, stages))
        return _Stages(state, labels, history)

    def step(key: Array, state: State, task: Task, epoch: Array) -> tuple[State, Terms]:
        return learner.step(key, state, task._replace(memory=task.derived.labels), epoch)

    return learner._replace(
        init=lambda key, task: task.derived.state,
        step=step,
        setup=setup,
        rounds=lambda derived: derived.rounds,
    )
