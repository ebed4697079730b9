"""GraFN's protocol (Lee et al., SIGIR 2022), and its settings by graph."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import ClassVar

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise import data, training
from glnoise.data import Dataset, Split, splits
from glnoise.errors import UserError
from glnoise.problems.grid import labels_at
from glnoise.problems.nodes.problem import Protocol

_RATES = {
    "pubmed": (0.03, 0.06, 0.1),
    **dict.fromkeys(["amazon_cs", "amazon_photo"], (0.15, 0.2, 0.25)),
}
_LARGEST_SHARE = 0.8


def _grafn(lr: float, label: float, node: float, **more: float) -> dict[str, float]:
    weights = {"label_consistency": label, "node_consistency": node}
    return {"lr": lr, "weight_decay": 0.01, **weights, **more}


def _views(*rates: float) -> dict[str, float]:
    names = ["first_features", "first_edges", "second_features", "second_edges"]
    return dict(zip(names, rates, strict=True))


_GRAFN = {
    "citeseer": _grafn(0.001, 0.5, 2.0, weak=0.4),
    "pubmed": _grafn(0.1, 0.5, 1.0, weight_decay=5e-4),
    "amazon_cs": _grafn(0.005, 0.5, 0.5, confidence=0.8),
    "amazon_photo": _grafn(0.1, 1.0, 0.5, confidence=0.8),
}
_WIDE_GRACE = {"embedding": 256, "pre_lr": 0.001}


@dataclasses.dataclass(frozen=True)
class FewLabels(Protocol):
    """A few unstratified labels that cover every class, and a tenth of the rest to validate.

    Attributes:
      degree_edges: Test accuracy is also given by degree. Each of these starts a new bucket.
    """

    degree_edges: Sequence[int] = (2, 3, 5, 8, 16)

    name: ClassVar = "few_labels"
    noisy_validation: ClassVar = True
    settings: ClassVar = {
        # So few random labels are unbalanced by chance. Validation chose to even them out.
        "*": {"epochs": 1000, "patience": 200, "select": "adaptive", "class_balance": True},
        "mlp": {"hidden": 16, "use_bias": False},
        # At its authors' weight, unbalanced labels collapse onto the largest class.
        "grand": {"consistency": 0.1},
        "labelprop": {"epochs": 50, "patience": 0, "select": "last"},
    }
    by_dataset: ClassVar = {
        "grafn": _GRAFN,
        "grafn_pseudo": _GRAFN,
        "sgc": {
            "cora": {"weight_decay": 1.3e-5},
            "citeseer": {"weight_decay": 2.35e-5},
            "pubmed": {"weight_decay": 7.4e-5},
        },
        "grand": {
            "citeseer": {
                **{"steps": 2, "samples": 2, "temperature": 0.3},
                **{"input_dropout": 0.0, "dropout": 0.2},
            },
            "pubmed": {
                **{"steps": 5, "temperature": 0.2, "lr": 0.2},
                **{"input_dropout": 0.6, "dropout": 0.8},
            },
        },
        "grace": {
            "citeseer": _WIDE_GRACE
            | _views(0.3, 0.2, 0.2, 0)
            | {"prelu": True, "temperature": 0.9},
            "pubmed": _WIDE_GRACE
            | _views(0, 0.4, 0.2, 0.1)
            | {"temperature": 0.7, "pre_epochs": 1500},
        },
        "bgrl": {
            "citeseer": _views(0.5, 0.5, 0.5, 0.5),
            "pubmed": _views(0, 0.4, 0.2, 0.1),
            "amazon_cs": _views(0.2, 0.5, 0.1, 0.4),
            "amazon_photo": _views(0.1, 0.4, 0.2, 0.1) | {"pre_lr": 1e-4},
        },
    }
    # The rows of GraFN's table.
    methods: ClassVar = (
        *("mlp", "labelprop", "gcn", "gat", "sgc", "appnp", "grand", "glp", "igcn", "cgpn"),
        *("grace", "bgrl", "cotraining", "self_training", "m3s", "grafn"),
    )

    def __post_init__(self) -> None:
        if not all(low < high for low, high in itertools.pairwise([0, *self.degree_edges])):
            raise UserError("The degree edges must be whole numbers that rise from at least 1.")

    def preprocess(self, dataset: Dataset) -> Dataset:
        return data.normalise_features(dataset)

    def default_budgets(self, dataset: Dataset) -> list[int]:
        return labels_at(_RATES.get(dataset.published_name, (0.5, 1, 2)), dataset.num_nodes)

    def check_budget(self, dataset: Dataset, budget: int) -> None:
        if budget < dataset.num_classes:
            raise UserError(
                f"{budget} labels cannot cover the {dataset.num_classes} classes of {dataset.name}."
                f" Choose `label_rates` above {100 * dataset.num_classes / dataset.num_nodes:.3g}."
            )

    def split(
        self, key: jax.Array, dataset: Dataset, budget: jax.Array, trainable: jax.Array
    ) -> Split:
        pool = jnp.sum((dataset.labels >= 0) & trainable)
        budget = jnp.minimum(budget, (_LARGEST_SHARE * pool).astype(int))
        return splits.covering(
            jax.random.fold_in(key, budget),
            jnp.asarray(dataset.labels),
            budget,
            # Where most nodes have no label, a tenth of all would leave none to test.
            jnp.minimum((dataset.num_nodes - budget) // 10, (pool - budget) // 2),
            num_classes=dataset.num_classes,
            trainable=trainable,
        )

    def diagnose(
        self,
        graph: GraphsTuple,
        predictions: jax.Array,
        truth: jax.Array,
        given: jax.Array,
        split: Split,
    ) -> dict[str, jax.Array]:
        return training.by_degree(graph, predictions == truth, split.test, self.degree_edges)
