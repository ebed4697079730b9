"""Where the spread between runs comes from: the split, the noise or the initialisation."""

import numpy as np
import pandas as pd

from glnoise.analysis import nesting

SOURCES = {"split": "split", "draw": "noise", "init": "initialisation"}


def variance_parts(runs: pd.DataFrame, score: str = "test_accuracy") -> pd.DataFrame:
    """A row for each `source` of each method's variance, with its `variance` and `share`.

    Sources that the design cannot separate share a row, such as "split + noise" with one draw a
    split. A source that never varies, such as a single split, has no row.
    """

    def parts(cell: pd.DataFrame) -> pd.DataFrame:
        scored = cell.dropna(subset="score")
        sources = _separable(scored)
        if not sources:
            return pd.DataFrame()
        variance = _henderson(scored["score"].to_numpy(), list(sources.values())).clip(0)
        share = variance / (variance.sum() if variance.sum() > 1e-20 else np.nan)
        columns = {"source": list(sources), "variance": variance, "share": share}
        return pd.DataFrame(columns | nesting.counts(cell))

    return nesting.per_group(nesting.checked(runs, score), [*nesting.SCENARIO, "method"], parts)


def _separable(cell: pd.DataFrame) -> dict[str, np.ndarray]:
    """The sources that can be told apart, outermost first, each with the runs' group numbers."""
    sources: dict[str, np.ndarray] = {}
    groups = 1
    for depth, level in enumerate(nesting.LEVELS, 1):
        if level == "draw" and (cell["noise"] == "clean").all():
            continue  # Draws of clean labels differ only in their initialisation.
        group = cell.groupby(nesting.LEVELS[:depth]).ngroup().to_numpy()
        if (found := len(np.unique(group))) > groups:
            sources[SOURCES[level]], groups = group, found
        elif sources:
            outer, group = sources.popitem()
            sources[f"{outer} + {SOURCES[level]}"] = group
    return sources


def _henderson(scores: np.ndarray, groupings: list[np.ndarray]) -> np.ndarray:
    """Nested analysis of variance, balanced or not, by Henderson's first method.

    Each level's sum of squares is set equal to its expectation, which is linear in the variances.
    """
    scores = scores - scores.mean()
    levels = [np.zeros(len(scores), int), *groupings]
    squares = [(np.bincount(group, scores) ** 2 / np.bincount(group)).sum() for group in levels]
    sizes = [np.bincount(group)[group] for group in levels]
    expected = [[(np.minimum(own, size) / size).sum() for own in sizes[1:]] for size in sizes]
    return np.linalg.solve(np.diff(expected, axis=0), np.diff(squares))
