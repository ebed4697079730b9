"""The pattern D of the noise, whatever its rate: the noise matrix is I + rate · D."""

import numpy as np
from scipy import special

_CONCENTRATIONS = np.geomspace(0.03, 3000, 21)


def count_anchors(probabilities: np.ndarray, given: np.ndarray) -> np.ndarray:
    """`[C, C]`: the given labels of the surer half of the nodes predicted as each class."""
    predicted, classes = probabilities.argmax(axis=1), probabilities.shape[1]
    margins = np.diff(np.partition(probabilities, -2)[:, -2:]).ravel()
    counts = np.zeros((classes, classes))
    for label in np.unique(predicted):
        own = margins[predicted == label]
        surer = given[predicted == label][own >= np.median(own)]
        counts[label] = np.bincount(surer, minlength=classes)
    return counts


def find_pattern(counts: np.ndarray) -> np.ndarray:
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


def largest_rate(pattern: np.ndarray) -> float:
    """Beyond this, some class would be given another label more often than its own."""
    return 0.98 / np.ptp(pattern, axis=1).max()
