"""Ways to tell which labels are wrong: `detector(case) -> Verdict`."""

from collections.abc import Callable

from glnoise.audit.detectors.confident import confident_learning
from glnoise.audit.detectors.dynamics import area_under_margin, gaussian_mixture
from glnoise.audit.detectors.graphcleaner import graphcleaner
from glnoise.audit.detectors.mixtures import beta_mixture
from glnoise.audit.detectors.stacked import stacked
from glnoise.audit.detectors.verdict import Case, Verdict, Workspace

DETECTORS: dict[str, Callable[[Case], Verdict]] = {
    "stacked": stacked,
    "confident": confident_learning,
    "aum": area_under_margin,
    "gaussian": gaussian_mixture,
    "beta": beta_mixture,
    "graphcleaner": graphcleaner,
}

__all__ = ["DETECTORS", "Case", "Verdict", "Workspace"]
