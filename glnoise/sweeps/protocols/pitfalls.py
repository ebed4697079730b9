"""The Pitfalls protocol (Shchur et al., 2018), https://arxiv.org/abs/1811.05868."""

import dataclasses
from typing import ClassVar

import jax
import numpy as np

from glnoise import data
from glnoise.data import Dataset, Split, splits
from glnoise.errors import UserError
from glnoise.methods import Settings
from glnoise.problems.nodes.problem import Protocol


def _tuned(lr: float, weight_decay: float, decay_on: str, **model: float) -> Settings:
    return {"lr": lr, "weight_decay": weight_decay, "decay_on": decay_on, **model}


_FIRST_LAYER = "layer0.*kernel"
_BAGS_OF_WORDS = (
    "amazon_cs amazon_photo citeseer citeseer_gnn_benchmark coauthor_cs coauthor_phy cora"
    " cora_full cora_gnn_benchmark pubmed"
)


@dataclasses.dataclass(frozen=True)
class Pitfalls(Protocol):
    """Shchur et al. (2018): the largest component, a few labels per class, and early stopping.

    Attributes:
      train_per_class: Training labels in each class.
      validation_per_class: Validation labels in each class. Noise strikes them too.
      public: Use the dataset's published split, on the whole graph, in place of random ones.
    """

    train_per_class: int = 20
    validation_per_class: int = 30
    public: bool = False

    name: ClassVar = "pitfalls"
    noisy_validation: ClassVar = True
    settings: ClassVar = {
        "*": {"epochs": 100_000, "patience": 50, "select": "loss"},
        "gcn": _tuned(0.01, 0.001, _FIRST_LAYER, dropout=0.8, input_dropout=0.8),
        "gat": _tuned(0.01, 0.01, "kernel|attention", attention_dropout=0.3),
        "monet": _tuned(0.003, 0.05, _FIRST_LAYER, dropout=0.7),
        "sage": _tuned(0.001, 0.1, _FIRST_LAYER, dropout=0.4, shrink_logits=True),
        "sage_meanpool": _tuned(0.001, 0.01, _FIRST_LAYER, dropout=0.2, shrink_logits=True),
        "sage_maxpool": _tuned(0.001, 0.005, _FIRST_LAYER, dropout=0.3, shrink_logits=True),
        "mlp": _tuned(0.005, 0.01, "kernel", dropout=0.8, input_dropout=0.8),
        "logreg": _tuned(0.1, 0.0005, "kernel"),
        "labelprop": {"epochs": 50, "patience": 0, "select": "either"},
        "labelprop_nl": {"epochs": 50, "patience": 0, "select": "either"},
    }
    methods: ClassVar = tuple(name for name in settings if name != "*")

    def __post_init__(self) -> None:
        if min(self.train_per_class, self.validation_per_class) < 1:
            raise UserError("Each class needs at least one training and one validation label.")

    def preprocess(self, dataset: Dataset) -> Dataset:
        if not self.public:
            dataset = data.largest_component(dataset)
            if dataset.published_name == "cora_full":
                dataset = data.largest_component(data.drop_small_classes(dataset, at_most=50))
        # The paper binarises its bags of words. Embeddings in their place would be destroyed.
        is_bag = dataset.published_name in _BAGS_OF_WORDS.split() and dataset.features.min() >= 0
        return data.binarise_features(dataset) if is_bag else dataset

    def check_given(self, rows: int) -> None:
        if self.public and rows > 1:
            raise UserError("There is one public split, so give one row of labels.")

    def check(self, dataset: Dataset, trainable: np.ndarray) -> None:
        needed = self.train_per_class + self.validation_per_class
        sizes = np.bincount(dataset.labels[trainable], minlength=dataset.num_classes)
        names = dataset.class_names or range(dataset.num_classes)
        small = [
            f"class {name!r} has {n}" for name, n in zip(names, sizes, strict=True) if n < needed
        ]
        if small and not self.public:
            raise UserError(
                f"The split takes {needed} labelled nodes from each class, but in the largest"
                f" component of {dataset.name}, {', '.join(small)}. Lower `train_per_class` and"
                " `validation_per_class`."
            )

    def split(
        self, key: jax.Array, dataset: Dataset, budget: jax.Array, trainable: jax.Array
    ) -> Split:
        if self.public:
            return splits.public(dataset).within(trainable)
        return splits.per_class(
            key,
            jax.numpy.asarray(dataset.labels),
            self.train_per_class,
            self.validation_per_class,
            num_classes=dataset.num_classes,
            trainable=trainable,
        )
