"""The one training loop, selection on validation labels, and scoring."""

from glnoise.training.diagnostics import DIAGNOSTICS, by_degree, diagnose
from glnoise.training.fitting import fit
from glnoise.training.metrics import accuracy, macro_f1
from glnoise.training.round_scores import score_rounds
from glnoise.training.run import Outcome, train

__all__ = [
    "DIAGNOSTICS",
    "Outcome",
    "accuracy",
    "by_degree",
    "diagnose",
    "fit",
    "macro_f1",
    "score_rounds",
    "train",
]
