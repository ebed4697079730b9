"""Reports a noise that missed its rate under the rate that it reached."""

import pandas as pd

from glnoise.sweeps.folder import IDENTITY

# These change the share that is asked for, but for rounding or chance.
_TRUE_TO_THEIR_RATE = ("clean", "given", "uniform", "pair", "random", "structure", "feature")
_CONDITION = ["dataset", "noise", "rate"]
_SLACK = 0.01


def missed(runs: pd.DataFrame) -> pd.DataFrame:
    """The conditions whose share of wrong training labels, `reached`, is not their `rate`."""
    runs = runs[~runs["noise"].isin(_TRUE_TO_THEIR_RATE)].dropna(subset="realised_rate")
    draws = runs.drop_duplicates([*_CONDITION, "budget", "split", "draw"])
    draws = draws.assign(wrong=draws["realised_rate"] * draws["budget"], rounding=0.5)
    sums = draws.groupby(_CONDITION)[["wrong", "budget", "rounding"]].sum().reset_index()
    reached = sums["wrong"] / sums["budget"]
    is_off = (reached - sums["rate"]).abs() > (sums["rounding"] / sums["budget"]).clip(_SLACK)
    return sums[_CONDITION].assign(reached=reached.astype(float).round(3))[is_off]


def as_reached(rows: pd.DataFrame, missed: pd.DataFrame) -> pd.DataFrame:
    """Runs or rounds under their real rates. Of conditions that then coincide, one is kept."""
    if rows.empty or missed.empty:
        return rows
    rows = rows.merge(missed, how="left")
    rows["rate"] = rows.pop("reached").fillna(rows["rate"])
    return rows.drop_duplicates([name for name in (*IDENTITY, "round") if name in rows])


def sentences(missed: pd.DataFrame) -> list[str]:
    return [
        f"Asked for {100 * rate:g}%, {noise} made {100 * reached:g}% of the training labels wrong"
        f" on {dataset}, and is shown at that rate."
        for dataset, noise, rate, reached in missed.itertuples(index=False)
    ]
