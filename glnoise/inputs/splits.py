"""Finds a published split among the columns of the nodes."""

import re
from collections.abc import Sequence

import numpy as np

from glnoise.inputs.columns import folded, key
from glnoise.inputs.tables import Table

_SETS = ("train(ing)?", "val|valid|validation|dev", "test(ing)?")


def public_split(table: Table, columns: Sequence[str]) -> tuple[np.ndarray | None, list[str]]:
    """`bool[3, N]` from a column of the sets' names or from their masks, and the columns read."""
    masks = np.zeros((3, len(table.cells)), bool)
    used: list[str] = []
    for column in columns:
        name = key(column)
        if re.search("split|set|partition|stage|fold", name):
            texts = table.text(column).map(folded)
            named = np.array([texts.str.fullmatch(f"({own})") for own in _SETS], bool)
            if named.any() and (named.any(axis=0) | texts.isin(["", "none", "unused"])).all():
                masks, used = masks | named, [*used, column]
        for mask, own in zip(masks, _SETS, strict=True):
            if re.fullmatch(f"({own})mask|is({own})", name):
                mask |= table.text(column).map(folded).isin(["1", "true", "yes"]).to_numpy(bool)
                used.append(column)
    return (masks if used else None), used
