"""The work that glnoise and its peers are timed on."""

import dataclasses
import time
from typing import NamedTuple

import jax
import numpy as np

from glnoise import data, runtime, sweeps
from glnoise.methods import Settings

SNAPSHOT_EPOCHS = 101
# What PyTorch Geometric's layers and examples do, so that both sides do the same sums.
SETTINGS: dict[str, Settings] = {
    "gcn": {},
    "chebnet": {},
    "gat": {"authors_dropout": False, "lr": 0.005},
    "appnp": {"edge_dropout": 0.0, "use_bias": True, "weight_decay": 5e-4, "decay_on": ""},
    "grafn": {"lr": 0.001},
    "cpl": {"rounds": 1, "pre_epochs": SNAPSHOT_EPOCHS},
}


class Workload(NamedTuple):
    """Full-batch training in float32, validated after every epoch, without early stopping."""

    dataset: str
    data_dir: str | None
    model: str
    runs: int
    epochs: int
    hidden: int

    @property
    def all_epochs(self) -> int:
        """Those of a whole run. One round of CPL follows its snapshot and its round 0."""
        return SNAPSHOT_EPOCHS + 2 * self.epochs if self.model == "cpl" else self.epochs

    def load(self) -> data.Dataset:
        """The dataset with its public split, or else one split of 20 and 30 labels per class."""
        dataset = data.load(self.dataset, self.data_dir)
        if dataset.public_split is not None:
            return dataset
        key, classes = jax.random.key(0), dataset.num_classes
        split = data.splits.per_class(
            key, jax.numpy.asarray(dataset.labels), 20, 30, num_classes=classes
        )
        return dataclasses.replace(dataset, public_split=np.array(split))


class Timing(NamedTuple):
    """The seconds that all of a workload's runs take, and the test accuracy of those measured."""

    seconds: float
    accuracies: list[float]
    platform: str


@dataclasses.dataclass(frozen=True)
class _AsGiven(sweeps.Protocol):
    name = "benchmark"

    def split(
        self, key: jax.Array, dataset: data.Dataset, budget: jax.Array, trainable: jax.Array
    ) -> data.Split:
        return data.splits.public(dataset)


def time_glnoise(work: Workload) -> Timing:
    """Times a whole sweep: tiling, pruning, compiling, training and storing the results."""
    dataset = work.load()
    settings = {**SETTINGS[work.model], "epochs": work.epochs, "hidden": work.hidden}
    platform = runtime.platform()  # Like a peer's, the device starts before the clock.
    start = time.perf_counter()
    runs = sweeps.sweep(
        dataset,
        _AsGiven(),
        [work.model],
        sweeps.Grid(splits=1, inits=work.runs),
        settings={work.model: settings},
        execution=sweeps.Execution(progress=False),
    )
    return Timing(time.perf_counter() - start, runs["test_accuracy"].tolist(), platform)
