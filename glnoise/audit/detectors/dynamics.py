"""Detectors that watch how quickly a GCN learns each label. Here a label does train its judge."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jraph import GraphsTuple

from glnoise import methods, models, runtime, training
from glnoise.audit.detectors.case import Case, Ranking
from glnoise.audit.detectors.stacked import capped
from glnoise.data import Split
from glnoise.methods.blocks.mixture import lower_component
from glnoise.methods.blocks.terms import at_label, cross_entropy
from glnoise.methods.supervised import with_dropout

_EPOCHS = 100


def area_under_margin(case: Case) -> Ranking:
    """Pleiss et al., NeurIPS 2020. Labels planted in an extra class show how low wrong ones lie."""
    classes, nodes = case.workspace.num_classes, np.flatnonzero(case.is_given)
    order = np.random.default_rng(case.seed).permutation(len(nodes))
    count = max(len(nodes) // (classes + 1), 1)
    run, excess = averaged(case, classes + 1, margin), np.full((2, len(nodes)), np.nan)
    for own, planted in zip(excess, (order[:count], order[-count:]), strict=True):
        labels = case.labels.copy()
        labels[nodes[planted]] = classes
        areas = run(labels)[nodes]
        own[:] = np.percentile(areas[planted], 99) - areas
        own[planted] = np.nan
    scores = np.nanmean(excess, axis=0)
    return capped(Ranking(scores, scores >= 0), case.model)


def gaussian_mixture(case: Case) -> Ranking:
    """BeGIN's detector (Kim et al., 2025): two Gaussians on each label's mean training loss."""
    losses = averaged(case, case.workspace.num_classes, cross_entropy)(case.labels)[case.is_given]
    is_high = np.asarray(
        lower_component(jnp.asarray(losses), jnp.ones((len(losses), 1), bool), 1) < 0.5
    )
    return capped(Ranking(losses, is_high & (losses > np.median(losses))), case.model)


def margin(logits: jax.Array, labels: jax.Array) -> jax.Array:
    is_other = labels[:, None] != jnp.arange(logits.shape[1])
    return at_label(logits, labels) - logits.max(axis=1, where=is_other, initial=-jnp.inf)


def averaged(
    case: Case, num_classes: int, measure: Callable[[jax.Array, jax.Array], jax.Array]
) -> Callable[[np.ndarray], np.ndarray]:
    """A function of the labels: `measure(logits, labels)`, with dropout on, over all epochs."""
    model, key = models.GCN(num_classes), jax.random.key(case.seed)

    def add(state: methods.TrainState, task: methods.Task, epoch: jax.Array) -> jax.Array:
        logits = with_dropout(model, jax.random.fold_in(key, epoch), state.params, task.graph)
        return task.memory + measure(logits, task.labels) / _EPOCHS

    plain = methods.supervised(model, methods.Training(_EPOCHS, select="last"))
    method = methods.remembering(plain, lambda _, task: jnp.zeros(len(task.train)), before_step=add)

    def run(labels: jax.Array, graph: GraphsTuple) -> jax.Array:
        split = Split(labels >= 0, labels < -1, labels < -1)
        return training.train(key, method, graph, labels, split).checkpoint.state.memory

    compiled = runtime.jit(run)
    return lambda labels: np.asarray(compiled(labels, case.workspace.graph), float)
