"""`auto`: many cheap classifiers, averaged by how well each does on validation."""

import jax
import jax.numpy as jnp
import numpy as np

from glnoise.graph import node_mask, whole
from glnoise.limits import Count, Positive, Weight
from glnoise.losses import GCE
from glnoise.methods.base import Array, Method, Schedule, Task
from glnoise.methods.blocks.diffusion import pagerank
from glnoise.methods.ensemble.linear import classify, label_shares
from glnoise.methods.ensemble.views import VIEWS, Views, describe
from glnoise.methods.recipes import Settings
from glnoise.methods.supervised import Training, supervised
from glnoise.models import Model

_ALL_VIEWS = "+".join(VIEWS)
# The higher powers retreat to the large classes, which pays where a graph says little.
_SHARE_POWERS = np.array([1, 2, 4])
ABLATIONS: dict[str, Settings] = {
    **{f"without {view}": {"views": "+".join(v for v in VIEWS if v != view)} for view in VIEWS},
    **{f"without {part}": {part: False} for part in ("network", "rebalance", "smooth")},
    **{f"without {part}": {part: 0} for part in ("unlabelled", "sharpness")},
    "without q": {"q": 0.01},
}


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
    rebalance: bool = True,
    smooth: bool = True,
) -> Method:
    """Averages linear classifiers on several views of the graph, and the model.

    Under `jit`, give `train` the result of `method.prepare(graph)` as `prepared`.

    Args:
      views: The descriptions of a node that the linear classifiers get, joined by +.
      network: Whether the model is a member too. `training` applies to it alone.
      q: That of generalised cross entropy, which all members learn by.
      unlabelled: Scales the pull of all nodes towards confident, balanced predictions.
      sharpness: A member's weight is exp(sharpness · √n · accuracy), for n validation nodes.
      linear_steps: The linear classifiers' steps of gradient descent.
      rebalance: Correct the average from the labels' class shares to those predicted on all nodes.
      smooth: Let a copy of it that is smoothed along the edges compete with it.
    """

    def setup(key: Array, task: Task) -> Array:
        members = classify(task, model.num_classes, q, unlabelled, linear_steps)
        if network:
            learner = supervised(model, training, GCE(q))
            logits = learner.logits(task.fit(key, learner, task), task)
            members = jnp.concatenate([members, jax.nn.log_softmax(logits)[None]])
        average = _weighed(key, task, members, sharpness)
        revisions = _rebalanced(task, average) if rebalance else average[None]
        if smooth:
            revisions = jnp.concatenate([revisions, _smoothed(task, revisions[0])[None]])
        return _weighed(key, task, revisions, sharpness)

    return _showing()._replace(
        schedule=Schedule(1, select="last", class_balance=training.class_balance),
        setup=setup,
        prepare=lambda graph: describe(graph, views),
    )


def _weighed(key: Array, task: Task, members: Array, sharpness: Weight) -> Array:
    """The mean of `[members, N, C]` log-probabilities, by their accuracies on validation."""
    accuracies = jax.lax.map(lambda own: task.fit(key, _showing(own), task).accuracy, members)
    weights = jax.nn.log_softmax(sharpness * jnp.sqrt(task.validation.sum()) * accuracies)
    return jax.nn.logsumexp(members + weights[:, None, None], axis=0)


def _rebalanced(task: Task, log_p: Array) -> Array:
    """The labels' shares mislead where they were drawn by class, or where noise has moved them."""
    log_totals = jax.nn.logsumexp(log_p, axis=0, where=node_mask(task.graph)[:, None])
    offsets = _SHARE_POWERS[:, None] * log_totals - jnp.log(label_shares(task, log_p.shape[1]))
    return jax.nn.log_softmax(log_p + offsets[:, None])


def _smoothed(task: Task, log_p: Array) -> Array:
    spread = pagerank(whole(task.graph), jnp.exp(log_p), damping=0.9, iterations=12)
    return jax.nn.log_softmax(jnp.log(jnp.maximum(spread, 1e-30)))


def _showing(logits: Array | None = None) -> Method:
    """A method that only shows these logits, or those of its `setup`, to validation."""
    return Method(
        lambda key, task: (),
        lambda key, state, task, epoch: ((), {}),
        lambda state, task: task.derived if logits is None else logits,
        Schedule(1, select="last"),
    )
