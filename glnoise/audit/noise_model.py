"""Explains the given labels as true classes, which the opinions predict, passed through noise.

    P(given b | opinions) = Σ_a softmax(Σ_k w_k · opinion_k + bias)_a · T[a, b],  T = I + rate · D

No noise at all also explains any labels, by a model that is unsure enough. So the pattern D starts
from the nodes that the model is surest of, and the rate is found by a scan, not by a local search.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import interpolate, optimize, special

from glnoise.audit.evidence import Opinion

# Random labels gain about 3 nats over the class frequencies, whatever their number.
_LEAST_GAIN = 12
_CHANCE_NATS = 1.92
# The model is itself wrong, by about this much for each label.
_MISFIT_NATS = 0.002
_SCAN = np.linspace(0.02, 1, 11)
_CONCENTRATIONS = np.geomspace(0.03, 3000, 21)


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
      rate: The share of the labels that are wrong.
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


def fit(opinions: Mapping[str, Opinion], labels: np.ndarray) -> NoiseModel:
    is_given = labels >= 0
    given = labels[is_given]
    stack = _Stack([own._replace(scores=own.scores[is_given]) for own in opinions.values()], given)
    identity = np.eye(stack.num_classes)
    counts = np.bincount(given, minlength=stack.num_classes)
    if stack.fit(identity) - special.xlogy(counts, counts / len(given)).sum() < _LEAST_GAIN:
        return uninformed(labels, stack.num_classes)

    anchors = _anchors(stack.probabilities(), given)
    wrong, total = anchors.sum() - anchors.trace(), anchors.sum()
    ceiling = special.betaincinv(wrong + 1, total - wrong + 1e-9, 0.975)
    # Errors of the model, unlike noise, fade among its surest nodes. This extends that trend.
    fading = max(np.mean(stack.probabilities().argmax(axis=1) != given) - wrong / total, 0)
    hint = _Hint(wrong / total - 2 * fading, 0.02 + fading, ceiling)
    pattern = _pattern(anchors)
    stack.fit(matrix := identity + _scan(stack, pattern, hint).value * pattern)
    probabilities, rate = stack.probabilities(), 1 - matrix.diagonal() @ counts / len(given)
    for _ in range(10):
        pattern = _pattern(_posterior(probabilities, given, matrix).T @ identity[given])
        matrix = identity + min(rate, _largest_rate(pattern)) * pattern
    found = _scan(stack, pattern, hint)
    stack.fit(matrix := identity + found.value * pattern)

    everyone = _Stack(list(opinions.values()), labels).demixed(matrix)
    probabilities = _predict(everyone, stack.parameters)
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


class _Stack:
    """The opinions' weights and the biases, fitted for one T after another."""

    def __init__(self, opinions: list[Opinion], given: np.ndarray) -> None:
        self.opinions, self.given = opinions, given
        self.num_classes = opinions[0].scores.shape[1]
        self.parameters = np.r_[np.full(len(opinions), 0.5), np.zeros(self.num_classes)]

    def demixed(self, matrix: np.ndarray) -> np.ndarray:
        """`[opinions, n, C]`, about what clean labels would have given."""
        inverse = np.linalg.pinv(matrix, rcond=0.1)
        return np.stack([x.scores @ inverse if x.is_linear else x.scores for x in self.opinions])

    def probabilities(self) -> np.ndarray:
        return _predict(self._scores, self.parameters)

    def fit(self, matrix: np.ndarray) -> float:
        """Returns the labels' log-likelihood."""
        scores = self._scores = self.demixed(matrix)
        chances, size = matrix.T[self.given], len(self.given)
        # The search is far shorter if the weights move faster than the biases.
        steps = np.r_[np.full(len(scores), 10), np.full(self.num_classes, 3)]

        def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            p = _predict(scores, x := scaled * steps)
            joint = p * chances + 1e-300
            likelihoods = joint.sum(axis=1, keepdims=True)
            excess = p - joint / likelihoods
            gradient = np.r_[np.tensordot(scores, excess), excess.sum(axis=0)] + 0.1 * x
            return (0.05 * x @ x - np.log(likelihoods).sum()) / size, gradient * steps / size

        bounds = [(None if x.may_oppose else 0, None) for x in self.opinions]
        bounds += [(None, None)] * self.num_classes
        best = optimize.minimize(loss, self.parameters / steps, jac=True, bounds=bounds, tol=1e-7)
        self.parameters = best.x * steps
        return -best.fun * size


def _predict(scores: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    weights, biases = np.split(parameters, [len(scores)])
    return special.softmax(np.tensordot(weights, scores, 1) + biases, axis=1)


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


def _anchors(probabilities: np.ndarray, given: np.ndarray) -> np.ndarray:
    """`[C, C]`: the given labels of the surer half of the nodes predicted as each class."""
    predicted, classes = probabilities.argmax(axis=1), probabilities.shape[1]
    margins = np.diff(np.partition(probabilities, -2)[:, -2:]).ravel()
    counts = np.zeros((classes, classes))
    for label in np.unique(predicted):
        own = margins[predicted == label]
        surer = given[predicted == label][own >= np.median(own)]
        counts[label] = np.bincount(surer, minlength=classes)
    return counts


def _pattern(counts: np.ndarray) -> np.ndarray:
    """D, from counts of true and given classes. Classes are taken alike until they prove not."""
    size = len(counts)
    is_wrong = ~np.eye(size, dtype=bool)
    errors = counts[is_wrong].reshape(size, -1)
    outcomes = np.column_stack([errors.sum(axis=1), counts.diagonal()])
    overall = (outcomes.sum(axis=0) + 0.5) / (counts.sum() + 1)
    rates = _shrunk(outcomes, overall)[:, 0]
    rates /= np.average(rates, weights=counts.sum(axis=1))
    pattern = np.diag(-rates)
    pattern[is_wrong] = (
        rates[:, None] * _shrunk(errors, np.full(size - 1, 1 / (size - 1)))
    ).ravel()
    return pattern


def _shrunk(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Each row's shares, pulled towards `prior` as strongly as suits the counts best."""

    def likelihood(strength: float) -> float:
        cells = special.gammaln(counts + strength * prior) - special.gammaln(strength * prior)
        rows = special.gammaln(counts.sum(axis=1) + strength) - special.gammaln(strength)
        return cells.sum() - rows.sum()

    pulled = counts + max(_CONCENTRATIONS, key=likelihood) * prior
    return pulled / pulled.sum(axis=1, keepdims=True)


def _largest_rate(pattern: np.ndarray) -> float:
    """Beyond this, some class would be given another label more often than its own."""
    return 0.98 / np.ptp(pattern, axis=1).max()


def _scan(stack: _Stack, pattern: np.ndarray, hint: _Hint) -> Estimate:
    """The rate's posterior mean, and the range in which its profile likelihood is near the best."""
    rates = _SCAN * min(1.1 * hint.ceiling, _largest_rate(pattern))
    profile = [stack.fit(np.eye(len(pattern)) + rate * pattern) for rate in rates]
    fine = np.linspace(rates[0], rates[-1], 400)
    tolerance = _CHANCE_NATS + _MISFIT_NATS * len(stack.given)
    prior = -np.square((fine - max(hint.centre, 0)) / hint.spread) / 2
    if hint.ceiling > 0.5:
        # Most of even the surest predictions fail, and T may stand in for classes that overlap.
        # The prior then suggests about a tenth.
        tolerance, prior = 8 * tolerance, 7 * np.log1p(-fine)
    smooth = interpolate.PchipInterpolator(rates, profile)(fine)
    drop = (smooth.max() - smooth) / tolerance
    value = fine @ special.softmax(prior - _CHANCE_NATS * drop)
    low, high = fine[drop <= 1][[0, -1]]
    low = 0 if low == fine[0] else min(low, value)
    return Estimate(float(value), float(low), float(max(high, value)))
