"""`auto`: many cheap classifiers, averaged by how well each does on validation."""

from typing import Annotated

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph import node_mask
from glnoise.limits import Count, Positive, Range, Weight
from glnoise.losses import GCE
from glnoise.methods.base import Array, Method, Params, Schedule, Task
from glnoise.methods.ensemble import calibration, linear, mixing, trees
from glnoise.methods.ensemble.described import VIEWS, Described, Views, describe
from glnoise.methods.settings import Settings
from glnoise.methods.supervised import Training, supervised
from glnoise.models import Model
from glnoise.models.adapter import any_model

_ALL_VIEWS = "+".join(VIEWS)
# Noise evens the labels out: a fifth of them turns a class of 65% into one of 59%.
_SKEWED = 0.58
# A label weighs its class's size to the minus this. At zero, small classes would pass for noise.
_EVENNESS = 0.5
ABLATIONS: dict[str, Settings] = {
    **{f"without {view}": {"views": "+".join(v for v in VIEWS if v != view)} for view in VIEWS},
    **{f"without {part}": {part: False} for part in ("network", "boosting", "rebalance", "smooth")},
    **{f"without {part}": {part: 0} for part in ("unlabelled", "sharpness")},
    "without q": {"q": 0.01},
}


@any_model
def auto(
    model: Model,
    training: Training,
    *,
    views: Views = _ALL_VIEWS,
    network: bool = True,
    boosting: bool = True,
    q: Annotated[Positive, Range(0.1, 1.0)] = 0.7,
    unlabelled: Weight = 1.0,
    sharpness: Weight = 5.0,
    linear_steps: Count = 80,
    rebalance: bool = True,
    smooth: bool = True,
) -> Method:
    """Averages linear classifiers on several views of the graph, boosted trees, and the model.

    Under `jit`, give `train` the result of `method.prepare(graph)` as `prepared`.

      p = Σₘ wₘpᵐ,  w = softmax(`sharpness`·√(validation nodes)·meritₘ)

    Shapes: views `[views, N, 64]` and a table `[N, T]`; members `[M, N, C]`; logits `[N, C]`.

    Args:
      views: The descriptions of a node that the linear classifiers get, joined by +.
      network: Whether the model is a member too. `training` applies to it alone.
      boosting: Whether boosted trees are, on a graph with a table of columns.
      q: That of generalised cross entropy, which all members but the trees learn by.
      unlabelled: Scales the pull of all nodes towards confident, balanced predictions.
      sharpness: A member's weight is exp(sharpness · √n · merit), for n validation nodes.
      linear_steps: The linear classifiers' steps of gradient descent.
      rebalance: Correct the average from the labels' class shares to those predicted on all nodes.
        If one class has most of the labels, instead weigh the classes alike and aim at macro-F1.
      smooth: Let a copy of it that is smoothed along the edges compete with it.
    """

    def setup(key: Array, task: Task[Described, None, None]) -> tuple[Params, Array]:
        classes, (rows, columns) = model.num_classes, task.prepared
        given = jax.nn.one_hot(task.labels, classes)
        is_skewed = _is_skewed(task, given, sharpness) & rebalance
        balanced = task._replace(class_balance=True).weights(classes)
        weights = balanced ** jnp.where(is_skewed | bool(task.class_balance), 1, _EVENNESS)
        weights *= task.train.sum() / weights.sum()
        prior = (weights @ given + 1) / (weights.sum() + classes)
        pull = unlabelled * ~is_skewed
        members = {"prior": prior}
        members["linear"] = linear.learn(task, rows, weights, prior, q, pull, linear_steps)
        if boosting and columns.size:
            tree_key = jax.random.fold_in(key, 1)
            members["trees"] = trees.learn(tree_key, columns, task.labels, weights, prior)
        if network:
            learner = supervised(model, training, GCE(q))
            best = task.fit(key, learner, task)
            members |= {"network": learner.params(best), "epoch": best.epoch}
        each = _each(members, model, task.graph, task.prepared)
        mix, mean = mixing.learn(task, each, prior, is_skewed, sharpness, rebalance, smooth)

        def for_macro_f1() -> Array:
            opinions = jnp.concatenate([each, mean[None]])
            true = calibration.calibrated(calibration.calibrate(task, opinions), opinions)
            return jax.nn.log_softmax(true + calibration.best_offsets(true, node_mask(task.graph)))

        decides = is_skewed & task.validation.any() & (sharpness > 0)
        logits = jax.lax.cond(decides, for_macro_f1, lambda: mean)
        return {"members": members, "mix": mix}, logits

    # All its work is in `setup`, so its one epoch only shows the result.
    return Method(
        lambda key, task: (),
        lambda key, state, task, epoch: ((), {}),
        lambda state, task: task.derived[1],
        Schedule(1, select="last", class_balance=training.class_balance),
        prepare=lambda graph: describe(graph, views),
        setup=setup,
        params=lambda best: best.derived[0],
    )


def predict(params: Params, model: Model, graph: GraphsTuple, described: Described) -> Array:
    """`[members + 1, N, C]`: the members' log-probabilities on any graph, and then their mean."""
    each = _each(params["members"], model, graph, described)
    return jnp.concatenate([each, mixing.predict(params["mix"], each, graph)[None]])


def _each(members: Params, model: Model, graph: GraphsTuple, described: Described) -> Array:
    found = [linear.predict(members["linear"], described.views, members["prior"])]
    if "trees" in members:
        found.append(trees.predict(members["trees"], described.table, members["prior"]))
    if "network" in members:
        found.append(jax.nn.log_softmax(jnp.asarray(model.apply(members["network"], graph)))[None])
    return jnp.concatenate(found)


def _is_skewed(task: Task, given: Array, sharpness: Weight) -> Array:
    """Whether one class has most of the labels. At no sharpness, validation has no say."""
    shares = jax.vmap(lambda one: task.validate(jnp.broadcast_to(one, given.shape)))
    counts = given.sum(axis=0)
    counts += (sharpness > 0) * task.validation.sum() * shares(jnp.eye(given.shape[1]))
    return counts.max() > _SKEWED * counts.sum()
