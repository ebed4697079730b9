"""The user's verdicts, read from their sheets."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from glnoise.data import Dataset
from glnoise.errors import UserError
from glnoise.inputs import columns
from glnoise.inputs.node_tables import NodeTable, TableLike

SUSPECT, RANDOM = "suspect", "random"
# In an audit's folder: its sheet, and where that goes once it is filled in.
SHEET, KEPT = "review.csv", "verdicts"
Verdicts: TypeAlias = TableLike | Mapping | Sequence[TableLike | Mapping]


class Checks(NamedTuple):
    """What was checked, by node.

    Attributes:
      verdicts: `int32[N]`, the right class, or -1.
      is_random: `bool[N]`, whether it was checked because it was drawn at random.
      shown: `int32[N]`, the given label on its sheet, or -1.
      remarks: What the user should know of the sheets.
    """

    verdicts: np.ndarray
    is_random: np.ndarray
    shown: np.ndarray
    remarks: tuple[str, ...] = ()

    @classmethod
    def none(cls, size: int) -> "Checks":
        return cls(np.full(size, -1, np.int32), np.zeros(size, bool), np.full(size, -1, np.int32))

    @property
    def is_checked(self) -> np.ndarray:
        return self.verdicts >= 0

    def before_fixes(self, labels: np.ndarray) -> np.ndarray:
        """The labels as they were checked, if they have since been changed to the verdicts.

        Otherwise every check would seem to have confirmed its label.
        """
        has_changed = (self.shown >= 0) & (self.shown != labels)
        is_fix = has_changed & (labels == self.verdicts)
        # Another source's labels would differ from the sheet's in other ways too.
        are_fixes = is_fix.sum() >= 0.8 * (has_changed & (labels >= 0)).sum()
        return np.where(is_fix & are_fixes, self.shown, labels)


def as_list(sheets: Verdicts | None) -> list[Any]:
    return [] if sheets is None else [*sheets] if isinstance(sheets, list | tuple) else [sheets]


def kept_sheets(folder: Path) -> list[Path]:
    """Those of earlier batches that were filled in within an audit's folder."""
    return sorted((folder / KEPT).glob("sheet-*.csv"))


def read_checks(sheets: Verdicts | None, dataset: Dataset, **reading: Any) -> Checks:
    """Gathers the verdicts of all sheets. Two that differ about a node are refused."""
    checks, places, remarks = Checks.none(dataset.num_nodes), dict[int, str](), []
    for number, source in enumerate(_tables(as_list(sheets)), 1):
        sheet = NodeTable(source, dataset, f"Sheet {number}", ["verdict"], **reading)
        chosen, given = (columns.find(sheet.columns, [x]) for x in ("chosen", "given_label"))
        if len(found := [x for x in sheet.columns if columns.key(x) == "verdict"]) != 1:
            listed = columns.listing(sheet.columns)
            raise UserError(f"{sheet.table.name} needs one column 'verdict'. It has {listed}.")
        is_filled = sheet.table.text(found[0]) != ""
        sheet.keep(is_filled)
        names, table, nodes = dataset.names, sheet.table, sheet.nodes()
        # Scripts number a published graph's classes. In one's own, a number is likelier a slip.
        verdicts = sheet.classes(found[0], names, numbered=dataset.is_published)
        for row, node, said in zip(table.cells.index, nodes, verdicts, strict=True):
            if checks.verdicts[node] not in (-1, said):
                raise table.error(
                    row,
                    f"the verdict on {dataset.node_names[node]!r} is {names[said]!r}, but"
                    f" {names[checks.verdicts[node]]!r} in {places[node]}. Keep one of them.",
                )
            checks.verdicts[node], places[node] = said, f"{table.name}, row {row}"
        shown = dataset.labels[nodes]
        if given is not None:
            checks.shown[nodes] = shown = sheet.classes(given, names, strict=False)
        if not len(nodes):
            remarks.append(f"{table.name} holds no verdict.")
        elif is_filled.mean() < 0.9 and (verdicts != shown).all() and len(nodes) > 2:
            remarks.append(
                f"{table.name} has verdicts only where the label is wrong, so it cannot measure the"
                " noise. Fill in the class where the label is right, too."
            )
        elif chosen is not None:
            checks.is_random[nodes[table.text(chosen).str.lower().to_numpy() == RANDOM]] = True
    return checks._replace(remarks=tuple(remarks))


def _tables(sheets: list[Any]) -> Iterator[TableLike]:
    """A folder stands for its sheets, and an audit's own sheet also for those before it."""
    for sheet in sheets:
        if isinstance(sheet, Mapping | pd.Series):
            yield pd.DataFrame(sheet.items(), columns=["node", "verdict"])
        elif not isinstance(sheet, str | os.PathLike):
            yield sheet
        elif (path := Path(sheet).expanduser()).is_dir():
            yield from kept_sheets(path) or sorted(path.glob("[!.~]*.*")) or [path]
        else:
            yield from (*(kept_sheets(path.parent) if path.name == SHEET else ()), path)
