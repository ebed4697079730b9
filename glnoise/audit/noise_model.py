"""Explains the given labels as true classes, which the opinions predict, passed through noise.

    P(given b | opinions) = Σ_a softmax(Σ_k w_k · opinion_k + bias)_a · T[a, b],  T = I + rate · D

No noise at all also explains any labels, by a model that is unsure enough. So the pattern D starts
from the nodes that the model is surest of, and the rate is found by a scan, not by a local search.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import interpolate, special

from glnoise.audit.evidence import Opinion
from glnoise.audit.pattern import count_anchors, find_pattern, largest_rate
from glnoise.audit.stack import Stack, predict

# Random labels gain about 3 nats over the class frequencies, whatever their number.
_LEAST_GAIN = 12
_CHANCE_NATS = 1.92
# The model is itself wrong, by about this much for each label.
_MISFIT_NATS = 0.002
_UNCLEAR = 0.5
_SCAN = np.linspace(0.02, 1, 11)


class Estimate(NamedTuple):
    """A value, and the ends of its 95% interval."""

    value: float
    low: float
    high: float


class NoiseModel(NamedTuple):
    """What was learned.

    Attributes:
      has_learned: Whether the opinions predict the labels better than chance. If not, nothing else
        here says more than the class frequencies do.
      probabilities: `[N, C]`, each node's true class, from the opinions alone.
      posterior: `[N, C]`, the same given its own label too.
      suspicion: `[N]`, the chance that its label is wrong.
      rate: The share of the labels that are wrong, if no error follows the opinions.
      matrix: T. `matrix[a, b]` is the chance that true class a is given as b.
      weights: Each opinion's.
    """

    has_learned: bool
    probabilities: np.ndarray
    posterior: np.ndarray
    suspicion: np.ndarray
    rate: Estimate
    matrix: np.ndarray
    weights: dict[str, float]

    @property
    def is_unclear(self) -> bool:
        """Whether even the surest predictions mostly fail, so that the rate is only a prior."""
        return self.rate.low == 0 and self.rate.high > _UNCLEAR


def fit(opinions: Mapping[str, Opinion], labels: np.ndarray) -> NoiseModel:
    is_given = labels >= 0
    given = labels[is_given]
    stack = Stack([own._replace(scores=own.scores[is_given]) for own in opinions.values()], given)
    identity = np.eye(stack.num_classes)
    counts = np.bincount(given, minlength=stack.num_classes)
    if stack.fit(identity) - special.xlogy(counts, counts / len(given)).sum() < _LEAST_GAIN:
        return uninformed(labels, stack.num_classes)

    anchors = count_anchors(stack.probabilities(), given)
    wrong, total = anchors.sum() - anchors.trace(), anchors.sum()
    ceiling = special.betaincinv(wrong + 1, total - wrong + 1e-9, 0.975)
    # Errors of the model, unlike noise, fade among its surest nodes. This extends that trend.
    fading = max(np.mean(stack.probabilities().argmax(axis=1) != given) - wrong / total, 0)
    hint = _Hint(wrong / total - 2 * fading, 0.02 + fading, ceiling)
    pattern = find_pattern(anchors)
    stack.fit(matrix := identity + _scan(stack, pattern, hint).value * pattern)
    probabilities, rate = stack.probabilities(), 1 - matrix.diagonal() @ counts / len(given)
    for _ in range(10):
        pattern = find_pattern(_posterior(probabilities, given, matrix).T @ identity[given])
        matrix = identity + min(rate, largest_rate(pattern)) * pattern
    found = _scan(stack, pattern, hint)
    stack.fit(matrix := identity + found.value * pattern)

    everyone = Stack(list(opinions.values()), labels).demixed(matrix)
    probabilities = predict(everyone, stack.parameters)
    weights = dict(zip(opinions, stack.parameters.tolist(), strict=False))
    posterior = _posterior(probabilities, labels, matrix)
    errors = posterior * _credible(matrix, probabilities).T[labels] * is_given[:, None]
    credible = errors.sum() / (posterior[is_given] * (1 - identity[given])).sum()
    # Among its surest nodes the model's own errors add to the noise, so they bound it from above.
    found = Estimate(found.value, float(found.low * credible), float(max(found.high, ceiling)))
    return NoiseModel(True, probabilities, posterior, errors.sum(axis=1), found, matrix, weights)


def uninformed(labels: np.ndarray, num_classes: int) -> NoiseModel:
    counts = np.bincount(labels[labels >= 0], minlength=num_classes)
    shares, identity = np.tile(counts / counts.sum(), (len(labels), 1)), np.eye(num_classes)
    posterior = _posterior(shares, labels, identity)
    unknown = Estimate(np.nan, 0.0, 1.0)
    return NoiseModel(False, shares, posterior, np.zeros(len(labels)), unknown, identity, {})


class _Hint(NamedTuple):
    """What the surest nodes say of the rate: about where it lies, and what it cannot exceed."""

    centre: float
    spread: float
    ceiling: float


def _posterior(probabilities: np.ndarray, labels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    joint = probabilities * np.where(labels[:, None] >= 0, matrix.T[labels], 1)
    return joint / joint.sum(axis=1, keepdims=True)


def _credible(matrix: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """`[C, C]`, how much of each confusion counts as error, and zero on the diagonal.

    Two classes that overlap look like noise between them. So what a class has beyond the median
    class's confusion counts for a quarter, as far as the nodes between the two can explain it.
    """
    noise = matrix * (1 - np.eye(len(matrix)))
    usual = np.median(np.sort(noise), axis=0)[np.argsort(np.argsort(noise))]
    overlap = probabilities.T @ probabilities / probabilities.sum(axis=0)[:, None]
    return (noise - 0.75 * np.clip(noise - usual, 0, 2 * overlap)) / np.maximum(noise, 1e-300)


def _scan(stack: Stack, pattern: np.ndarray, hint: _Hint) -> Estimate:
    """The rate's posterior mean, and the range in which its profile likelihood is near the best."""
    rates = _SCAN * min(1.1 * hint.ceiling, largest_rate(pattern))
    profile = [stack.fit(np.eye(len(pattern)) + rate * pattern) for rate in rates]
    fine = np.linspace(rates[0], rates[-1], 400)
    tolerance = _CHANCE_NATS + _MISFIT_NATS * len(stack.given)
    prior = -np.square((fine - max(hint.centre, 0)) / hint.spread) / 2
    is_unclear = hint.ceiling > _UNCLEAR
    if is_unclear:
        # Most of even the surest predictions fail, and T may stand in for classes that overlap.
        # The prior then suggests about a tenth.
        tolerance, prior = 8 * tolerance, 7 * np.log1p(-fine)
    smooth = interpolate.PchipInterpolator(rates, profile)(fine)
    drop = (smooth.max() - smooth) / tolerance
    value = fine @ special.softmax(prior - _CHANCE_NATS * drop)
    low, high = fine[drop <= 1][[0, -1]]
    low = 0 if is_unclear or low == fine[0] else min(low, value)
    return Estimate(float(value), float(low), float(max(high, value)))
