"""`auto`: many cheap classifiers, averaged by how well each does on validation."""

from typing import Annotated

import jax
import jax.numpy as jnp
import numpy as np
from jraph import GraphsTuple

from glnoise.errors import choose
from glnoise.features import embeddings
from glnoise.features.views import Bank
from glnoise.graph import full_hop, node_mask
from glnoise.graph.filters import pagerank
from glnoise.graph.layout import on_host
from glnoise.limits import Count, Limit, Positive, Range, Weight
from glnoise.losses import GCE
from glnoise.methods.base import Array, Method, Schedule, Task
from glnoise.methods.ensemble.linear import classify, label_shares
from glnoise.methods.settings import Settings
from glnoise.methods.supervised import Training, supervised
from glnoise.models import Model
from glnoise.models.adapter import any_model

VIEWS = ("own", "near", "far", "signed", "wide", "counts")
Views = Annotated[
    str,
    Limit(f"any of {', '.join(VIEWS)}, joined by +", lambda x: set(x.split("+")) <= set(VIEWS)),
]
_WIDTH = 64
_ALL_VIEWS = "+".join(VIEWS)
# The higher powers retreat to the large classes, which pays where a graph says little.
_SHARE_POWERS = np.array([1, 2, 4])
ABLATIONS: dict[str, Settings] = {
    **{f"without {view}": {"views": "+".join(v for v in VIEWS if v != view)} for view in VIEWS},
    **{f"without {part}": {part: False} for part in ("network", "rebalance", "smooth")},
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
    q: Annotated[Positive, Range(0.1, 1.0)] = 0.7,
    unlabelled: Weight = 1.0,
    sharpness: Weight = 5.0,
    linear_steps: Count = 80,
    rebalance: bool = True,
    smooth: bool = True,
) -> Method:
    """Averages linear classifiers on several views of the graph, and the model.

    Under `jit`, give `train` the result of `method.prepare(graph)` as `prepared`.

      p = Σₘ wₘpᵐ,  w = softmax(`sharpness`·√(validation nodes)·accuracyₘ)

    Shapes: views `[views, N, 64]` are `prepared`; members `[M, N, C]`; logits `[N, C]`.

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
        average = _weighed(task, members, sharpness)
        revisions = _rebalanced(task, average) if rebalance else average[None]
        if smooth:
            revisions = jnp.concatenate([revisions, _smoothed(task, revisions[0])[None]])
        return _weighed(task, revisions, sharpness)

    # All its work is in `setup`, so its one epoch only shows the result.
    return Method(
        lambda key, task: (),
        lambda key, state, task, epoch: ((), {}),
        lambda state, task: task.derived,
        Schedule(1, select="last", class_balance=training.class_balance),
        prepare=lambda graph: describe(graph, views),
        setup=setup,
    )


def describe(graph: GraphsTuple, views: str) -> np.ndarray:
    """`[views, N, 64]`, each view's principal components. Padding is zero."""
    features, adjacency, is_real = on_host(graph)
    bank = Bank(features, adjacency, 2 * _WIDTH, embeddings.half_whitened)
    described = np.zeros((views.count("+") + 1, len(is_real), _WIDTH), np.float32)
    for view, name in zip(described, views.split("+"), strict=True):
        rows = choose("view", name, {x: getattr(bank, x) for x in VIEWS})()
        components = embeddings.unit_length(embeddings.principal(rows, _WIDTH))
        view[is_real, : components.shape[1]] = components
    return described


def _weighed(task: Task, members: Array, sharpness: Weight) -> Array:
    """The mean of `[members, N, C]` log-probabilities, by their accuracies on validation."""
    accuracies = jax.vmap(task.validate)(members)
    weights = jax.nn.log_softmax(sharpness * jnp.sqrt(task.validation.sum()) * accuracies)
    return jax.nn.logsumexp(members + weights[:, None, None], axis=0)


def _rebalanced(task: Task, log_p: Array) -> Array:
    """The labels' shares mislead where they were drawn by class, or where noise has moved them."""
    log_totals = jax.nn.logsumexp(log_p, axis=0, where=node_mask(task.graph)[:, None])
    offsets = _SHARE_POWERS[:, None] * log_totals - jnp.log(label_shares(task, log_p.shape[1]))
    return jax.nn.log_softmax(log_p + offsets[:, None])


def _smoothed(task: Task, log_p: Array) -> Array:
    spread = pagerank(full_hop(task.graph), jnp.exp(log_p), alpha=0.1, steps=12)
    return jax.nn.log_softmax(jnp.log(jnp.maximum(spread, 1e-30)))
