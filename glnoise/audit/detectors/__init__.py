"""Ways to tell which labels are wrong: `detector(case) -> Ranking`."""

from collections.abc import Callable

from glnoise.audit.detectors.case import Case, Ranking, Workspace
from glnoise.audit.detectors.confident import confident_learning
from glnoise.audit.detectors.dynamics import area_under_margin, gaussian_mixture
from glnoise.audit.detectors.graphcleaner import graphcleaner
from glnoise.audit.detectors.mixtures import beta_mixture
from glnoise.audit.detectors.stacked import stacked

DETECTORS: dict[str, Callable[[Case], Ranking]] = {
    "stacked": stacked,
    "confident": confident_learning,
    "aum": area_under_margin,
    "gaussian": gaussian_mixture,
    "beta": beta_mixture,
    "graphcleaner": graphcleaner,
}

__all__ = ["DETECTORS", "Case", "Ranking", "Workspace"]
