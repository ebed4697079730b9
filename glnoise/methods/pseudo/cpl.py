"""Cautious pseudo labeling (Wang, Li, Liu, Cheng, Rong, Wang and Tsung, NeurIPS 2023)."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph import dropout, features, node_ids, node_mask
from glnoise.graph.views import drop_edges
from glnoise.limits import Count, DropRate, Weight
from glnoise.methods.base import Array, Method, Params, Round, Task
from glnoise.methods.blocks.ranking import smallest
from glnoise.methods.blocks.rounds import Rounds, best_round, from_snapshot, unlabelled
from glnoise.methods.blocks.terms import confidence, dissent, predicted_at
from glnoise.methods.pseudo.criteria import CRITERIA, Criterion
from glnoise.methods.recipes import view_ablations
from glnoise.methods.supervised import Training
from glnoise.models import Model
from glnoise.models.adapter import any_model
from glnoise.models.base import is_off
from glnoise.runtime.batching import run_by_run

ABLATIONS = view_ablations(
    view_features="feature dropout", view_edges="edge dropout", view_noise="noise"
)


class _Teacher(NamedTuple):
    """The latest round, its network's mean `[N, C]` logits over the views, and `[N]` doubts."""

    round: Round
    mean_logits: Array
    doubt: Array


@any_model
def cpl(
    model: Model,
    training: Training,
    *,
    rounds: Count = 25,
    per_round: Count = 100,
    pre_epochs: Count = 101,
    view_features: DropRate = 0.1,
    view_edges: DropRate = 0.1,
    view_noise: Weight = 0.1,
    cautious: bool = True,
    criterion: Criterion = "confidence",
) -> Method:
    """Each round labels the nodes that are surest on average over perturbed views, and retrains.

      confidence = max softmax(mean of z over the graph and its views)

    The `per_round` unlabelled nodes of highest confidence get that class for good.

    Shapes: `derived` is a `Round` of `[rounds + 1, N]` labels and `[rounds + 1, N, C]` logits.
    Paper: https://arxiv.org/abs/2310.01634

    Args:
      rounds: How many follow round 0, which has only the given labels.
      per_round: The nodes that each adds.
      pre_epochs: Every round starts from the network after so many epochs on the given labels.
      view_features: The dropout rate of one view. Zero leaves that view out, as for the next two.
      view_edges: The share of the directed edges that another lacks.
      view_noise: A third adds uniform noise, up to half this many standard deviations.
      cautious: If false, nodes are drawn at random. That is the control.
      criterion: What ranks the nodes: the paper's `confidence`; `quota`, its quantile within the
        predicted class; the `entropy` of the views' mean prediction; or their `disagreement`.
    """

    def begin(key: Array, task: Task) -> Rounds[_Teacher]:
        graph, dense = task.graph, features.dense(task.graph.nodes)
        snapshot, retrain = from_snapshot(key, model, training, task, pre_epochs)

        def on_views(key: Array, params: Params) -> Iterator[Array]:
            keys = jax.random.split(key, 3)
            if not is_off(view_features):
                x = dropout(keys[0], graph.nodes, view_features, node_ids(graph))
                yield model.apply(params, graph._replace(nodes=x))
            if not is_off(view_edges):
                yield model.apply(params, drop_edges(keys[1], graph, view_edges, both_ways=False))
            if not is_off(view_noise):
                # Side by side, each run would hold dense features of its own.
                yield run_by_run(lambda: model.apply(params, with_noise(keys[2])))

        def with_noise(key: Array) -> GraphsTuple:
            height = view_noise / 2 * jnp.std(dense, where=node_mask(graph)[:, None])
            return graph._replace(nodes=dense + height * jax.random.uniform(key, dense.shape))

        def learn(key: Array, teacher: _Teacher) -> _Teacher:
            fit_key, view_key = jax.random.split(key)
            latest = retrain(fit_key, teacher.round)
            views = jnp.stack([latest.logits, *on_views(view_key, latest.params)])
            doubt = CRITERIA[criterion](views, unlabelled(latest.labels, task))
            latest = latest._replace(dissent=dissent(views.argmax(axis=2)))
            return _Teacher(latest, views.mean(0), doubt)

        def relabel(key: Array, teacher: _Teacher) -> _Teacher:
            latest, sureness = teacher.round, confidence(teacher.mean_logits)
            scores = teacher.doubt if cautious else jax.random.uniform(key, sureness.shape)
            added = smallest(scores, unlabelled(latest.labels, task), jnp.asarray(per_round))
            labels = predicted_at(added, teacher.mean_logits, latest.labels)
            floor = sureness.min(where=added, initial=latest.floor)
            return teacher._replace(round=latest._replace(labels=labels, floor=floor))

        first = snapshot._replace(floor=jnp.ones(()), dissent=jnp.zeros_like(task.train))
        return Rounds(_Teacher(first, first.logits, first.logits[:, 0]), relabel, learn)

    return best_round(begin, rounds, training.select, unlabelled)
