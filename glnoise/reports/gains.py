"""Paired gains of methods over chosen rivals, for any problem and score."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from glnoise import analysis
from glnoise.analysis import nesting
from glnoise.analysis.comparisons import both_ways
from glnoise.problems.candidates import Name
from glnoise.reports import wording
from glnoise.reports.page import Block, Listed
from glnoise.reports.table import Table
from glnoise.sweeps.folder import method_labels

_COLUMNS = {name: wording.PAIR_COLUMNS[name] for name in ("difference", "Holm p", "different")}
_MOST_PRINTED = 40
_NOTE = (
    "Method minus rival on the same splits, noise and keys, in points. Each 95% interval stands"
    " alone; the p-values and verdicts are corrected for all pairs of methods."
)


def gain_tables(
    runs: pd.DataFrame,
    manifest: Mapping[str, Any],
    scores: Mapping[str, str],
    rivals: Callable[[Name], Sequence[Name]],
) -> Iterator[Block]:
    """A table for each of the `scores`, by its words, of each method against its `rivals`."""
    labels = method_labels(manifest)
    wanted = [
        {"method": label, "rival": labels[str(rival)]}
        for name, label in labels.items()
        for rival in rivals(Name.parse(name))
        if str(rival) in labels
    ]
    for number, (score, words) in enumerate(scores.items()):
        if not wanted or (pairs := analysis.compare(runs, score).pairs).empty:
            continue
        gains = both_ways(pairs).merge(pd.DataFrame(wanted).drop_duplicates())
        gains = gains.drop(columns=["win", "win_low", "win_high"])
        if len(gains):
            gains = gains.sort_values(nesting.SCENARIO, kind="stable")
            names = wording.varying(gains, "dataset", "budget") | {"noise": wording.condition}
            title = f"Paired gains in {words}{wording.constant(gains, 'dataset')}"
            table = Table.listing(title, gains, names | wording.PAIR_LABELS, _COLUMNS, _NOTE)
            yield Listed(f"paired-gains-{score}", table, not number and len(gains) <= _MOST_PRINTED)
