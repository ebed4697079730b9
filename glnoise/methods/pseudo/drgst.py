"""Distribution-recovered self-training (Liu et al., WWW 2022), as the CPL study runs it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import entr

from glnoise.limits import Confidence, Count
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Params, Round, Task, Terms
from glnoise.methods.blocks.rounds import Rounds, best_round, with_labels
from glnoise.methods.blocks.terms import confidence, predicted_at
from glnoise.methods.blocks.transitions import forward_loss
from glnoise.methods.supervised import Training, descend, minimise, with_dropout
from glnoise.models import Model
from glnoise.models.adapter import any_model

_MATRIX_TRAINING = Training(epochs=200, select="last")


class _Teacher(NamedTuple):
    """The latest round, each node's information gain, and the `[C, C]` transition matrix."""

    round: Round
    gains: Array
    transitions: Array


@any_model
def drgst(
    model: Model,
    training: Training,
    *,
    rounds: Count = 3,
    threshold: Confidence = 0.5,
    passes: Count = 100,
) -> Method:
    """Weights each label by its information gain, and corrects the loss by a transition matrix.

      L = ⟨−w·log Σ_c p_c T[c, y]⟩,  w ∝ H(mean of p) − mean of H(p)

    The means are over dropout passes, H is the entropy, and y includes the round's pseudo-labels.

    Shapes: w `[N]`; T `[C, C]`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/2201.11349

    Args:
      rounds: How many follow round 0, which has only the given labels.
      threshold: A node is labelled for a round where its largest probability is above this.
      passes: The dropout passes that estimate the information gain.
    """

    def begin(key: Array, task: Task) -> Rounds[_Teacher]:
        def learn(key: Array, teacher: _Teacher) -> _Teacher:
            def terms(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
                p = jax.nn.softmax(with_dropout(model, key, params, task.graph))
                weights = (teacher.gains + 1e-6) / masked_mean(teacher.gains + 1e-6, task.train)
                losses = weights * forward_loss(p, task.labels, teacher.transitions)
                return {"weighted": task.mean(losses, model.num_classes)}

            student, labels = descend(model, training, terms), teacher.round.labels
            best = task.fit(key, student, with_labels(task, labels))
            return teacher._replace(
                round=Round(labels, student.logits(best, task), best.state.params)
            )

        def relabel(key: Array, teacher: _Teacher) -> _Teacher:
            logits, params = teacher.round.logits, teacher.round.params
            is_sure = task.others & (confidence(logits) > threshold)
            return _Teacher(
                Round(predicted_at(is_sure, logits, task.labels), logits, params),
                information_gain(key, model, params, task, passes),
                _refit(key, teacher.transitions, jax.nn.softmax(logits), task),
            )

        size, classes = len(task.labels), model.num_classes
        blank = Round(task.labels, jnp.zeros((size, classes)), model.init(key, task.graph))
        return Rounds(_Teacher(blank, jnp.ones(size), jnp.eye(classes)), relabel, learn)

    return best_round(begin, rounds, training.select)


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
