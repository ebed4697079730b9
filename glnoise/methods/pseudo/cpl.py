"""Cautious pseudo labeling (Wang, Li, Liu, Cheng, Rong, Wang and Tsung, NeurIPS 2023)."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise import graph as graphs
from glnoise.graph import features, views
from glnoise.limits import Count, Rate, Weight
from glnoise.methods.base import Array, Method, Round, Task
from glnoise.methods.blocks import ranking
from glnoise.methods.blocks.rounds import Taught, best_round, from_snapshot, unlabelled
from glnoise.methods.blocks.terms import confidence, predicted_at
from glnoise.methods.supervised import Params, Training
from glnoise.models import Model
from glnoise.models.base import is_off
from glnoise.runtime.batching import run_by_run


def cpl(
    model: Model,
    training: Training,
    *,
    rounds: Count = 25,
    per_round: Count = 100,
    pre_epochs: Count = 101,
    view_features: Rate = 0.1,
    view_edges: Rate = 0.1,
    view_noise: Weight = 0.1,
    cautious: bool = True,
) -> Method:
    """Each round labels the nodes that are surest on average over perturbed views, and retrains.

    Args:
      rounds: How many follow round 0, which has only the given labels.
      per_round: The nodes that each adds.
      pre_epochs: Every round starts from the network after so many epochs on the given labels.
      view_features: The dropout rate of one view. Zero leaves that view out, as for the next two.
      view_edges: The share of the directed edges that another lacks.
      view_noise: A third adds uniform noise, up to half this many standard deviations.
      cautious: If false, nodes are drawn at random. That is the control.
    """
    first, fit = from_snapshot(model, training, pre_epochs)

    def on_views(key: Array, params: Params, task: Task) -> Iterator[Any]:
        keys, graph = jax.random.split(key, 3), task.graph
        if not is_off(view_features):
            x = graphs.dropout(keys[0], graph.nodes, view_features, graphs.node_ids(graph))
            yield model.apply(params, graph._replace(nodes=x))
        if not is_off(view_edges):
            yield model.apply(params, views.drop_edges(keys[1], graph, view_edges, both_ways=False))
        if not is_off(view_noise):
            # Side by side, each run would hold dense features of its own.
            yield run_by_run(lambda: model.apply(params, noisy(keys[2], graph, task.prepared)))

    def noisy(key: Array, graph: GraphsTuple, x: Array) -> GraphsTuple:
        height = view_noise / 2 * jnp.std(x, where=graphs.node_mask(graph)[:, None])
        return graph._replace(nodes=x + height * jax.random.uniform(key, x.shape))

    def consult(key: Array, params: Params, logits: Array, task: Task) -> tuple[Array, Array]:
        """The mean logits over all views, and the nodes on which some view dissents."""
        every = jnp.stack([logits, *on_views(key, params, task)])
        return every.mean(axis=0), (every.argmax(axis=2) != logits.argmax(axis=1)).any(axis=0)

    def start(key: Array, task: Task) -> Taught:
        taught = first(key, task)
        record = taught.record._replace(floor=jnp.ones(()), dissent=jnp.zeros_like(task.train))
        return Taught(taught.params, record, (taught.extra, record.logits))

    def relabel(key: Array, taught: Taught, task: Task) -> Taught:
        record, (_, averaged) = taught.record, taught.extra
        sureness, is_free = confidence(averaged), unlabelled(record.labels, task)
        scores = -sureness if cautious else jax.random.uniform(key, sureness.shape)
        added = ranking.smallest(scores, is_free, jnp.asarray(per_round))
        labels = predicted_at(added, averaged, record.labels)
        floor = jnp.minimum(record.floor, jnp.where(added, sureness, 1).min())
        return taught._replace(record=record._replace(labels=labels, floor=floor))

    def learn(key: Array, taught: Taught, task: Task) -> Taught:
        (fit_key, view_key), snapshot = jax.random.split(key), taught.extra[0]
        params, record, _ = fit(fit_key, taught._replace(extra=snapshot), task)
        averaged, dissent = consult(view_key, params, record.logits, task)
        return Taught(params, record._replace(dissent=dissent), (snapshot, averaged))

    method: Any = best_round(start, relabel, learn, rounds, training.select, unlabelled)

    def setup(key: Array, task: Task) -> Round:
        # The features are made dense once, not in every round.
        return method.setup(key, task._replace(prepared=features.dense(task.graph.nodes)))

    return method._replace(setup=setup)
