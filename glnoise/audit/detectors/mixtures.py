"""A mixture of a low-loss and a high-loss beta distribution, fitted by expectation maximisation."""

from collections.abc import Callable

import numpy as np
from scipy import special, stats

from glnoise.audit.detectors.stacked import capped
from glnoise.audit.detectors.verdict import Case, Verdict, at_labels

_STEPS = 10


def beta_mixture(case: Case) -> Verdict:
    """Arazo et al., ICML 2019, on out-of-fold losses."""
    scores = beta_posterior(-np.log(at_labels(case.out_of_fold, case.given) + 1e-12))
    return capped(Verdict(scores, scores > 0.5), case)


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
