"""Finds a graph's wrong labels, and says whether to check labels or to buy more."""

from glnoise.audit.advice import Advice, Costs
from glnoise.audit.detectors import DETECTORS
from glnoise.audit.findings import Audit
from glnoise.audit.run import audit

__all__ = ["DETECTORS", "Advice", "Audit", "Costs", "audit"]
