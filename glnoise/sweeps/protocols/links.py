"""Link prediction as Cautious Pseudo Labeling runs it, https://arxiv.org/abs/2310.01634."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from glnoise.data import Dataset
from glnoise.errors import UserError
from glnoise.methods import links
from glnoise.noise import Noise
from glnoise.problems.base import BaseProtocol, Columns, Names
from glnoise.problems.grid import Grid
from glnoise.problems.links import LinkProblem

_LARGEST_ROW = 32


@dataclasses.dataclass(frozen=True)
class LinkPrediction(BaseProtocol):
    """A share of the edges trains. Of the rest, four ninths validate and five ninths test."""

    name: ClassVar = "links"
    built_in: ClassVar = Names(links.METHODS, links.MODELS, {})
    methods: ClassVar = tuple(
        method + model for model in links.MODELS for method in ("", "cpl:", "cpl_random:")
    )
    settings: ClassVar = {
        "*": {"select": "accuracy"},  # Here, that is the AUC.
        "node2vec": {"links": 500, "edge_view": 0.1},
        "seal": {
            "links": 600,
            "feature_view": 0.9,
            "edge_view": 0.0,
            "node_view": 0.0,
            "view_draws": 2,
        },
    }

    def preprocess(self, dataset: Dataset) -> Dataset:
        # Adam's first steps grow with a row's sum, and on larger rows they kill every ReLU.
        excess = abs(dataset.features).sum() / dataset.num_nodes / _LARGEST_ROW
        if excess <= 1:
            return dataset
        return dataclasses.replace(dataset, features=dataset.features / excess)

    def sizes(self, dataset: Dataset, rows: Sequence[Columns]) -> dict[str, Any]:
        return {"label_rates": sorted({row["train_share"] for row in rows})}

    def problem(
        self, dataset: Dataset, grid: Grid, noises: Mapping[str, Noise], given: np.ndarray | None
    ) -> LinkProblem:
        if given is not None:
            raise UserError("Link prediction reads no node labels: leave out `labels`.")
        return LinkProblem(dataset, self, grid, noises)
