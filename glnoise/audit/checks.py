"""The user's verdicts, read from their sheets."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glnoise.data import Dataset
from glnoise.errors import UserError
from glnoise.inputs import columns
from glnoise.inputs.node_tables import NodeTable, TableLike

SUSPECT, RANDOM = "suspect", "random"
Verdicts: TypeAlias = TableLike | Sequence[TableLike]


class Checks(NamedTuple):
    """What was checked, by node.

    Attributes:
      verdicts: `int32[N]`, the right class, or -1.
      is_random: `bool[N]`, whether it was checked because it was drawn at random.
      shown: `int32[N]`, the given label on its sheet, or -1.
    """

    verdicts: np.ndarray
    is_random: np.ndarray
    shown: np.ndarray

    @classmethod
    def none(cls, size: int) -> "Checks":
        return cls(np.full(size, -1, np.int32), np.zeros(size, bool), np.full(size, -1, np.int32))

    @property
    def is_checked(self) -> np.ndarray:
        return self.verdicts >= 0

    def before_fixes(self, labels: np.ndarray) -> np.ndarray:
        """The labels as they were checked, if the only changes since are those of the verdicts.

        Otherwise every check would seem to have confirmed its label.
        """
        has_changed = (self.shown >= 0) & (self.shown != labels)
        are_fixes = (labels == self.verdicts)[has_changed].all()
        return np.where(has_changed & are_fixes, self.shown, labels)


def as_list(sheets: Verdicts | None) -> list[Any]:
    return [] if sheets is None else [*sheets] if isinstance(sheets, list | tuple) else [sheets]


def read_checks(sheets: Verdicts | None, dataset: Dataset, **reading: Any) -> Checks:
    """Gathers the verdicts of all sheets. Two that differ about a node are refused."""
    checks, places = Checks.none(dataset.num_nodes), dict[int, str]()
    for number, source in enumerate(as_list(sheets), 1):
        sheet = NodeTable(source, dataset, f"Sheet {number}", ["verdict"], **reading)
        wanted = "verdict", "chosen", "given_label"
        verdict, chosen, given = (columns.find(sheet.columns, [name]) for name in wanted)
        if verdict is None:
            raise UserError(
                f"{sheet.table.name} has no column 'verdict', but {columns.listing(sheet.columns)}."
            )
        sheet.keep(sheet.table.text(verdict) != "")
        names, table, nodes = dataset.names, sheet.table, sheet.nodes()
        # Scripts number a published graph's classes. In one's own, a number is likelier a slip.
        verdicts = sheet.classes(verdict, names, numbered=dataset.is_published)
        for row, node, said in zip(table.cells.index, nodes, verdicts, strict=True):
            if checks.verdicts[node] not in (-1, said):
                raise table.error(
                    row,
                    f"the verdict on {dataset.node_names[node]!r} is {names[said]!r}, but"
                    f" {names[checks.verdicts[node]]!r} in {places[node]}. Keep one of them.",
                )
            checks.verdicts[node], places[node] = said, f"{table.name}, row {row}"
        if chosen is not None:
            checks.is_random[nodes[table.text(chosen).str.lower().to_numpy() == RANDOM]] = True
        if given is not None:
            checks.shown[nodes] = sheet.classes(given, names, strict=False)
    return checks
