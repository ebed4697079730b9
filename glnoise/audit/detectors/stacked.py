"""The default: the chance that a label is wrong, under the fitted noise model."""

import numpy as np

from glnoise.audit.detectors.verdict import Case, Verdict


def stacked(case: Case) -> Verdict:
    chances = case.model.suspicion[case.is_given]
    return Verdict(chances, best_expected_f1(chances) & (not case.model.is_unclear))


def capped(verdict: Verdict, case: Case) -> Verdict:
    """With no more flags than the noise model gives. A cut in two splits even clean labels."""
    places = np.argsort(np.argsort(np.where(verdict.flagged, -verdict.scores, np.inf)))
    return verdict._replace(flagged=verdict.flagged & (places < stacked(case).flagged.sum()))


def best_expected_f1(chances: np.ndarray) -> np.ndarray:
    """Flags as many of the likeliest errors as gives the highest expected F1.

    >>> best_expected_f1(np.array([0.9, 0.1, 0.45, 0.0]))
    array([ True, False,  True, False])
    """
    ranked = np.sort(chances)[::-1]
    if ranked.sum() < 1:
        return chances > 0.5
    f1 = ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
    return chances >= ranked[f1.argmax()]
