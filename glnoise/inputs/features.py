"""Turns a table's columns of numbers, categories and lists into a feature matrix."""

import itertools
import re
import statistics
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from glnoise.inputs.columns import ID, LAST_IDS, folded, is_id_name, key, listing
from glnoise.inputs.tables import Table

_MISSING = re.compile(r"|-|\?|n/?a|nan|null|none|#[a-z/0]+[!?]?")
_DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{4})([ t]\d\d?:.*)?"
_ITEM = re.compile(r"""[^\s,;|\[\](){}'"]+""")
_LARGE = 10
# The share of a copied label that may have been corrected since.
_SLIP = 0.03


class Encoded(NamedTuple):
    """A column's kind, and its `[rows, width]` features, or None if it is left out."""

    kind: str
    matrix: Any = None


def encode(table: Table, columns: list[str], labels: np.ndarray) -> dict[str, Encoded]:
    """Each column's features. `labels` has each row's class, or -1."""
    return {column: _encode(table, column, labels) for column in columns}


def describe(name: str, encoded: Mapping[str, Encoded]) -> list[str]:
    groups: dict[tuple[bool, str], list[str]] = {}
    for column, (kind, matrix) in encoded.items():
        groups.setdefault((matrix is None, kind), []).append(column)
    return [
        f"{'Left out of' if is_out else 'Features from'} {name}, as {kind}: {listing(columns)}."
        for (is_out, kind), columns in sorted(groups.items())
    ]


def _encode(table: Table, column: str, labels: np.ndarray) -> Encoded:
    cells = table.cells[column]
    is_typed = pd.api.types.is_any_real_numeric_dtype(cells)
    cells = cells.astype(float) if is_typed else table.text(column)
    # Each distinct value is parsed once.
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    if len(values) < 2:
        return Encoded("constant")
    is_named_id = key(column) in (*ID.names, *LAST_IDS) or is_id_name(column)
    if len(values) == len(cells) and is_named_id:
        return Encoded("another id")
    if _gives_away(codes, labels):
        return Encoded("a copy of the label, or nearly")
    numbers = values.to_numpy() if is_typed else _numbers(table, column, codes, values)
    if numbers is not None:
        if (is_infinite := np.isinf(numbers[codes])).any():
            raise table.error(cells.index[is_infinite.argmax()], f"{column!r} is infinite.")
        return _scaled(numbers[codes])
    return _from_text(table, column, codes, pd.Series([*map(folded, values)], dtype=object))


def _gives_away(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the column all but states the label, or one class, and so would vouch for it."""
    codes, labels, width = codes[labels >= 0], labels[labels >= 0], labels.max() + 1
    if len(labels) < 3 * np.count_nonzero(np.bincount(codes)):
        return False
    counts = scipy.sparse.csr_array(
        (np.ones(len(codes)), (codes, labels)), (codes.max() + 1, width)
    )
    sizes = counts.sum(axis=0)
    if len(labels) - counts.max(axis=1).sum() <= _SLIP * (len(labels) - sizes.max()):
        return len(labels) > sizes.max()
    if counts.shape[0] > 2:
        return False
    slips = counts.sum(axis=1)[:, None] + sizes - 2 * counts.toarray()
    return bool(((slips <= _SLIP * sizes) & (sizes >= 10)).any())


def _numbers(table: Table, column: str, codes: np.ndarray, values: pd.Index) -> np.ndarray | None:
    """The values as numbers, with NaN where they are missing, or None if they are text."""
    cleaned = [
        folded(re.sub("[\u00a0\u202f'%$€£]", "", value)).replace("−", "-") for value in values
    ]
    is_missing = np.array([bool(_MISSING.fullmatch(value)) for value in cleaned])
    point, comma = (_parsed(cleaned, *marks) for marks in (".,", ",."))
    is_point, is_comma = ((is_missing | ~np.isnan(x)).all() for x in (point, comma))

    def refuse(among: np.ndarray, problem: str) -> Exception:
        place = among[codes].argmax()
        value = values[codes[place]]
        return table.error(table.cells.index[place], f"{column!r} holds {value!r}, {problem}")

    if any(re.fullmatch(r"0\d+", value) for value in cleaned):
        return None  # Codes, such as 007.
    if is_comma and not is_point:
        # Beside decimal points, 3,17 is a list.
        return None if table.decimal == "." else comma
    if is_comma and table.decimal == ",":
        return comma
    if is_comma and table.decimal is None and (abs(comma) < abs(point)).any():
        raise refuse(
            abs(comma) < abs(point),
            "which may be a fraction or thousands. Write it without commas.",
        )
    if is_point:
        return point
    likelier = max(point, comma, key=lambda x: np.isfinite(x).sum())
    is_odd, found = np.isnan(likelier) & ~is_missing, likelier[np.isfinite(likelier)]
    is_list = any(re.fullmatch(r"\d+([\s,;|]+\d+)+", value) for value in values[is_odd])
    is_measure = len(found) > 10 or (found % 1).any()
    if is_measure and not is_list and is_odd[codes].mean() < 0.5:
        raise refuse(is_odd, "but its other values are numbers. Correct or empty that cell.")
    return None


def _parsed(values: list[str], decimal: str, group: str) -> np.ndarray:
    """NaN for what is no number with these marks."""
    whole = rf"([1-9]\d{{0,2}}([{group}]\d{{3}})+|\d+)"
    number = re.compile(
        rf"[-+]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf(inity)?)"
    )
    plain = str.maketrans({group: None, decimal: "."})
    return np.array([float(x.translate(plain)) if number.fullmatch(x) else np.nan for x in values])


def _scaled(numbers: np.ndarray) -> Encoded:
    is_missing = np.isnan(numbers)
    if is_missing.all():
        return Encoded("constant")
    if is_missing.any() and np.nanmin(numbers) == np.nanmax(numbers):
        return Encoded("ticks", scipy.sparse.csc_array(~is_missing[:, None], dtype=np.float32))
    numbers = np.where(is_missing, np.nanmean(numbers), numbers)
    kind = "numbers" + ", with the mean for missing ones" * bool(is_missing.any())
    # A network would not train on view counts in the millions.
    if abs(numbers).max() > _LARGE and numbers.std() > 0:
        is_sparse = np.mean(numbers == 0) > 0.5
        numbers = (numbers - (0 if is_sparse else numbers.mean())) / numbers.std()
        kind = f"standardised {kind}"
    return Encoded(kind, scipy.sparse.csc_array(numbers[:, None].astype(np.float32)))


def _from_text(table: Table, column: str, codes: np.ndarray, values: pd.Series) -> Encoded:
    filled = values[values != ""]
    if filled.str.fullmatch(_DATE).all():
        return Encoded("dates")
    is_marked = filled.str.contains(r"^\[|[;|]|\d[\s,]+\d|\w,\w").any()
    if not is_marked and filled.nunique() <= max(len(codes) / 2, 3):
        return Encoded("categories", _bags([[value] if value else [] for value in values])[codes])
    items = [_ITEM.findall(value) for value in values]
    if (vectors := _vectors(items)) is not None:
        return Encoded("vectors", scipy.sparse.csr_array(vectors[codes]))
    sample = list(itertools.islice(itertools.chain(*items), 1000))
    if 2 * sum(bool(re.fullmatch(r"-?\d*\.\d+(e.*)?", item)) for item in sample) > len(sample):
        usual = statistics.mode(map(len, items))
        is_odd = np.array([len(row) != usual or _vectors([row]) is None for row in items])
        problem = f"{column!r} holds vectors, but this one is not {usual} finite numbers."
        raise table.error(table.cells.index[is_odd[codes].argmax()], problem)
    bags = _bags(items)[codes]
    # An item that one node alone has can teach nothing about another.
    is_shared = bags.count_nonzero(axis=0) > 1
    return Encoded("lists", bags[:, is_shared]) if is_shared.any() else Encoded("unique text")


def _vectors(items: list[list[str]]) -> np.ndarray | None:
    """Lists of one length are vectors, not ids, if they hold fractions or repeat their values."""
    if len(widths := set(map(len, items)) - {0}) != 1:
        return None
    try:
        vectors = np.array([row or ["0"] * max(widths) for row in items], np.float32)
    except ValueError:
        return None
    repeats = np.mean([len(set(row)) < len(row) for row in items]) > 0.5
    return vectors if np.isfinite(vectors).all() and (repeats or (vectors % 1).any()) else None


def _bags(items: list[list[str]]) -> scipy.sparse.csr_array:
    rows = np.repeat(np.arange(len(items)), [len(row) for row in items])
    columns, names = pd.factorize(np.array([x for row in items for x in row], object), sort=True)
    counts = scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(items), len(names)))
    return (counts > 0).astype(np.float32)
