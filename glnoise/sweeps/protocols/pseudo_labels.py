"""The protocol of Cautious Pseudo Labeling (Wang et al., NeurIPS 2023), and its settings."""

import dataclasses
from typing import ClassVar

import jax
import jax.numpy as jnp

from glnoise.data import Dataset, Split, normalise_features, splits
from glnoise.methods import Settings
from glnoise.problems.grid import labels_at
from glnoise.problems.nodes.problem import Protocol

_LARGEST_SHARE = 0.8


def _cpl(per_round: int, rounds: int, strength: float) -> Settings:
    views = dict.fromkeys(["view_features", "view_edges", "view_noise"], strength)
    return {"per_round": per_round, "rounds": rounds, **views}


_CPL = {
    "citeseer": _cpl(70, 30, 0.05),
    "pubmed": _cpl(1000, 20, 0.1),
    "amazon_photo": _cpl(200, 35, 0.1),
    "lastfm_asia": _cpl(400, 20, 0.2),
}


@dataclasses.dataclass(frozen=True)
class PseudoLabels(Protocol):
    """The public split where there is one. Elsewhere 5% of the nodes train and 15% validate.

    Attributes:
      public: If false, every graph is split at random, and the training size can be chosen.
    """

    public: bool = True

    name: ClassVar = "pseudo_labels"
    noisy_validation: ClassVar = True
    settings: ClassVar = {
        # The study's loss is three times the cross entropy, which under Adam divides the decay.
        "*": {
            **{"hidden": 128, "lr": 0.001, "weight_decay": 5e-4 / 3, "decay_on": ""},
            **{"epochs": 2000, "patience": 500, "select": "adaptive"},
        },
        "gcn": {"dropout": 0.3, "self_loops": 2},
        "sage_gcn": {"dropout": 0.3},
        "gat": {"authors_dropout": False},
        "appnp": {"use_bias": True, "input_dropout": 0.3, "dropout": 0.3, "edge_dropout": 0.3},
        "m3s_logits": {"weight_decay": 5e-4, "patience": 200},
        "drgst": {"patience": 200},
    }
    by_dataset: ClassVar = {
        "cpl": _CPL,
        "cpl_random": _CPL,
        "drgst": {
            "citeseer": {"threshold": 0.2},
            "amazon_photo": {"threshold": 0.9},
            "lastfm_asia": {"threshold": 0.53},
        },
    }

    def preprocess(self, dataset: Dataset) -> Dataset:
        # The study loads these graphs through DGL, which does this.
        return (
            normalise_features(dataset) if dataset.published_name in splits.PLANETOID else dataset
        )

    def default_budgets(self, dataset: Dataset) -> list[int]:
        return [] if self._is_public(dataset) else labels_at([5], dataset.num_nodes)

    def split(
        self, key: jax.Array, dataset: Dataset, budget: jax.Array, trainable: jax.Array
    ) -> Split:
        if self._is_public(dataset):
            return splits.public(dataset).within(trainable)
        labels = jnp.asarray(dataset.labels)
        test = 1 - _LARGEST_SHARE - 0.15
        train, validation, _ = splits.by_budget(
            key, labels, budget, validation=0.15, test=test, trainable=trainable
        )
        return Split(train, validation & trainable, (labels >= 0) & ~train & ~validation)

    def _is_public(self, dataset: Dataset) -> bool:
        return self.public and dataset.published_name in splits.PLANETOID
