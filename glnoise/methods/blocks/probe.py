"""A linear classifier on embeddings that were learned without labels."""

import dataclasses

import jax
import jax.numpy as jnp

from glnoise.graph.features import unit_rows
from glnoise.methods.base import Array, Method, Schedule, Task, Terms
from glnoise.methods.blocks.stages import unselected
from glnoise.models.embeddings import shown

_COSTS = 21
_NEWTON_STEPS = 4


def probe(encoder: Method, num_classes: int, schedule: Schedule) -> Method:
    """One-against-rest logistic regression, ½‖w‖² + κΣ log(1 + e^(∓wᵀz)), on unit embeddings.

    Epoch t solves it for κ = 2^(t − 10), from the solution before, so validation chooses κ.
    Each run trains the `encoder`, whose `predict` gives the embeddings. It gets no label, and so
    has nothing to select by.
    """

    def setup(key: Array, task: Task) -> Array:
        nobody = jnp.zeros_like(task.train)
        blind = task._replace(labels=jnp.full(len(nobody), -1), train=nobody, validation=nobody)
        # With nothing to select, the embeddings of the epochs before the last are not needed.
        silent = encoder._replace(predict=lambda state, task: jnp.zeros((len(nobody), 1)))
        best = task.fit(key, unselected(silent, encoder.schedule.epochs), blind)
        z = unit_rows(encoder.predict(best.state, blind))
        return jnp.column_stack([z, jnp.ones(len(z))])

    def init(key: Array, task: Task) -> Array:
        return jnp.zeros((num_classes, task.derived.shape[1]))

    def step(key: Array, weights: Array, task: Task, epoch: Array) -> tuple[Array, Terms]:
        ids, used = task.listed()
        z, cost = task.derived[ids], used * task.weights(num_classes)[ids] * 2.0 ** (epoch - 10)
        signs = 2 * jax.nn.one_hot(task.labels[ids], num_classes, axis=0) - 1

        def newton(w: Array, sign: Array) -> Array:
            miss = jax.nn.sigmoid(-sign * (z @ w))
            curvature = jnp.eye(len(w)) + (z.T * cost * miss * (1 - miss)) @ z
            return w - jnp.linalg.solve(curvature, w - (cost * sign * miss) @ z)

        weights = jax.lax.fori_loop(
            0, _NEWTON_STEPS, lambda _, w: jax.vmap(newton)(w, signs), weights
        )
        return weights, {
            "fit": (cost * jax.nn.softplus(-signs * (weights @ z.T))).sum(),
            "penalty": jnp.square(weights).sum() / 2,
        }

    def predict(weights: Array, task: Task) -> Array:
        shown(task.derived[:, :-1])
        return task.derived @ weights.T

    schedule = dataclasses.replace(schedule, epochs=_COSTS, patience=0)
    return Method(init, step, predict, schedule, setup=setup)
