"""Finds the numbers in which a node is more like another class than its own."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from glnoise.audit.sheet import own_columns
from glnoise.data import Dataset
from glnoise.features.flows import flow_names, flows

_EXAMPLES, _MOST_EXAMPLES, _FEWEST = 200, 5000, 10
# A value is telling if at most this share of the given class is as far out.
_RARE = 0.1


class Measures:
    """The user's numeric columns and the flows of these nodes, beside examples of each label."""

    def __init__(self, dataset: Dataset, nodes: np.ndarray) -> None:
        labels = pd.Series(dataset.labels)[dataset.labels >= 0].sample(frac=1, random_state=0)
        labels = labels.groupby(labels).head(min(_EXAMPLES, _MOST_EXAMPLES // dataset.num_classes))
        rows = np.union1d(nodes, labels.index)
        values = own_columns(dataset, rows).apply(pd.to_numeric, errors="coerce")
        if (records := dataset.records) is not None:
            names = flow_names(records)
            found = flows(records, dataset.num_nodes)[rows, : len(names)]
            values = values.join(pd.DataFrame(found, rows, names), rsuffix=" (edges)")
        self._values = values.dropna(axis=1, how="all")
        self._examples = {
            dataset.names[label]: self._values.loc[own.index]
            for label, own in labels.groupby(labels)
        }

    def against(self, node: int, given: str, other: str) -> Iterator[str]:
        """Up to two sentences."""
        ours, theirs = (self._examples.get(x, self._values[:0]) for x in (given, other))
        if min(len(ours), len(theirs)) < _FEWEST or self._values.empty:
            return
        own, usual, other_usual = self._values.loc[node], ours.median(), theirs.median()
        side = np.sign(other_usual - usual)
        rarity, commonness = (((x - own) * side >= 0).mean() for x in (ours, theirs))
        is_telling = (rarity <= _RARE) & (commonness > 3 * rarity + _RARE) & own.notna()
        for name in (commonness - rarity)[is_telling].nlargest(2).index:
            yield (
                f"Its {name} is {_plain(own[name])}. That is typically {_plain(other_usual[name])}"
                f" for “{other}”, and {_plain(usual[name])} for “{given}”."
            )


def _plain(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
