"""What a benchmark records beside accuracy: diagnostics on sets of nodes, and time."""

import pandas as pd

from glnoise.analysis import nesting
from glnoise.analysis.comparisons import CELL

TRAINING = ["aclt", "ailt", "ailmt"]
TEST = ["aucs", "auu", "auis"]


def diagnostic_means(runs: pd.DataFrame) -> pd.DataFrame:
    """Each diagnostic's mean, with `<name>_sd` and `<name>_runs`, for each method and condition.

    A NaN in a completed run is an empty set of nodes: it is in no mean, and is no failure.
    """
    groups = _measured(runs, [*TRAINING, *TEST]).groupby(CELL, sort=False)[[*TRAINING, *TEST]]
    parts = [groups.mean(), groups.std().add_suffix("_sd"), groups.count().add_suffix("_runs")]
    return pd.concat(parts, axis=1).reset_index()


def run_times(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean `seconds` of each method's `timed` runs on each dataset, over all conditions."""
    timed = _measured(runs, ["seconds"]).dropna(subset="seconds")
    groups = timed.groupby(["dataset", "budget", "method"], sort=False)["seconds"]
    return groups.agg(seconds="mean", timed="count").reset_index()


def _measured(runs: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """The values of `columns`: NaN in failed runs, and where the table lacks the column."""
    runs = nesting.checked(runs, "test_accuracy")
    values = runs.reindex(columns=columns).astype(float).mask(runs["failed"], axis=0)
    return runs[CELL].join(values)
