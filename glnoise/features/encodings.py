"""The values of the setting `features`: which encoding of the features a method gets."""

import dataclasses

from glnoise.data import Dataset
from glnoise.features import embeddings
from glnoise.features.fitted import Fit, afresh
from glnoise.features.table import table

GIVEN = "given"
ENCODINGS = GIVEN, "components", "table"
_COMPONENTS = 256


def encoded(dataset: Dataset, encoding: str, fit: Fit = afresh) -> Dataset:
    """With `auto`'s reweighted components, or its table, for features. If there are none, as is."""
    if encoding == GIVEN:
        return dataset
    if encoding == "table":
        rows = table(dataset.features, dataset.weighted, dataset.records, fit)
    else:
        rows = embeddings.of_features(dataset.features, _COMPONENTS, fit)
        rows = embeddings.half_whitened(rows, fit)
    return dataclasses.replace(dataset, features=rows) if rows.size else dataset
