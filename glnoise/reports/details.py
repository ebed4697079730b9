"""What every report adds to its own tables: paired gains, and the history of training."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from glnoise.problems.candidates import Name
from glnoise.reports.gains import gain_tables
from glnoise.reports.history import history_blocks
from glnoise.reports.page import Block, Heading

_ACCURACY = {"test_accuracy": "test accuracy", "test_macro_f1": "test macro-F1"}


class Details(NamedTuple):
    """What a report may be given beside the table of runs.

    Attributes:
      rounds: A row for each round of each run that has rounds.
      history: A row for each epoch of each run that has a history.
      baseline: The canonical name of the method that all others are compared with.
    """

    rounds: pd.DataFrame = pd.DataFrame()
    history: pd.DataFrame = pd.DataFrame()
    baseline: str | None = None

    def rivals(self, name: Name) -> list[Name]:
        """The baseline and, for a variant, the method that it varies."""
        varied = [name._replace(variant="")] if name.variant else []
        return varied + ([Name.parse(self.baseline)] if self.baseline else [])

    def blocks(
        self,
        runs: pd.DataFrame,
        manifest: Mapping[str, Any],
        scores: Mapping[str, str] = _ACCURACY,
        usual_rivals: Callable[[Name], list[Name]] = lambda name: [],
    ) -> Iterator[Block]:
        def rivals(name: Name) -> list[Name]:
            return usual_rivals(name) + self.rivals(name)

        if tables := list(gain_tables(runs, manifest, scores, rivals)):
            yield from (Heading("Paired gains"), *tables)
        yield from history_blocks(runs, self.history)
