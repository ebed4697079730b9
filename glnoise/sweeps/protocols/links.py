"""Link prediction as Cautious Pseudo Labeling runs it, and as RGIB does."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from glnoise.data import Dataset, normalise_features
from glnoise.errors import UserError
from glnoise.methods import links
from glnoise.noise import Noise
from glnoise.noise.of_edges import false_edges
from glnoise.problems.base import Columns, Names
from glnoise.problems.grid import Grid
from glnoise.problems.links import LinkProblem, LinkRules

_LARGEST_ROW = 32


@dataclasses.dataclass(frozen=True)
class LinkPrediction(LinkRules):
    """A share of the edges trains. Of the rest, four ninths validate and five ninths test.

    Paper: https://arxiv.org/abs/2310.01634
    """

    name: ClassVar = "links"
    built_in: ClassVar = Names(links.METHODS, links.MODELS, {"false_edges": false_edges})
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


@dataclasses.dataclass(frozen=True)
class RGIBLinks(LinkPrediction):
    """85% of the edges train and 5% validate, cleanly. False messages and targets are drawn apart.

    Paper: https://arxiv.org/abs/2311.01196
    """

    name: ClassVar = "links_rgib"
    share: ClassVar = 85
    ninths: ClassVar = 3
    apart: ClassVar = True
    methods: ClassVar = ("gae", "rgib_ssl", "rgib_rep")
    settings: ClassVar = {
        **LinkPrediction.settings,
        "gae": {"layers": 4, "hidden": 128, "width": 64, "dropout": 0.0, "epochs": 1000},
    }

    def preprocess(self, dataset: Dataset) -> Dataset:
        return normalise_features(dataset)
