"""Scores each round of pseudo-labelling against the true labels, after all training is over."""

import jax
import jax.numpy as jnp

from glnoise.data.splits import Split
from glnoise.methods import Round
from glnoise.methods.blocks.terms import cross_entropy


def score_rounds(
    rounds: Round, truth: jax.Array, given: jax.Array, split: Split
) -> dict[str, jax.Array]:
    """One value a round for each measure, or NaN where it is undefined.

    Returns:
      `val_accuracy` and `test_accuracy`; the number of `pseudo_labels` and their `pseudo_error`.
      For CPL also `inconsistency` (𝒜), the share of the test nodes on which a view dissents;
      `threshold` (q), one less the lowest confidence of a pseudo-label so far; the `bound`
      2(q + 𝒜) on the test error; and the `covariance`, over the round's candidates, between being
      chosen and the teacher's cross entropy against the true label.
    """
    predictions, is_pseudo = rounds.logits.argmax(axis=2), (rounds.labels >= 0) & ~split.train
    scores = {
        "val_accuracy": _mean(predictions == given, split.validation),
        "test_accuracy": _mean(predictions == truth, split.test),
        "pseudo_labels": is_pseudo.sum(axis=1),
        "pseudo_error": _mean(rounds.labels != truth, is_pseudo & (truth >= 0)),
    }
    if rounds.dissent is None or rounds.floor is None:
        return scores
    inconsistency = _mean(rounds.dissent, split.test)
    threshold = jnp.where(is_pseudo.any(axis=1), 1 - rounds.floor, jnp.nan)
    candidates, chosen = (rounds.labels[:-1] < 0) & (truth >= 0), rounds.labels[1:] >= 0
    losses = jax.vmap(cross_entropy, (0, None))(rounds.logits[:-1], truth)
    expected = _mean(chosen, candidates) * _mean(losses, candidates)
    return scores | {
        "inconsistency": inconsistency,
        "threshold": threshold,
        "bound": 2 * (threshold + inconsistency),
        "covariance": jnp.append(jnp.nan, _mean(chosen * losses, candidates) - expected),
    }


def _mean(values: jax.Array, among: jax.Array) -> jax.Array:
    return jnp.where(among, values, 0).sum(axis=-1) / among.sum(axis=-1)
