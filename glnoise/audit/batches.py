"""Chooses the labels to check next: some for what they may teach, and some at random."""

from typing import NamedTuple

import numpy as np

from glnoise.audit.checks import Checks

# The width that the noise rate's interval should get below.
WIDE = 0.2
# How much a chosen node lowers the worth of those like it.
_REDUNDANCY = 0.3
# Only so many times the batch are compared with each other.
_POOL = 20


class Batch(NamedTuple):
    """Node numbers."""

    suspects: np.ndarray
    random: np.ndarray


def choose_batch(
    size: int,
    width: float,
    worth: np.ndarray,
    rows: np.ndarray | None,
    labels: np.ndarray,
    checks: Checks,
    seed: int,
) -> Batch:
    """Of the labels that are not checked yet.

    Args:
      size: How many, at most.
      width: That of the noise rate's interval so far.
      worth: `[N]`, what checking each is worth, or NaN.
      rows: `[N, d]`, which tell how alike two nodes are. Without them, all are random.
      labels: `int32[N]`, the given labels.
      checks: What was checked.
      seed: With the number of checks, it decides the draw.
    """
    is_open, worth = (labels >= 0) & ~checks.is_checked, np.nan_to_num(worth, nan=-1.0)
    suspects = np.array([], int)
    if rows is not None:
        ranked = np.flatnonzero(is_open & (worth >= 0))
        ranked = ranked[np.argsort(-worth[ranked], kind="stable")]
        drawn = int(size * _random_share(width, checks.is_random.sum()))
        suspects = _varied(ranked, size - drawn, worth, rows, labels)
        is_open[suspects] = False
    rng = np.random.default_rng([seed, int(checks.is_checked.sum())])
    # Evenly spaced along the worth: each has one chance, and the sample has all kinds.
    rest = rng.permutation(np.flatnonzero(is_open))
    rest, count = rest[np.argsort(worth[rest], kind="stable")], min(size - len(suspects), len(rest))
    places = (np.arange(count) + rng.random()) * len(rest) / max(count, 1)
    # Shuffled, so that a sheet that is left half done is a fair sample too.
    return Batch(suspects, rng.permutation(rest[places.astype(int)]))


def _random_share(width: float, drawn: int) -> float:
    """Half while the interval is wide, and more if even a hundred draws would leave it so."""
    if width <= WIDE:
        return 0.3
    return 0.6 if width * np.sqrt(drawn / 100) > 0.95 * WIDE else 0.5


def _varied(
    ranked: np.ndarray, count: int, worth: np.ndarray, rows: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """The best of these, with some of each label, and few that are like each other."""
    present = np.unique(labels[ranked])
    each = count // (4 * max(len(present), 1))
    chosen = [node for label in present for node in ranked[labels[ranked] == label][:each]]
    pool = np.setdiff1d(ranked[: _POOL * count], chosen, assume_unique=True)
    left = worth[pool] + 1e-9
    directions = rows[pool] / np.linalg.norm(rows[pool], axis=1, keepdims=True).clip(1e-6)
    for _ in range(min(count - len(chosen), len(pool))):
        chosen.append(pool[best := left.argmax()])
        left *= 1 - _REDUNDANCY * np.square((directions @ directions[best]).clip(0, 1))
        left[best] = -np.inf
    return ranked[np.isin(ranked, chosen)]
