"""The nodes' ids, and the look-up of those that another table names."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from glnoise.inputs.columns import folded
from glnoise.inputs.tables import Table


def plain(text: str) -> str:
    """Without letter case, the apostrophe that marks text, or the decimals of a whole number."""
    if re.fullmatch(r"[0-9]{1,15}\.[0-9]+(e\+[0-9][0-9])?", text) and float(text).is_integer():
        return str(int(float(text)))
    return folded(text).removeprefix("'")


class NodeIds:
    """The ids in one column of a table, which must all be there and all differ."""

    def __init__(self, table: Table, column: str) -> None:
        ids = table.text(column)
        if (is_empty := ids == "").any():
            raise table.error(is_empty.idxmax(), f"the id in column {column!r} is empty.")
        if (is_repeat := ids.duplicated()).any():
            repeat = ids[row := is_repeat.idxmax()]
            raise table.error(row, f"the id {repeat!r} is also in row {(ids == repeat).idxmax()}.")
        self._table, self._column, self.index = table, column, pd.Index(ids, dtype=object)

    def find(self, texts: pd.Series, spelling: Callable[[str], str] = plain) -> np.ndarray:
        """The node that each text names, exactly or in another spelling, or -1."""
        codes, names = pd.factorize(texts)
        found = self.index.get_indexer(names.astype(object))
        if (found < 0).any():
            loose = pd.Series(range(len(self.index)), [spelling(name) for name in self.index])
            unique = loose[~loose.index.duplicated(keep=False)].to_dict()
            found[found < 0] = [unique.get(spelling(text), -1) for text in names[found < 0]]
        return found[codes]

    def numbers(self, table: Table, wanted: Sequence[object]) -> np.ndarray:
        """`[columns, rows]`: the nodes that these columns name, all of which must be known."""
        texts = [table.text(column) for column in wanted]
        found = np.array([self.find(own) for own in texts])
        if not (found < 0).any():
            return found
        place, end = np.argwhere(found.T < 0)[0]
        named, nodes = set().union(*texts), self._table
        better = [column for column in nodes.cells.columns if named <= set(nodes.text(column))]
        hint = f" Its column {better[0]!r} has them all: try it as `id_column`." if better else ""
        where = f"column {self._column!r} of {nodes.name}"
        problem = f"the node {texts[end].iloc[place]!r} is not in {where}.{hint}"
        raise table.error(table.cells.index[place], problem)
