"""The sheet that a reviewer fills in."""

import re
from typing import Any

import numpy as np
import pandas as pd

from glnoise.data import Dataset
from glnoise.inputs import columns
from glnoise.inputs.node_tables import as_a_spreadsheet_saves
from glnoise.inputs.tables import as_text
from glnoise.reports.escaping import csv_text

COLUMNS = ["node", "given_label", "suggested_label", "chosen", "verdict"]
_MOST_COLUMNS, _LONGEST = 40, 5000


def own_columns(dataset: Dataset, nodes: np.ndarray) -> pd.DataFrame:
    """These nodes' cells in the user's tables, as text. Of many columns, the wordiest are kept."""
    source: Any = dataset.source
    found = {}
    for table, names, rows in source.parts if source is not None else ():
        places = pd.Index(rows).get_indexer(nodes)
        for name, cells in table.cells.iloc[places][names].items():
            texts = (x[:_LONGEST] for x in as_text(cells))
            found[name] = [x if place >= 0 else "" for x, place in zip(texts, places, strict=True)]
    letters = {name: sum(map(str.isalpha, "".join(cells))) for name, cells in found.items()}
    kept = sorted(letters, key=letters.__getitem__, reverse=True)[:_MOST_COLUMNS]
    return pd.DataFrame({name: x for name, x in found.items() if name and name in kept}, nodes)


def with_own_columns(sheet: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    def unambiguous(name: str) -> str:
        return f"{name} (own)" if columns.find(COLUMNS, [name]) else name

    return sheet.join(own_columns(dataset, sheet.index.to_numpy()).rename(columns=unambiguous))


def sheet_text(sheet: pd.DataFrame, dataset: Dataset) -> str:
    """As CSV. An id gets an apostrophe if a spreadsheet would round it, or turn it into another."""
    ids = pd.Series(dataset.node_names)
    numbers = ids[ids.str.fullmatch(r"[0-9.]+")]
    twins = set(numbers[numbers.map(as_a_spreadsheet_saves).duplicated(keep=False)])

    def kept(node: str) -> str:
        return f"'{node}" if node in twins or re.fullmatch(r"\d{12,}", node) else node

    return csv_text(sheet.assign(node=sheet["node"].map(kept)))
