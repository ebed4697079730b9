"""What a reader needs beside an accuracy: macro-F1, the majority guess, and the labels used."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import pandas as pd

from glnoise.analysis.comparisons import Comparison, compare
from glnoise.reports import wording
from glnoise.reports.table import MISSING, Cell, Format, Table

# By a score's column, its name in a title and in a file's name.
_SCORES = {
    "test_accuracy": ("accuracy", ""),
    "test_macro_f1": ("macro-F1", "macro-f1-"),
    "test_auc": ("AUC", "auc-"),
}


def scores(runs: pd.DataFrame) -> list[tuple[str, str, str]]:
    """The column, name and file prefix of each score that the runs have."""
    return [
        (score, *names)
        for score, names in _SCORES.items()
        if score in runs and (score != "test_auc" or runs[score].notna().any())
    ]


def comparisons(runs: pd.DataFrame) -> dict[str, Comparison]:
    """The comparison by each of those scores."""
    return {score: compare(runs, score) for score, *_ in scores(runs)}


def with_guess(table: Table, column: Format) -> Table:
    """A grid of `compare`'s means, with a row for the majority guess and a word on who trails it.

    Args:
      table: Its `data` has the means.
      column: What named its columns.
    """
    if "guess" not in table.data or (means := table.data.dropna(subset="guess")).empty:
        return table
    guesses = means.groupby(means.apply(column, axis=1))["guess"].mean().map(wording.number)
    names = [""] * (table.labels - 1) + ["(majority guess)"]
    row = names + [guesses.get(heading, MISSING) for heading in table.header[table.labels :]]
    note = f"{table.note} {not_above_guess(means, column)}".strip()
    return dataclasses.replace(table, rows=[*table.rows, [*map(Cell, row)]], note=note)


def not_above_guess(means: pd.DataFrame, place: Format) -> str:
    """Names the methods that do no better than always answering the commonest class, and where."""
    if "guess" not in means or (behind := means[means["only_guesses"]]).empty:
        return ""
    places = behind.apply(place, axis=1).groupby(behind["method"], sort=False).unique()
    listed = "; ".join(f"{method} ({', '.join(where)})" for method, where in places.items())
    return f"No better than always answering the commonest test class: {listed}."


def lead(runs: pd.DataFrame, manifest: Mapping[str, Any]) -> str:
    """A report's opening: its checked runs, and the labels and nodes that they had."""
    sentences = [wording.failures(runs), *_validation(runs), *_dropped(manifest)]
    return " ".join([*sentences, *manifest.get("remarks", [])])


def _validation(runs: pd.DataFrame) -> list[str]:
    if "val_realised_rate" not in runs:
        return []
    sentences = []
    for dataset, own in runs.dropna(subset="val_realised_rate").groupby("dataset", sort=False):
        ends = dict.fromkeys(own["validation"].agg(["min", "max"]))
        counts = " to ".join(f"{count:,.0f}" for count in ends)
        is_noisy = own["val_realised_rate"].any()
        kind = "noisy wherever the training labels were" if is_noisy else "clean"
        sentences.append(f"Validation on {dataset} had {counts} labels, which were {kind}.")
    return sentences


def _dropped(manifest: Mapping[str, Any]) -> list[str]:
    return [
        f"The protocol keeps only the largest component of {name}: {stored['nodes']:,} of its"
        f" {stored['nodes_read']:,} nodes."
        for name, stored in manifest.get("study", {}).get("datasets", {}).items()
        if "nodes_read" in stored
    ]
