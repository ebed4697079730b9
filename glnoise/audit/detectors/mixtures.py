"""Mixtures of a low-loss and a high-loss component, fitted by expectation maximisation."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats

from glnoise.audit.detectors.verdict import Case, Verdict, at_labels


def beta_mixture(case: Case) -> Verdict:
    """Arazo et al., ICML 2019, on out-of-fold losses."""
    scores = beta_posterior(-np.log(at_labels(case.out_of_fold, case.given) + 1e-12))
    return Verdict(scores, scores > 0.5)


def beta_posterior(losses: np.ndarray) -> np.ndarray:
    """The high component's posterior, held level where it would fall as the loss rises."""

    def matching(mean: np.ndarray, variance: np.ndarray) -> Any:
        size = np.maximum(mean * (1 - mean) / variance - 1, 1e-3)
        return stats.beta(mean * size, (1 - mean) * size)

    low, high = np.percentile(losses, [5, 95])
    x = np.clip((losses - low) / max(high - low, 1e-12), 0.001, 0.999)
    inner = x[(losses >= low) & (losses <= high)]
    # The posterior of Beta(2, 1) against Beta(1, 2) is x itself.
    posterior = _maximise(inner, inner, matching, steps=10)
    grid = np.linspace(0.001, 0.999, 100)
    peak = 1 + posterior(grid[1:]).argmax()
    return posterior(np.clip(x, grid[posterior(grid[:peak]).argmin()], grid[peak]))


def gaussian_posterior(x: np.ndarray) -> np.ndarray:
    """The posterior of the component with the higher mean."""
    start = (x > x.mean()).astype(float)
    return _maximise(x, start, lambda mean, variance: stats.norm(mean, variance**0.5), steps=100)(x)


def _maximise(
    x: np.ndarray, high: np.ndarray, matching: Callable[[np.ndarray, np.ndarray], Any], steps: int
) -> Callable[[np.ndarray], np.ndarray]:
    def posterior(at: np.ndarray) -> np.ndarray:
        return special.softmax(components.logpdf(at[:, None]) + np.log(sizes), axis=1)[:, 1]

    for _ in range(steps):
        shares = np.column_stack([1 - high, high]) + 1e-12
        sizes = shares.sum(axis=0)
        means = x @ shares / sizes
        variances = (shares * np.square(x[:, None] - means)).sum(axis=0) / sizes
        components = matching(means, variances + 1e-6)
        high = posterior(x)
    return posterior
