"""A table as its user sees it: cells as typed, and rows numbered as a spreadsheet numbers them."""

import csv
import dataclasses
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from glnoise import runtime
from glnoise.errors import UserError

# On a tie the earlier wins, since commas also stand in numbers.
_SEPARATORS = "\t;,|"
_SAMPLE = 200
_BYTES_A_CELL = 80
# Numbers whose mark cannot be one between thousands.
_FRACTIONS = {
    decimal: re.compile(rf"[-+]?(0[{decimal}]\d+|[\d{group}]+[{decimal}](\d\d?|\d{{4,}}))")
    for decimal, group in (".,", ",.")
}


@dataclasses.dataclass(frozen=True)
class Table:
    """Cells, and where they came from.

    Attributes:
      name: What messages call it.
      cells: Indexed by row number, from 1.
      has_header: False while the columns are only numbered, and a header may be among the rows.
      decimal: The decimal mark that the file uses, if that is evident.
      remarks: How it was read, where that is not obvious.
    """

    name: str
    cells: pd.DataFrame
    has_header: bool = True
    decimal: str | None = None
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, frame: pd.DataFrame) -> "Table":
        """A DataFrame, whose index becomes a column unless it only counts the rows."""
        counts_rows = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
        if not counts_rows and frame.index.name not in frame.columns:
            names = [level or "" for level in frame.index.names]
            frame = frame.reset_index(names=names, allow_duplicates=True)
        cells = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
        return cls(name, cells)._named([str(column).strip() for column in frame.columns])

    def error(self, row: Any, problem: str) -> UserError:
        return UserError(f"{self.name}, row {row}: {problem}")

    def text(self, column: object) -> pd.Series:
        return as_text(self.cells[column])

    def first_row(self, fits: Callable[[list[str]], Any]) -> int | None:
        """The position of the first row near the top whose cells fit."""
        rows = self.cells.head(_SAMPLE).to_numpy().tolist()
        return next((place for place, row in enumerate(rows) if fits(row)), None)

    def from_row(self, place: int) -> "Table":
        """Without the title rows above this position."""
        remarks = [f"the rows above row {self.cells.index[place]} are not data"] if place else []
        return dataclasses.replace(
            self, cells=self.cells.iloc[place:], remarks=(*self.remarks, *remarks)
        )

    def under_header(self, place: int) -> "Table":
        table = self.from_row(place)
        names, body = table.cells.iloc[0].tolist(), table.cells.iloc[1:]
        for column in (c for c, name in enumerate(names) if c and not name):
            if (is_filled := body[column] != "").any():
                raise self.error(
                    is_filled.idxmax(),
                    f"cell {column + 1} has no column name above it. Name the column, or put quotes"
                    " round a value that holds the separator.",
                )
        kept = [c for c, name in enumerate(names) if name or (body[c] != "").any()]
        table = dataclasses.replace(table, cells=body[kept], has_header=True)
        return table._named([names[column] for column in kept])

    def _named(self, names: list[str]) -> "Table":
        if (twice := pd.Index(names).duplicated()).any():
            raise UserError(f"{self.name} has two columns named {names[twice.argmax()]!r}.")
        return dataclasses.replace(self, cells=self.cells.set_axis(names, axis=1))


def as_text(values: Iterable[Any]) -> pd.Series:
    """Each value as it would be typed, and a missing one as empty text.

    >>> as_text([7.0, None, " NA ", (1, 2)]).tolist()
    ['7', '', 'NA', '[1, 2]']
    """

    def typed(value: Any) -> str:
        if isinstance(value, str):
            return value.strip()
        if isinstance(value, bytes):
            return value.decode(errors="backslashreplace").strip()
        if hasattr(value, "__array__") and not isinstance(value, np.generic):
            return typed(np.asarray(value).tolist())
        if isinstance(value, list | tuple | set):
            return f"[{', '.join(map(typed, value))}]"
        if pd.isna(value):
            return ""
        # One missing value turns a column of integers into floats.
        is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
        return str(int(value) if is_whole else value)

    index = values.index if isinstance(values, pd.Series) else None
    return pd.Series([typed(value) for value in values], index, object)


def check_room(name: str, size: float) -> None:
    if size > (free := runtime.free_host_memory()):
        raise UserError(
            f"Reading {name} needs about {size / 1e9:.0f} GB, but {free / 1e9:.1f} GB are free."
        )


def read_table(path: Path) -> Table:
    """Parquet, a JSON object of a list for each id, or else delimited text."""
    check_room(path.name, 12 * path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsx", ".ods", ".gz", ".zip"):
        raise UserError(f"{path.name} cannot be read as it is. Save it as CSV, TSV or Parquet.")
    if suffix in (".parquet", ".pq"):
        return Table.of(path.name, pd.read_parquet(path, dtype_backend="numpy_nullable"))
    if not (content := path.read_bytes()):
        raise UserError(f"{path.name} is empty.")
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding
    if suffix == ".json":
        if not text.lstrip().startswith("{"):
            raise UserError(f"{path.name} must be a JSON object with a list for each node's id.")
        lists = json.loads(text, object_pairs_hook=list)  # A dict would hide a repeated id.
        return Table.of(path.name, pd.DataFrame(lists, columns=["id", "features"]))
    table = _delimited(path.name, text)
    return dataclasses.replace(table, remarks=(f"read as {encoding}",) * (encoding != "utf-8"))


def _delimited(name: str, text: str) -> Table:
    lines = io.StringIO(text, newline=None)
    sample = list(itertools.islice(filter(str.strip, lines), _SAMPLE))
    splits = {mark: sum(mark in line for line in sample) for mark in _SEPARATORS}
    separator = max(splits, key=splits.__getitem__)
    separator = separator if 2 * splits[separator] >= len(sample) else " "
    lines.seek(0)
    rows: dict[int, list[str]] = {}
    number, records = 0, csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for number, record in enumerate(records, start=1):
            row = [cell.strip() for cell in record]
            if any(row) and not (separator == " " and row[0] in ("#", "%")):
                rows[number] = row
    except csv.Error as error:
        raise UserError(f"{name}, row {number + 1}: {error}. Is a quote not closed?") from error
    if not rows:
        raise UserError(f"{name} is empty.")
    if text.count('"') % 2 and any("\n" in cell for cell in record):
        raise UserError(f"{name}, row {number}: a quote is not closed.")
    width = max(2, *map(len, rows.values()))
    check_room(name, _BYTES_A_CELL * width * len(rows))
    padded = [row + [""] * (width - len(row)) for row in rows.values()]
    cells = pd.DataFrame(padded, list(rows), dtype=object)
    return Table(name, cells, False, _decimal_mark(padded[:_SAMPLE], separator))


def _decimal_mark(rows: list[list[str]], separator: str) -> str | None:
    cells = set(itertools.chain.from_iterable(rows))
    marks = [mark for mark, fraction in _FRACTIONS.items() if any(map(fraction.fullmatch, cells))]
    # With semicolons, points may be those of ids or dates.
    has_commas = any(re.search(r"\d,\d", cell) for cell in cells)
    if separator == ";" and ("," in marks or (has_commas and not marks)):
        return ","
    return marks[0] if marks else None
