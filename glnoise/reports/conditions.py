"""Orders the noise conditions of a table, and chooses among them where not all can be shown."""

import pandas as pd

from glnoise.problems.grid import CLEAN

KEYS = ["noise", "rate"]
TYPICAL_RATE = 0.3  # The middle of NoisyGL's grid.


def ordered(rows: pd.DataFrame) -> pd.DataFrame:
    """Sorts by condition: those without a rate first, then each noise by rising rate."""
    order = rows[KEYS].assign(noisy=rows["rate"] > 0).reset_index(drop=True)
    return rows.iloc[order.sort_values(["noisy", *KEYS], kind="stable").index]


def count(rows: pd.DataFrame) -> int:
    """How many conditions there are."""
    return len(rows[KEYS].drop_duplicates())


def typical(means: pd.DataFrame, most: int) -> pd.DataFrame:
    """The rows of at most `most` conditions. If some must go, each noise keeps only one rate."""
    if count(means) <= most:
        return means
    return means.merge(ordered(_by_preference(means).drop_duplicates("noise")).head(most))


def fullest(means: pd.DataFrame) -> pd.DataFrame:
    """The rows of the one condition in which most methods have a score."""
    return means.merge(_by_preference(means).head(1))


def by_rate(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of each noise that has two rates or more, with clean labels as its rate 0."""
    clean = rows["noise"] == CLEAN
    noises = rows.loc[rows["rate"] > 0, "noise"].unique()
    series = {noise: rows[clean | (rows["noise"] == noise)] for noise in noises}
    return {noise: own for noise, own in series.items() if own["rate"].nunique() > 1}


def _by_preference(means: pd.DataFrame) -> pd.DataFrame:
    scored = means.groupby(KEYS, sort=False)["mean"].count().reset_index()
    scored["distance"] = (scored["rate"] - TYPICAL_RATE).abs()
    return scored.sort_values(["mean", "distance"], ascending=[False, True])[KEYS]
