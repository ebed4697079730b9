"""Finds the columns that would vouch for each label, because they are labels themselves."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse

from glnoise.inputs.cells import Cells
from glnoise.inputs.columns import folded

# The share of a copied label that may have been corrected since.
_SLIP = 0.03
_HINTS = r"pred|label|class|guess|annot|vote|truth|target"


def gives_away(codes: np.ndarray, labels: np.ndarray) -> bool:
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


def is_a_source(column: str, cells: Cells, labels: np.ndarray, names: Sequence[str]) -> bool:
    """Whether the column is written in the classes' own values, as an earlier prediction is."""
    if len(cells.values) > 2 * len(names) + 10:
        return False
    texts, known = cells.texts(), pd.Index(map(folded, names), dtype=object)
    said, is_filled = known.get_indexer(texts)[cells.codes], (texts != "").to_numpy()[cells.codes]
    if np.mean(said[is_filled] >= 0) < 0.9 or len(set(said) - {-1}) < 2:
        return False
    if not known.str.fullmatch(r"-?\d+|true|false|yes|no|[a-z]|low|medium|high").all():
        return True
    # Any count or tick may be written in such values, so it must also agree far beyond chance.
    is_both = (said >= 0) & (labels >= 0)
    said, labels = said[is_both], labels[is_both]
    if len(labels) < 20:
        return False
    shares = [np.bincount(x, minlength=len(names)) / len(x) for x in (said, labels)]
    chance = shares[0] @ shares[1]
    least = 0.1 if re.search(_HINTS, folded(column)) or known.str.fullmatch("[a-z]").all() else 0.8
    return bool(np.mean(said == labels) - chance > least * (1 - chance))
