"""Linear classifiers that are too small to memorise, and that learn from unlabelled nodes too."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from glnoise.graph import node_mask
from glnoise.limits import Positive, Weight
from glnoise.methods.base import Array, Task
from glnoise.runtime.batching import for_each

# Each view has a classifier for each column: its weight decay, the weight of the unlabelled nodes,
# and how much of that goes to keeping the classes' shares.
_DECAYS, _PULLS, _BALANCES = np.array([[6e-4, 3e-3, 8e-3], [0.15, 0.5, 1], [0.6, 0.6, 0.9]])


def label_shares(task: Task, num_classes: int) -> Array:
    """Each class's share of the training labels' weight, which is never zero."""
    counts = task.weights(num_classes) @ jax.nn.one_hot(task.labels, num_classes) + 1
    return counts / counts.sum()


def classify(task: Task, num_classes: int, q: Positive, unlabelled: Weight, steps: int) -> Array:
    """`[members, N, C]`, the log-probabilities of the linear classifiers."""
    # Nodes lie along the last axis, where a CPU vectorises.
    given = jax.nn.one_hot(task.labels, num_classes, axis=0)
    prior = label_shares(task, num_classes)
    log_weights = jnp.log(jnp.where(task.train, task.weights(num_classes), 1))
    nodes = node_mask(task.graph) / node_mask(task.graph).sum()
    optimiser = optax.sgd(6.0, momentum=0.8)

    def predict(weights: Array, view: Array) -> Array:
        # A learned bias would let the pull empty a class.
        logits = jnp.einsum("mcd,nd->mcn", weights, view) + jnp.log(prior)[:, None]
        return jax.nn.log_softmax(logits, axis=1)

    def loss(weights: Array, view: Array, pull: Array) -> Array:
        log_p = predict(weights, view)
        p = jnp.exp(log_p)
        # The logarithm keeps the direction of GCE's gradient, and frees its size from C.
        powers = q * (log_p * given).sum(axis=1)
        fit = -jax.nn.logsumexp(powers + log_weights, axis=1, where=task.train) / q
        entropy, shares = -(p * log_p).sum(axis=1) @ nodes, p @ nodes
        imbalance = (shares * jnp.log(shares / prior + 1e-12)).sum(axis=1)
        decay = _DECAYS / 2 * jnp.square(weights).sum(axis=(1, 2))
        return (fit + pull * _PULLS * (entropy + _BALANCES * imbalance) + decay).sum()

    def learn(view: Array) -> Array:
        def step(number: Array, state: tuple) -> tuple:
            # The labels alone decide which class goes where.
            gradient = jax.grad(loss)(state[0], view, unlabelled * (number >= steps // 4))
            update, moments = optimiser.update(gradient, state[1])
            return optax.apply_updates(state[0], update), moments

        start = jnp.zeros((len(_DECAYS), num_classes, view.shape[1]))
        weights, _ = jax.lax.fori_loop(0, steps, step, (start, optimiser.init(start)))
        return predict(weights, view)

    return jnp.concatenate(for_each(learn, task.prepared)).swapaxes(1, 2)
