"""The report on pseudo-labels: what they gain, what picking by test would add, and each round."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from glnoise import analysis
from glnoise.analysis import nesting
from glnoise.reports import wording, yardsticks
from glnoise.reports.contests import METHOD, contests, round_blocks
from glnoise.reports.page import Block, Heading, Listed, write_report
from glnoise.reports.table import Table
from glnoise.reports.wording import estimate, field, noting_failures, number
from glnoise.sweeps.folder import IDENTITY

_NOTE = (
    "Means [95% intervals over runs] at the round of best validation accuracy, round 0 included."
    " The oracle picks the round by test accuracy, as the published figures do: it is biased"
    " upward, and no estimate of how well the method does."
)


def pseudo_labels_report(
    runs: pd.DataFrame, rounds: pd.DataFrame, out: Path, manifest: Mapping[str, Any]
) -> str:
    """Writes figures, tables and `report.html` under `out`, and returns the summary to print."""
    runs = nesting.checked(runs, "test_accuracy").assign(oracle=float("nan"))
    if len(rounds):
        best = rounds.groupby(IDENTITY)["test_accuracy"].max().rename("oracle")
        runs = runs.drop(columns="oracle").join(best, on=IDENTITY)
        # Staged self-training reports a network that it trains after its last round.
        runs["oracle"] = runs["oracle"].clip(lower=runs["score"])
    return write_report(
        "Pseudo-labels", yardsticks.lead(runs, manifest), _blocks(runs, rounds), out, manifest
    )


def _blocks(runs: pd.DataFrame, rounds: pd.DataFrame) -> Iterator[Block]:
    for contest in contests(runs):
        own = contest.of(runs)
        means, pairs = analysis.compare(own)
        means = means.join(own.groupby("method")["oracle"].mean(), on="method")
        means = means.join(own.groupby("method")["test_macro_f1"].mean(), on="method")
        columns = {
            "test accuracy": noting_failures(estimate("mean")),
            "majority guess": lambda row: number(row.get("guess", math.nan)),
            "macro-F1": lambda row: number(row["test_macro_f1"]),
            "runs": field("runs"),
            "oracle (picked by test)": lambda row: number(row["oracle"]),
        }
        yield Heading(contest.name)
        note = f"{_NOTE} {yardsticks.not_above_guess(means, wording.condition)}".strip()
        table = Table.listing(f"Test accuracy (%) on {contest.name}", means, METHOD, columns, note)
        yield Listed(f"accuracy-{contest.stem}", table, printed=True)
        if len(pairs):
            title, labels = f"Paired differences on {contest.name}", wording.PAIR_LABELS
            table = Table.listing(title, pairs, labels, wording.PAIR_COLUMNS, wording.PAIR_NOTE)
            yield Listed(f"pairs-{contest.stem}", table, printed=len(means) <= 4)
        yield from round_blocks(rounds, contest)
