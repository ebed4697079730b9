"""Distribution-recovered self-training (Liu et al., WWW 2022), as the CPL study runs it."""

import jax
import jax.numpy as jnp
from jax.scipy.special import entr

from glnoise.limits import Count, Share
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Round, Task, Terms
from glnoise.methods.blocks.rounds import Taught, best_round, with_labels
from glnoise.methods.blocks.terms import confidence, predicted_at
from glnoise.methods.blocks.transitions import forward_loss
from glnoise.methods.supervised import Params, Training, descend, minimise, with_dropout
from glnoise.models import Model

_MATRIX_TRAINING = Training(epochs=200, select="last")


def drgst(
    model: Model,
    training: Training,
    *,
    rounds: Count = 3,
    threshold: Share = 0.5,
    passes: Count = 100,
) -> Method:
    """Weights each label by its information gain, and corrects the loss by a transition matrix.

    Args:
      rounds: How many follow round 0, which has only the given labels.
      threshold: A node is labelled for a round where its largest probability is above this.
      passes: The dropout passes that estimate the information gain.
    """

    def terms(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
        gains, matrix = task.memory
        p = jax.nn.softmax(with_dropout(model, key, params, task.graph))
        weights = (gains + 1e-6) / masked_mean(gains + 1e-6, task.train)
        losses = weights * forward_loss(p, task.labels, matrix)
        return {"weighted": task.mean(losses, model.num_classes)}

    learner = descend(model, training, terms)

    def first(key: Array, task: Task) -> Taught:
        params, size = model.init(key, task.graph), len(task.labels)
        record = Round(task.labels, jnp.zeros((size, model.num_classes)))
        return Taught(params, record, (jnp.ones(size), jnp.eye(model.num_classes)))

    def relabel(key: Array, taught: Taught, task: Task) -> Taught:
        logits = taught.record.logits
        matrix = _refit(key, taught.extra[1], jax.nn.softmax(logits), task)
        gains = information_gain(key, model, taught.params, task, passes)
        is_sure = task.others & (confidence(logits) > threshold)
        labels = predicted_at(is_sure, logits, task.labels)
        return Taught(taught.params, Round(labels, logits), (gains, matrix))

    def learn(key: Array, taught: Taught, task: Task) -> Taught:
        labels = taught.record.labels
        best = task.fit(key, learner, with_labels(task, labels)._replace(memory=taught.extra))
        return Taught(best.state.params, Round(labels, learner.logits(best, task)), taught.extra)

    return best_round(first, relabel, learn, rounds, training.select)


def information_gain(key: Array, model: Model, params: Params, task: Task, passes: int) -> Array:
    """The entropy of the mean prediction over dropout passes, less the mean entropy."""

    def add(sums: tuple[Array, Array], key: Array) -> tuple[tuple[Array, Array], None]:
        p = jax.nn.softmax(with_dropout(model, key, params, task.graph))
        return (sums[0] + p / passes, sums[1] + entr(p) / passes), None

    zeros = jnp.zeros((len(task.labels), model.num_classes))
    (mean, entropy), _ = jax.lax.scan(add, (zeros, zeros), jax.random.split(key, passes))
    return jnp.maximum((entr(mean) - entropy).sum(axis=1), 0)


def _refit(key: Array, matrix: Array, p: Array, task: Task) -> Array:
    """Moves each row towards the predictions for its given labels, and towards the identity."""

    def terms(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
        rows = jax.nn.one_hot(task.labels, len(matrix)) @ params["matrix"]
        return {
            "fit": masked_mean(jnp.square(p - rows).mean(axis=1), task.train),
            "identity": jnp.square(params["matrix"] - jnp.eye(len(matrix))).mean(),
        }

    stage = minimise(_MATRIX_TRAINING, lambda *_: {"matrix": matrix}, terms, lambda *_: p)
    return task.fit(key, stage, task).state.params["matrix"]
