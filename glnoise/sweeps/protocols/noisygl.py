"""The protocol of the NoisyGL benchmark (Wang et al., NeurIPS 2024), and its settings by graph."""

import dataclasses
from collections.abc import Mapping
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from glnoise import training
from glnoise.data import Dataset, Split, splits
from glnoise.errors import UserError
from glnoise.methods import Phase, Settings
from glnoise.problems.nodes.problem import Protocol

_PER_CLASS = ("amazon_cs", "amazon_photo")

# NoisyGL gives its two heterophilous graphs the settings of Amazon Computers.
_COMPUTERS = "amazon_cs amazon_ratings roman_empire"
_AMAZON = f"{_COMPUTERS} amazon_photo"
_GENTLER = {"lr": 0.005, "weight_decay": 0.005}
_LESS_DECAY = {"weight_decay": 1e-4}


def _dream_views(start: int, *rates: float) -> Settings:
    names = "first_edges", "first_features", "second_edges", "second_features"
    return {"contrast_from": Phase(start, of=500), **dict(zip(names, rates, strict=True))}


# NoisyGL's settings, but for some on Flickr and Photo that validation labels chose instead.
_TUNED: Mapping[str, Mapping[str, Settings]] = {
    "backward:gcn": {
        _COMPUTERS: {"dropout": 0.3, "lr": 5e-4, "pre_epochs": 400, "epochs": 400},
        "amazon_photo": {"hidden": 128, "layers": 3, "dropout": 0.3, **_GENTLER},
    },
    "cgnn:gcn": {_COMPUTERS: _GENTLER, "flickr": {"contrast": 0.1, "lr": 0.003, **_LESS_DECAY}},
    "clnode:gcn": {_AMAZON: {"hidden": 64, "lr": 0.001}},
    "coteaching:gcn": {
        "blogcatalog": {"epochs": 400},
        "flickr": {"epochs": 400, "forget_rate": 0.05},
    },
    "cp:gcn": {"flickr": _LESS_DECAY},
    "crgnn:gcn": {
        _COMPUTERS: _GENTLER,
        "flickr": {"contrast": 0.02, "perturbation": 0.1, **_LESS_DECAY},
    },
    # These three are not NoisyGL's, and have their authors' settings. DnD-Net has a set for each
    # kind and rate of noise, which no method is told: here are the medians.
    "dndnet": {
        "flickr": {"alignment": 0.05},
        "cora cora_ml dblp": {"lr": 0.0581},
        "citeseer": {
            **{"hidden": 131, "dropout": 0.0752, "input_dropout": 0.0752, "lr": 0.0902},
            **{"weight_decay": 0.0498, "steps": 16, "perturbed_share": 0.471, "plain_vote": 0.883},
            **{"consistency": 1.22, "alignment": 1.1, "temperature": 0.5},
        },
        "coauthor_cs": {
            **{"hidden": 165, "dropout": 0.158, "input_dropout": 0.158, "lr": 0.0309},
            **{"weight_decay": 0.00232, "steps": 12, "perturbed_share": 0.695, "plain_vote": 0.744},
            **{"consistency": 1.18, "alignment": 1.0, "temperature": 0.734},
        },
    },
    "dream": {
        "dblp": {
            **{"nearby": 4, "radius": 3, "contrast": 0.05},
            **_dream_views(30, 0.5, 0.5, 0.5, 0.5),
        },
        "amazon_photo": {
            **{"nearby": 8, "radius": 0, "warmup": 1, "contrast": 0.01},
            **_dream_views(30, 0.05, 0.1, 0.1, 0.05),
        },
        "flickr": {
            **{"nearby": 5, "radius": 5, "temperature": 0.5, "warmup": Phase(6, of=500)},
            **{"contrast": 0.7, **_dream_views(20, 0.9, 0.8, 0.9, 0.8)},
        },
    },
    "icgnn": {
        "amazon_photo amazon_cs": {
            **{"attribute_weight": 0.8, "warmup": Phase(15, of=100), "temperature": 1.0},
            **{"candidates": 10, "discount": True},
        },
        "citeseer": {
            "attribute_weight": 0.8,
            "warmup": Phase(15, of=100),
            "temperature": 0.1,
            "mixed": True,
        },
        "coauthor_cs": {
            **{"attribute_weight": 0.9, "warmup": Phase(25, of=100), "temperature": 1.0},
            **{"mixed": True, "confidence": 0.9},
        },
        "cora dblp": {"attribute_weight": 0.9, "warmup": Phase(30, of=100), "temperature": 0.01},
        "pubmed": {
            "attribute_weight": 0.8,
            "warmup": Phase(30, of=100),
            "temperature": 0.5,
            "candidates": 75,
        },
    },
    "jocor:gcn": {"amazon_photo": {"ramp": Phase(50, of=100)}, "flickr": {"forget_rate": 0.05}},
    "lcat": {
        "cora": {
            **{"hidden": 128, "heads": 4, "negative_slope": 0.11},
            **{"dropout": 0.51, "weight_decay": 0.005},
        },
        "pubmed": {
            **{"initial_residual": True, "heads": 4, "negative_slope": 0.61},
            **{"dropout": 0.75, "lr": 0.005, "weight_decay": 0.001},
        },
    },
    "nrgnn": {"amazon_photo": {"candidates": 1, "confidence": 1.0}},
    "pignn:gcn": {_AMAZON: {"hidden": 64, "dropout": 0.4, "warmup": Phase(50, of=100), **_GENTLER}},
    "r2lp": {"cora citeseer": {"weight_decay": 0.005}},
    "rncgln": {"citeseer": {"warmup": Phase(50, of=250)}},
    "rtgnn": {
        "amazon_photo": {"candidates": 10},
        "citeseer": {"weight_decay": 0.01},
        "pubmed": {"candidates": 50},
    },
    "unionnet": {_AMAZON: {"patience": 50, **_GENTLER}, "flickr": {"warmup": Phase(150, of=200)}},
}


@dataclasses.dataclass(frozen=True)
class NoisyGL(Protocol):
    """One split for all runs, and independent noise on training and validation labels."""

    name: ClassVar = "noisygl"
    noisy_validation: ClassVar = True
    independent_noise: ClassVar = True
    one_split: ClassVar = True
    timed: ClassVar = True
    by_dataset: ClassVar = _TUNED
    settings: ClassVar = {
        "mlp": {"input_dropout": 0.0, "fan_in": True, "batch_norm": True},
        "sce": {"epochs": 500},
        "apl": {"epochs": 500},
    }
    # Roughly from the cheapest to the dearest.
    methods: ClassVar = (
        *("gcn", "mlp", "gin", "smodel", "sce", "apl", "coteaching", "jocor", "forward"),
        *("backward", "unionnet", "clnode", "tss", "dgnn", "cp", "pignn", "cgnn", "crgnn"),
        *("lcat", "nrgnn", "rtgnn", "r2lp", "rncgln"),
    )

    diagnose = staticmethod(training.diagnose)

    def check_split(self, dataset: Dataset, split: Split) -> None:
        # All runs share this split, so none would ever learn such a class.
        lacking = np.setdiff1d(dataset.labels[split.test], dataset.labels[split.train])
        if len(lacking):
            names = np.array(dataset.class_names or range(dataset.num_classes))[lacking].tolist()
            raise UserError(
                f"The benchmark would train on {split.train.sum():,} of the labels of"
                f" {dataset.name}, and on none of the classes {', '.join(map(repr, names))}."
                " Label more of them, or use `few_labels`, whose splits cover every class."
            )

    def split(
        self, key: jax.Array, dataset: Dataset, budget: jax.Array, trainable: jax.Array
    ) -> Split:
        labels = jnp.asarray(dataset.labels)
        if dataset.published_name in splits.PLANETOID:
            split = splits.public(dataset)
        elif dataset.published_name in _PER_CLASS:
            classes = dataset.num_classes
            split = splits.per_class_and_count(key, labels, 20, 500, 1000, num_classes=classes)
        else:
            split = splits.by_fraction(
                key, labels, 0.01 if dataset.published_name == "dblp" else 0.05, 0.15
            )
        return split.within(trainable)
