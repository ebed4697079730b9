"""Judges an epoch on the validation labels, which reach no other code during training."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from glnoise.graph import Scalar
from glnoise.losses import CrossEntropy, masked_mean
from glnoise.training.metrics import macro_f1


class Scores(NamedTuple):
    """Validation scores, one for each head. `merit` is the accuracy, or macro-F1 in its place."""

    accuracy: jax.Array
    loss: jax.Array
    merit: jax.Array

    def best_of(self, other: "Scores") -> "Scores":
        return Scores(
            jnp.fmax(self.accuracy, other.accuracy),
            jnp.fmin(self.loss, other.loss),
            jnp.fmax(self.merit, other.merit),
        )


# Whether the new scores improve on the records.
RULES: dict[str, Callable[[Scores, Scores], jax.Array]] = {
    "accuracy": lambda new, record: new.accuracy > record.accuracy,
    **dict.fromkeys(["macro_f1", "adaptive"], lambda new, record: new.merit > record.merit),
    "loss": lambda new, record: new.loss <= record.loss,
    "either": lambda new, record: (new.accuracy >= record.accuracy) | (new.loss <= record.loss),
    "last": lambda new, record: jnp.ones(new.accuracy.shape, bool),
}


def score(logits: jax.Array, labels: jax.Array, penalty: Scalar) -> Scores:
    """Scores `[heads, N, C]` logits on the nodes whose label is not -1."""

    def of_head(logits: jax.Array) -> Scores:
        losses: Any = CrossEntropy().apply({}, logits, labels)
        accuracy = masked_mean(logits.argmax(axis=1) == labels, labels >= 0)
        return Scores(accuracy, masked_mean(losses, labels >= 0) + penalty, accuracy)

    return jax.tree.map(jnp.float32, jax.vmap(of_head)(logits))


def is_lopsided(labels: jax.Array) -> jax.Array:
    """Whether one class has over two thirds of the labels, so that answering it is hard to beat.

    >>> print(is_lopsided(jnp.array([2, 2, 2, 0, -1])), is_lopsided(jnp.array([2, 2, 0])))
    True False
    """
    known = (labels >= 0).sum()
    # A majority is also the median.
    median = jnp.sort(labels)[-(known // 2) - 1]
    return (median >= 0) & (3 * (labels == median).sum() > 2 * known)


def scorer(labels: jax.Array, *, always_f1: bool) -> Callable[..., Scores]:
    """A `score` whose merit is the macro-F1: always, or if these labels are lopsided."""
    by_f1 = always_f1 or is_lopsided(labels)

    def with_merit(logits: jax.Array, labels: jax.Array, penalty: Scalar) -> Scores:
        scores, classes = score(logits, labels, penalty), logits.shape[-1]
        f1 = jax.vmap(lambda own: macro_f1(own.argmax(axis=1), labels, labels >= 0, classes))(
            logits
        )
        return scores._replace(merit=jnp.where(by_f1, jnp.float32(f1), scores.accuracy))

    return with_merit
