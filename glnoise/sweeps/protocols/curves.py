"""The protocol of learning curves under label noise."""

import dataclasses
from typing import ClassVar

import jax

from glnoise.data import Dataset, Split, splits
from glnoise.problems.nodes.problem import Protocol


@dataclasses.dataclass(frozen=True)
class Curves(Protocol):
    """Learning curves: 20% test nodes, 20% clean validation nodes, and nested training sets."""

    name: ClassVar = "curves"
    budgets: ClassVar = (10, 20, 40, 80, 160, 320, 640, 1280)
    settings: ClassVar = {
        "*": {
            "hidden": 32,
            "lr": 0.01,
            "weight_decay": 5e-4,
            "epochs": 100,
            "select": "adaptive",
        }
    }

    def split(
        self, key: jax.Array, dataset: Dataset, budget: jax.Array, trainable: jax.Array
    ) -> Split:
        return splits.by_budget(key, jax.numpy.asarray(dataset.labels), budget, trainable=trainable)
