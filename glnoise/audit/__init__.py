"""Finds a graph's wrong labels, and corrects them from a few that are checked."""

from glnoise.audit.advice import Advice, Costs
from glnoise.audit.arrays import find_label_issues
from glnoise.audit.detectors import DETECTORS
from glnoise.audit.findings import Audit
from glnoise.audit.run import Auditor, audit

__all__ = ["DETECTORS", "Advice", "Audit", "Auditor", "Costs", "audit", "find_label_issues"]
