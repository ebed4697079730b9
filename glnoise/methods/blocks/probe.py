"""A linear classifier on embeddings that were learned without labels."""

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise import runtime
from glnoise.graph.features import unit_rows
from glnoise.methods.base import Array, Method, Schedule, State, Task, Terms

_COSTS = 21
_NEWTON_STEPS = 4


def probe(encoder: Method, num_classes: int, select: str) -> Method:
    """One-against-rest logistic regression, ½‖w‖² + κΣ log(1 + e^(∓wᵀz)), on unit embeddings.

    Epoch t solves it for κ = 2^(t − 10), from the solution before, so validation chooses κ.
    The `encoder`, whose `predict` gives the embeddings, is trained once for a graph and serves all
    runs. It has no label, and so nothing to select by.
    """

    @runtime.jit
    def prepare(graph: GraphsTuple) -> Array:
        init_key, epoch_key = jax.random.split(jax.random.key(0))
        nobody = jnp.zeros(graph.nodes.shape[0], bool)
        task = Task(graph, jnp.full(len(nobody), -1), nobody, nobody)

        def epoch(number: Array, state: State) -> State:
            return encoder.step(jax.random.fold_in(epoch_key, number), state, task, number)[0]

        state = jax.lax.fori_loop(0, encoder.schedule.epochs, epoch, encoder.init(init_key, task))
        z = unit_rows(encoder.predict(state, task))
        return jnp.column_stack([z, jnp.ones(len(z))])

    def init(key: Array, task: Task) -> Array:
        return jnp.zeros((num_classes, task.prepared.shape[1]))

    def step(key: Array, weights: Array, task: Task, epoch: Array) -> tuple[Array, Terms]:
        ids, used = task.listed()
        z, cost = task.prepared[ids], used * 2.0 ** (epoch - 10)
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

    schedule = Schedule(_COSTS, select=select)
    return Method(init, step, lambda w, task: task.prepared @ w.T, schedule, prepare=prepare)
