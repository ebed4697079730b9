"""`auto`: many cheap classifiers, averaged by how well each does on validation."""

from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jraph import GraphsTuple

from glnoise.data import embeddings
from glnoise.graph import node_mask
from glnoise.graph.layout import on_host
from glnoise.limits import Count, Limit, Positive, Weight
from glnoise.losses import GCE
from glnoise.methods.base import Array, Method, Schedule, Task
from glnoise.methods.supervised import Training, supervised
from glnoise.models import Model

VIEWS = ("own", "near", "far", "signed", "wide")
Views = Annotated[
    str,
    Limit(f"any of {', '.join(VIEWS)}, joined by +", lambda x: set(x.split("+")) <= set(VIEWS)),
]
_ALL_VIEWS = "+".join(VIEWS)
_WIDTH = 64
# Each view has a classifier for each column: its weight decay, the weight of the unlabelled nodes,
# and how much of that goes to keeping the classes' shares.
_DECAYS, _PULLS, _BALANCES = np.array([[6e-4, 3e-3, 8e-3], [0.15, 0.5, 1], [0.6, 0.6, 0.9]])


def auto(
    model: Model,
    training: Training,
    *,
    views: Views = _ALL_VIEWS,
    network: bool = True,
    q: Positive = 0.7,
    unlabelled: Weight = 1.0,
    sharpness: Weight = 5.0,
    linear_steps: Count = 80,
) -> Method:
    """Averages linear classifiers on several views of the graph, and the model.

    Args:
      views: The descriptions of a node that the linear classifiers get.
      network: Whether the model is a member too. `training` applies to it alone.
      q: That of generalised cross entropy, which all members learn by.
      unlabelled: Scales the pull of all nodes towards confident, balanced predictions.
      sharpness: A member's weight is exp(sharpness · √n · accuracy), for n validation nodes.
      linear_steps: The linear classifiers' steps of gradient descent.
    """

    def setup(key: Array, task: Task) -> Array:
        members = classify(task, model.num_classes, q, unlabelled, linear_steps)
        if network:
            learner = supervised(model, training, GCE(q))
            logits = learner.logits(task.fit(key, learner, task), task)
            members = jnp.concatenate([members, jax.nn.log_softmax(logits)[None]])
        accuracies = jax.lax.map(lambda own: task.fit(key, _showing(own), task).accuracy, members)
        weights = jax.nn.log_softmax(sharpness * jnp.sqrt(task.validation.sum()) * accuracies)
        return jax.nn.logsumexp(members + weights[:, None, None], axis=0)

    return _showing()._replace(setup=setup, prepare=lambda graph: describe(graph, views))


def describe(graph: GraphsTuple, views: str) -> np.ndarray:
    """`[views, N, 64]`, each view's principal components. Padding is zero."""
    features, adjacency, is_real = on_host(graph)
    position = embeddings.of_position(adjacency, 2 * _WIDTH)
    own = embeddings.of_features(features, 4 * _WIDTH)
    own = embeddings.evened(own) if own.size else position

    def signed() -> np.ndarray:
        return own - embeddings.levelled(embeddings.neighbour_mean(adjacency, own)) / 2

    def wide() -> np.ndarray:
        around = embeddings.pagerank(adjacency, own, teleport=0, steps=2)
        return np.hstack([own, around, position, embeddings.of_degree(adjacency) / 2])

    makers = {
        "own": lambda: own,
        "near": lambda: embeddings.pagerank(adjacency, own, teleport=0.5, steps=4),
        "far": lambda: embeddings.pagerank(adjacency, own, teleport=0.1, steps=10),
        "signed": signed,
        "wide": wide,
    }
    names = views.split("+")
    described = np.zeros((len(names), len(is_real), _WIDTH), np.float32)
    for view, name in zip(described, names, strict=True):
        components = embeddings.levelled(embeddings.principal(makers[name](), _WIDTH))
        view[is_real, : components.shape[1]] = components
    return described


def classify(task: Task, num_classes: int, q: Positive, unlabelled: Weight, steps: int) -> Array:
    """`[members, N, C]`, the log-probabilities of the linear classifiers."""
    # Nodes lie along the last axis, where a CPU vectorises.
    given = jax.nn.one_hot(task.labels, num_classes, axis=0)
    prior = (given.sum(axis=1) + 1) / (given.sum() + num_classes)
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
        fit = -jax.nn.logsumexp(q * (log_p * given).sum(axis=1), axis=1, where=task.train) / q
        entropy, shares = -(p * log_p).sum(axis=1) @ nodes, p @ nodes
        imbalance = (shares * jnp.log(shares / prior + 1e-12)).sum(axis=1)
        decay = _DECAYS / 2 * jnp.square(weights).sum(axis=(1, 2))
        return (fit + pull * _PULLS * (entropy + _BALANCES * imbalance) + decay).sum()

    def learn(view: Array) -> Array:
        def step(number: Array, state: Any) -> Any:
            # The labels alone decide which class goes where.
            gradient = jax.grad(loss)(state[0], view, unlabelled * (number >= steps // 4))
            update, moments = optimiser.update(gradient, state[1])
            return optax.apply_updates(state[0], update), moments

        start = jnp.zeros((len(_DECAYS), num_classes, view.shape[1]))
        weights, _ = jax.lax.fori_loop(0, steps, step, (start, optimiser.init(start)))
        return predict(weights, view)

    return jnp.concatenate(jax.lax.map(learn, task.prepared)).swapaxes(1, 2)


def _showing(logits: Array | None = None) -> Method:
    """A method that only shows these logits, or those of its `setup`, to validation."""
    return Method(
        lambda key, task: (),
        lambda key, state, task, epoch: ((), {}),
        lambda state, task: task.derived if logits is None else logits,
        Schedule(1),
    )
