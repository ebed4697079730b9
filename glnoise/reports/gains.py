"""Paired gains of methods over chosen rivals, for any problem and score."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from glnoise import analysis
from glnoise.analysis.comparisons import both_ways
from glnoise.problems.candidates import Name
from glnoise.reports import wording
from glnoise.reports.page import Block, Listed
from glnoise.reports.scenarios import Scenario
from glnoise.reports.table import Table

_COLUMNS = {name: wording.PAIR_COLUMNS[name] for name in ("difference", "Holm p", "different")}
_NOTE = (
    "Method minus rival on the same splits, noise and keys, in points. Each 95% interval stands"
    " alone; the p-values and verdicts are corrected for all pairs of methods."
)


def gain_tables(
    runs: pd.DataFrame,
    scenario: Scenario,
    manifest: Mapping[str, Any],
    scores: Mapping[str, str],
    rivals: Callable[[Name], Sequence[Name]],
) -> Iterator[Block]:
    """A table for each of the `scores`, by its words, of each method against its `rivals`."""
    stored = manifest["study"]["datasets"][scenario.key[0]]["methods"]
    labels = {method["name"]: label for label, method in stored.items()}
    wanted = [
        {"method": label, "rival": labels[str(rival)]}
        for name, label in labels.items()
        for rival in rivals(Name.parse(name))
        if str(rival) in labels
    ]
    for score, words in scores.items() if wanted else ():
        if (pairs := analysis.compare(scenario.of(runs), score).pairs).empty:
            continue
        gains = pd.DataFrame(wanted).drop_duplicates().merge(both_ways(pairs))
        gains = gains.drop(columns=["win", "win_low", "win_high"])
        if len(gains):
            title = f"Paired gains in {words}, {scenario.name}"
            table = Table.listing(title, gains, wording.PAIR_LABELS, _COLUMNS, _NOTE)
            yield Listed(
                f"gains-{score}-{scenario.stem}", table, printed=score == next(iter(scores))
            )
