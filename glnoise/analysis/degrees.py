"""Test accuracy by node degree, from the counts that the few-labels protocol records."""

import pandas as pd

from glnoise.analysis import nesting
from glnoise.analysis.intervals import mean_interval

_NODES = "nodes_from_"


def accuracy_by_degree(runs: pd.DataFrame, baseline: str = "gcn") -> pd.DataFrame:
    """A row for each method and bucket of degrees that has a test node, in each scenario.

    `accuracy` is pooled over the runs, and `nodes` is the mean number in a run. `gain` is the mean
    difference from `baseline` on the same splits, with its 95% interval `low`, `high`.
    """
    runs = nesting.checked(runs, "test_accuracy").query("not failed")
    starts = sorted(int(name.removeprefix(_NODES)) for name in runs if name.startswith(_NODES))

    def buckets(own: pd.DataFrame) -> pd.DataFrame:
        parts = []
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            nodes, right = own[f"{_NODES}{start}"], own[f"right_from_{start}"]
            scores = nesting.side_by_side(own.assign(score=right / nodes), "method")
            scores.columns = scores.columns.get_level_values("method")
            margins = scores.sub(scores.get(baseline, float("nan")), axis=0)
            gains = mean_interval(nesting.unit_means(margins, nesting.unit_level(own)))
            part = gains[["mean", "low", "high"]].rename(columns={"mean": "gain"})
            part["accuracy"] = (
                right.groupby(own["method"]).sum() / nodes.groupby(own["method"]).sum()
            )
            part["nodes"] = nodes.groupby(own["method"]).mean()
            parts.append(part[part["nodes"] > 0].reset_index().assign(degree=_span(start, end)))
        return pd.concat(parts)

    return nesting.per_group(runs, nesting.SCENARIO, buckets)


def _span(start: int, end: int | None) -> str:
    if end is None:
        return f"{start}+"
    return str(start) if end == start + 1 else f"{start}–{end - 1}"
