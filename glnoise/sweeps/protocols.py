"""Each paper's protocol: how to split, which labels to corrupt, and how to train and select."""

import dataclasses
from collections.abc import Mapping
from typing import ClassVar

import jax
import numpy as np
from jraph import GraphsTuple

from glnoise import data
from glnoise.data import Dataset, Split, splits
from glnoise.errors import UserError
from glnoise.methods import Settings


@dataclasses.dataclass(frozen=True)
class Protocol:
    """The rules that all methods of a study share.

    Attributes:
      name: What the manifest calls it.
      version: Raise it when a change to it, the built-in noise or the engine alters results.
      noisy_validation: Whether noise and given labels replace the validation labels too.
      independent_noise: Whether noise strikes the whole graph at once, each label on its own.
        Otherwise each set is corrupted apart, with an exact count.
      one_split: Whether all runs share the first split. Its number then only tells runs apart.
      timed: Whether each run records its time, which makes rows differ between repeats.
      budgets: The default numbers of training labels. Empty if the split fixes that number.
      settings: By method or model, or under `*` for all, what the paper sets.
      methods: Those that its paper compares, if there is such a list.
      by_dataset: By method, and then by the names of datasets with spaces between them, what the
        paper sets differently there. `method:model` is for that model alone.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    noisy_validation: ClassVar[bool] = False
    independent_noise: ClassVar[bool] = False
    one_split: ClassVar[bool] = False
    timed: ClassVar[bool] = False
    budgets: ClassVar[tuple[int, ...]] = ()
    settings: ClassVar[Mapping[str, Settings]] = {}
    methods: ClassVar[tuple[str, ...]] = ()
    by_dataset: ClassVar[Mapping[str, Mapping[str, Settings]]] = {}

    def tuned(self, method: str, dataset: str) -> Settings:
        """What the paper sets differently on this dataset, for a method by its full name."""
        groups = self.by_dataset.get(method, self.by_dataset.get(method.partition(":")[0], {}))
        return next((own for names, own in groups.items() if dataset in names.split()), {})

    def default_budgets(self, dataset: Dataset) -> list[int]:
        return list(self.budgets)

    def check_budget(self, dataset: Dataset, budget: int) -> None:
        """Refuses too few training labels."""

    def diagnose(
        self,
        graph: GraphsTuple,
        predictions: jax.Array,
        truth: jax.Array,
        given: jax.Array,
        split: Split,
    ) -> dict[str, jax.Array]:
        """Further columns of a run's row. It runs under `jit`, after training."""
        return {}

    def preprocess(self, dataset: Dataset) -> Dataset:
        return dataset

    def check(self, dataset: Dataset, trainable: np.ndarray) -> None:
        """Refuses a dataset whose `trainable` nodes cannot be split."""

    def check_split(self, dataset: Dataset, split: Split) -> None:
        """Refuses a split on which no method could be judged."""

    def check_given(self, rows: int) -> None:
        """Refuses so many rows of given labels, if it cannot use them."""

    def split(
        self, key: jax.Array, dataset: Dataset, budget: jax.Array, trainable: jax.Array
    ) -> Split:
        """Runs under `jit`. A budget above the pool gives the whole pool, whatever the key."""
        raise NotImplementedError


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
                f" component of {dataset.name}, {', '.join(small)}. Lower --train_per_class and"
                " --validation_per_class."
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
