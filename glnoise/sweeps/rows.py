"""Turns a run's scores into the row that is stored."""

import numpy as np
from numpy.typing import ArrayLike

from glnoise.problems.base import Problem, Scores
from glnoise.sweeps.folder import ROUNDS, Row


def columns(scores: Scores, problem: Problem, score_test: bool) -> Row:
    """A failed run keeps only its facts. Without `score_test`, no test score stays."""
    has_failed = bool(scores.failure.happened)
    known = {**scores.facts}
    if not has_failed:
        known |= {**scores.validation, **(scores.test if score_test else {})}
    others = sorted({*scores.facts, *scores.validation, *scores.test})
    row: Row = {"status": "failed" if has_failed else "ok"}
    for name in (*problem.metrics, "best_epoch", "epochs_run", *others):
        row[name] = number(known.get(name, np.nan))
    if has_failed:
        row["failure"] = scores.failure.describe()
    elif scores.rounds and score_test:
        row[ROUNDS] = {name: [*map(number, x)] for name, x in scores.rounds.items()}
    return row


def number(x: ArrayLike) -> float | None:
    # Six places hide the last bit of a float32, in which compilers differ.
    return None if not np.isfinite(x) else round(np.asarray(x).item(), 6)
