"""Several networks in one method: independent peers, and an encoder with heads."""

from collections.abc import Callable

import jax
from jraph import GraphsTuple

from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.supervised import Objective, Training, minimise, with_dropout
from glnoise.models import GCN, Linear, Model
from glnoise.models.base import Network


def rows(features: Array) -> GraphsTuple:
    """Features alone, for a network that reads no edges."""
    return GraphsTuple(features, None, None, None, None, None, None)


def init_each(key: Array, graph: GraphsTuple, **networks: Model) -> dict[str, Params]:
    """Independent parameters for each network, by its name."""
    keys = jax.random.split(key, len(networks))
    return {name: net.init(k, graph) for k, (name, net) in zip(keys, networks.items(), strict=True)}


def with_side_outputs(network: Network, training: Training, terms: Objective) -> Method:
    """As `descend`, for a network of several outputs. The first is its prediction."""
    return minimise(
        training,
        lambda key, task: network.init(key, task.graph),
        terms,
        lambda params, task: network.apply(params, task.graph)[0],
    )


def projection(h: Array, activation: Callable[[Array], Array]) -> Array:
    """The two-layer head of a contrastive loss. Call it inside a compact module."""
    inner = activation(Linear(h.shape[1], fan_in=True, name="projection0")(h))
    return Linear(h.shape[1], fan_in=True, name="projection1")(inner)


def with_hidden(model: GCN, params: Params, graph: GraphsTuple) -> tuple[Array, Array]:
    """The logits, and the last hidden layer, for which they stand in if there is none."""
    logits, seen = model.apply(params, graph, mutable="intermediates")
    return logits, seen["intermediates"]["hidden"][-1] if model.layers > 1 else logits


def both_with_dropout(
    model: Model, key: Array, params: Params, graph: GraphsTuple
) -> tuple[Array, Array]:
    """The training passes of the networks `first` and `second`, with independent dropout."""
    first_key, second_key = jax.random.split(key)
    return (
        with_dropout(model, first_key, params["first"], graph),
        with_dropout(model, second_key, params["second"], graph),
    )


def peers(
    model: Model, training: Training, terms: Callable[[Array, Array, Array, Task, Array], Terms]
) -> Method:
    """Trains two copies of `model` on `terms(key, first's logits, second's, task, epoch)`.

    The first one predicts.
    """

    def objective(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
        dropout_key, own_key = jax.random.split(key)
        first, second = both_with_dropout(model, dropout_key, params, task.graph)
        return terms(own_key, first, second, task, epoch)

    def logits(params: Params, task: Task) -> Array:
        return model.apply(params["first"], task.graph)

    def init(key: Array, task: Task) -> Params:
        return init_each(key, task.graph, first=model, second=model)

    return minimise(training, init, objective, logits)
