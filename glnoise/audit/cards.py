"""What a reviewer sees of each node of the batch."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from glnoise.audit.checks import RANDOM
from glnoise.audit.figures import neighbours
from glnoise.audit.findings import Audit
from glnoise.audit.measures import Measures
from glnoise.audit.sheet import COLUMNS, own_columns

_LISTED, _GLIMPSE = 12, 120
_FEWEST_CHECKS = 3


def cards(found: Audit) -> list[dict[str, Any]]:
    around = {node: neighbours(found, node) for node in found.review.index}
    glimpses = _glimpses(found, np.unique([x for own in around.values() for x in own[:_LISTED]]))
    labels = found.predictions["given_label"].to_numpy(object, copy=True)
    labels[found.verdicts.index] = found.verdicts["verdict"]
    ids, measures = found.dataset.node_names, Measures(found.dataset, found.review.index.to_numpy())
    return [
        {
            **row[COLUMNS],
            "cells": row.drop(COLUMNS).to_dict(),
            "reasons": [
                *_reasons(found, node, row, labels[around[node]]),
                *measures.against(node, row["given_label"], row["suggested_label"]),
            ],
            "degree": len(around[node]),
            "neighbours": [
                (ids[x], labels[x], glimpses.get(x, "")) for x in around[node][:_LISTED]
            ],
        }
        for node, row in found.review.iterrows()
    ]


def _glimpses(found: Audit, nodes: np.ndarray) -> dict[int, str]:
    """The start of the wordiest column."""
    cells = own_columns(found.dataset, nodes.astype(int))
    if cells.empty:
        return {}
    column = cells.map(lambda text: sum(map(str.isalpha, text))).sum().idxmax()
    return {node: f"{column}: {text[:_GLIMPSE]}" for node, text in cells[column].items() if text}


def _reasons(found: Audit, node: int, row: pd.Series, around: np.ndarray) -> Iterator[str]:
    given = row["given_label"]
    if row["chosen"] == RANDOM:
        yield "It was drawn at random, to measure how many labels are wrong. It may well be right."
    elif 0 <= (score := found.suspects.loc[node, "score"]) <= 1:
        yield f"The audit's score for its being wrong: {score:.0%}."
    if counts := Counter(label for label in around if label):
        parts = (f"{count} “{label}”" for label, count in counts.most_common(4))
        none = "" if given in counts else f" None is “{given}”."
        yield f"Its neighbours' labels: {', '.join(parts)}.{none}"
    if len(found.opinions):
        opinions = found.opinions.loc[node]
        if (own := opinions.get("features")) and own != given:
            yield f"By its own data alone, it looks like “{own}”."
        if (predicted := found.predictions.loc[node, "predicted_label"]) != given:
            yield f"Models that did not see its label take it for “{predicted}”."
    if len(found.votes):
        said = (f"{name} says “{x}”" for name, x in found.votes.loc[node].items() if x)
        yield f"The sources: {', '.join(said)}."
    alike = found.verdicts.loc[found.verdicts["given_label"] == given, "verdict"]
    if len(wrong := alike[alike != given]) >= _FEWEST_CHECKS:
        yield (
            f"Of {len(alike)} checked labels “{given}”, {len(wrong)} were wrong, most often for"
            f" “{wrong.mode()[0]}”."
        )
