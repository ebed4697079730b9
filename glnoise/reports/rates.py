"""Reports a noise that missed its rate under the rate that it reached."""

import pandas as pd

from glnoise.problems.grid import FIXED
from glnoise.sweeps.folder import IDENTITY

# These change the share that is asked for, but for rounding or chance.
_TRUE_TO_THEIR_RATE = (*FIXED, "uniform", "pair", "random", "structure", "feature")
_CONDITION = ["dataset", "noise", "rate"]
_SLACK = 0.01


def missed(runs: pd.DataFrame, *, by_dataset: bool) -> pd.DataFrame:
    """The conditions whose share of wrong training labels is not their `rate`.

    Args:
      runs: The table of runs.
      by_dataset: If false, a condition keeps one rate on all datasets, so that they can be ranked.

    Returns:
      The share `reached`, as a mean over budgets, and the `lowest` and `highest` of any budget.
    """
    runs = runs.reindex(columns=[*IDENTITY, "realised_rate"])
    runs = runs[~runs["noise"].isin(_TRUE_TO_THEIR_RATE)].dropna(subset="realised_rate")
    draws = runs.drop_duplicates([*_CONDITION, "budget", "split", "draw"])
    cells = draws.groupby([*_CONDITION, "budget"])["realised_rate"].agg(["mean", "size"])
    cells = cells.reset_index()
    rate, excess = cells["rate"], cells["mean"] - cells["rate"]
    chance = 3 * (rate * (1 - rate) / (cells["budget"] * cells["size"])) ** 0.5
    cells["is_off"] = excess.abs() > chance.clip(_SLACK) + 0.5 / cells["budget"]
    shown = cells.groupby(_CONDITION if by_dataset else _CONDITION[1:])
    cells = cells.assign(reached=shown["mean"].transform("mean"))[shown["is_off"].transform("any")]
    ranges = cells.groupby([*_CONDITION, "reached"])["mean"].agg(lowest="min", highest="max")
    return ranges.reset_index().round(dict.fromkeys(["reached", "lowest", "highest"], 3))


def as_reached(rows: pd.DataFrame, missed: pd.DataFrame) -> pd.DataFrame:
    """Runs, rounds or epochs under their real rates. Of conditions that coincide, one stays."""
    if rows.empty or missed.empty:
        return rows
    rows = rows.merge(missed[[*_CONDITION, "reached"]], how="left")
    rows["rate"] = rows.pop("reached").fillna(rows["rate"])
    return rows.drop_duplicates([name for name in (*IDENTITY, "round", "epoch") if name in rows])


def sentences(missed: pd.DataFrame) -> list[str]:
    def percent(*shares: float) -> str:
        return " to ".join(dict.fromkeys(f"{100 * share:g}%" for share in shares))

    return [
        f"Asked for {percent(rate)}, {noise} made {percent(lowest, highest)} of the training labels"
        f" wrong on {dataset}, and is shown as {percent(reached)}."
        for dataset, noise, rate, reached, lowest, highest in missed.itertuples(index=False)
    ]
