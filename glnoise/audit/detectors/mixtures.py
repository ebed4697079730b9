"""A mixture of a low-loss and a high-loss beta distribution, fitted by expectation maximisation."""

from collections.abc import Callable

import numpy as np
from scipy import special, stats

from glnoise.audit.detectors.case import Case, Ranking, at_labels
from glnoise.audit.detectors.stacked import capped

_STEPS = 10


def beta_mixture(case: Case) -> Ranking:
    """Arazo et al., ICML 2019, on out-of-fold losses."""
    return capped(by_losses(case.out_of_fold, case.given), case.model)


def by_losses(probabilities: np.ndarray, given: np.ndarray) -> Ranking:
    scores = beta_posterior(-np.log(at_labels(probabilities, given) + 1e-12))
    return Ranking(scores, scores > 0.5)


def beta_posterior(losses: np.ndarray) -> np.ndarray:
    """The high component's posterior, held level where it would fall as the loss rises."""
    low, high = np.percentile(losses, [5, 95])
    x = np.clip((losses - low) / max(high - low, 1e-12), 0.001, 0.999)
    posterior = _maximise(x[(losses >= low) & (losses <= high)])
    grid = np.linspace(0.001, 0.999, 100)
    peak = 1 + posterior(grid[1:]).argmax()
    return posterior(np.clip(x, grid[posterior(grid[:peak]).argmin()], grid[peak]))


def _maximise(x: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Fits two beta distributions by their moments, and returns the second's posterior."""

    def posterior(at: np.ndarray) -> np.ndarray:
        return special.softmax(components.logpdf(at[:, None]) + np.log(sizes), axis=1)[:, 1]

    # The posterior of Beta(2, 1) against Beta(1, 2) is x itself.
    high = x
    for _ in range(_STEPS):
        shares = np.column_stack([1 - high, high]) + 1e-12
        sizes = shares.sum(axis=0)
        means = x @ shares / sizes
        variances = (shares * np.square(x[:, None] - means)).sum(axis=0) / sizes + 1e-6
        strengths = np.maximum(means * (1 - means) / variances - 1, 1e-3)
        components = stats.beta(means * strengths, (1 - means) * strengths)
        high = posterior(x)
    return posterior
