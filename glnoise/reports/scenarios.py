"""The parts of a study in which methods are compared: one dataset, noise and budget each."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from glnoise.analysis import nesting
from glnoise.reports import wording
from glnoise.reports.escaping import file_stem

METHOD = {"method": wording.field("method")}


class Scenario(NamedTuple):
    """The methods on one dataset, noise and number of labels: its name in words and in files."""

    name: str
    stem: str
    key: tuple

    def of(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[(rows[nesting.SCENARIO] == list(self.key)).all(axis=1)] if len(rows) else rows


def scenarios(runs: pd.DataFrame) -> Iterator[Scenario]:
    for record in runs.drop_duplicates(nesting.SCENARIO).to_dict("records"):
        dataset, noise, rate, budget = key = tuple(record[name] for name in nesting.SCENARIO)
        size = f"{budget} labels"
        if "train_share" in record:
            size = f"training on {record['train_share']:g}% of the edges ({budget:,})"
        stem = file_stem(dataset, str(budget), *condition_words(noise, rate))
        yield Scenario(f"{dataset}, {size}, {wording.condition(record)}", stem, key)


def condition_words(noise: str, rate: float) -> list[str]:
    """For a file's name, where a rate of 0.3 is "30", and 0.125 is "12_5"."""
    return [noise, f"{100 * rate:g}".replace(".", "_")] if rate else [noise]
