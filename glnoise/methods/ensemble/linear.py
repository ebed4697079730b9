"""Linear classifiers that are too small to memorise, and that learn from unlabelled nodes too."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from glnoise.graph import Scalar, node_mask
from glnoise.limits import Positive
from glnoise.methods.base import Array, Task
from glnoise.runtime.batching import for_each

# Each view has a classifier for each column: its weight decay, the weight of the unlabelled nodes,
# and how much of that goes to keeping the classes' shares.
_DECAYS, _PULLS, _BALANCES = np.array([[6e-4, 3e-3, 8e-3], [0.15, 0.5, 1], [0.6, 0.6, 0.9]])


def learn(
    task: Task,
    views: Array,
    weights: Array,
    prior: Array,
    q: Positive,
    unlabelled: Scalar,
    steps: int,
) -> Array:
    """Kernels `[views, 3, C, d]`, from the views, the labels' weights and the classes' shares."""
    # Nodes lie along the last axis, where a CPU vectorises.
    given = jax.nn.one_hot(task.labels, len(prior), axis=0)
    log_weights = jnp.log(jnp.where(task.train, weights, 1))
    nodes = node_mask(task.graph) / node_mask(task.graph).sum()
    optimiser = optax.sgd(6.0, momentum=0.8)

    def loss(kernels: Array, view: Array, pull: Array) -> Array:
        log_p = _on_view(kernels, view, prior)
        p = jnp.exp(log_p)
        # The logarithm keeps the direction of GCE's gradient, and frees its size from C.
        powers = q * (log_p * given).sum(axis=1)
        fit = -jax.nn.logsumexp(powers + log_weights, axis=1, where=task.train) / q
        entropy, shares = -(p * log_p).sum(axis=1) @ nodes, p @ nodes
        imbalance = (shares * jnp.log(shares / prior + 1e-12)).sum(axis=1)
        decay = _DECAYS / 2 * jnp.square(kernels).sum(axis=(1, 2))
        return (fit + pull * _PULLS * (entropy + _BALANCES * imbalance) + decay).sum()

    def descend(view: Array) -> Array:
        def step(number: Array, state: tuple) -> tuple:
            # The labels alone decide which class goes where.
            gradient = jax.grad(loss)(state[0], view, unlabelled * (number >= steps // 4))
            update, moments = optimiser.update(gradient, state[1])
            return optax.apply_updates(state[0], update), moments

        start = jnp.zeros((len(_DECAYS), len(prior), view.shape[1]))
        return jax.lax.fori_loop(0, steps, step, (start, optimiser.init(start)))[0]

    return for_each(descend, views)


def predict(kernels: Array, views: Array, prior: Array) -> Array:
    """`[members, N, C]` log-probabilities."""
    return jnp.concatenate(jax.vmap(_on_view, (0, 0, None))(kernels, views, prior)).swapaxes(1, 2)


def _on_view(kernels: Array, view: Array, prior: Array) -> Array:
    # A learned bias would let the pull empty a class.
    logits = jnp.einsum("mcd,nd->mcn", kernels, view) + jnp.log(prior)[:, None]
    return jax.nn.log_softmax(logits, axis=1)
