"""The names and settings of link prediction."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar

from glnoise import links
from glnoise.data import Dataset
from glnoise.errors import UserError, choose
from glnoise.sweeps.catalogue import Catalogue, Entry
from glnoise.sweeps.protocols import Protocol
from glnoise.sweeps.settings import (
    EVERY_METHOD,
    Candidate,
    Overrides,
    ablations,
    configure,
    variants,
)

NAMES = [prefix + model for model in links.MODELS for prefix in ("", "cpl:", "cpl_random:")]
_LARGEST_ROW = 32
_ABLATED = "cpl:gae"
_VIEWS = {
    "feature_view": "feature dropout",
    "edge_view": "edge dropout",
    "node_view": "node dropout",
}


@dataclasses.dataclass(frozen=True)
class LinkPrediction(Protocol):
    """A share of the edges trains. Of the rest, four ninths validate and five ninths test."""

    name: ClassVar = "links"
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


class _LinkCatalogue(Catalogue):
    _built_in: ClassVar = links.METHODS | links.MODELS

    def entry(self, typed: str) -> Entry:
        return super().entry(choose("method", typed, {name: name for name in NAMES}))


def configure_links(
    methods: Sequence[str], settings: Overrides | None = None, *, ablate: bool = False
) -> list[Candidate]:
    """Resolves names and settings. `ablate` adds `cpl:gae` with all views, each alone, and none."""
    catalogue, settings = _LinkCatalogue(links.METHODS, links.MODELS), settings or {}
    methods = [*methods, *[_ABLATED] * ablate]
    candidates = configure(methods, LinkPrediction(), [settings], catalogue)
    by_name = {candidate.entry.name: candidate for candidate in candidates}
    for target in settings.keys() - {EVERY_METHOD}:
        if catalogue.entry(target).name not in by_name:
            raise UserError(f"A setting names {target}, but the methods are {', '.join(by_name)}.")
    if ablate:
        candidates += variants([by_name[_ABLATED]], "cpl", ablations(_VIEWS))
    return candidates
