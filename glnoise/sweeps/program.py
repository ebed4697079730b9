"""A run as one pure function of its split and labels: train, then score."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise import training
from glnoise.data import Split
from glnoise.losses import masked_mean
from glnoise.methods import Method
from glnoise.sweeps.grid import key_for
from glnoise.sweeps.protocols import Protocol

Array = Any


class Shared(NamedTuple):
    """What all runs of a chunk have in common."""

    seed: Array
    graph: GraphsTuple
    true_labels: Array
    prepared: Any


class Job(NamedTuple):
    """What differs between the runs of a chunk. All of it is traced.

    Attributes:
      numbers: The numbers of the split, the draw and the initialisation.
      labels: `int32[N]`, the labels that the run is given.
    """

    numbers: Array
    settings: Mapping[str, Array]
    split: Split
    labels: Array
    pruned: GraphsTuple | None


class Scores(NamedTuple):
    """One run's results, all as floats. The last two depend on the protocol and the method."""

    failed: Array
    realised_rate: Array
    val_accuracy: Array
    test_accuracy: Array
    test_macro_f1: Array
    best_epoch: Array
    epochs_run: Array
    diagnostics: Mapping[str, Array]
    rounds: Mapping[str, Array]


class Program(NamedTuple):
    """The static part of a run.

    Attributes:
      build: Makes the method from its traced settings.
      max_train: No job has more training nodes than this.
    """

    build: Callable[[Mapping[str, Array]], Method]
    protocol: Protocol
    num_classes: int
    max_train: int

    def run(self, shared: Shared, job: Job) -> Scores:
        truth, labels, split = shared.true_labels, job.labels, job.split
        method = self.build(job.settings)
        logits, best = training.train(
            key_for(shared.seed, *job.numbers),
            method,
            shared.graph,
            labels,
            split,
            pruned=job.pruned,
            prepared=shared.prepared,
            max_train=self.max_train,
        )
        predictions = logits.argmax(axis=1)
        history = method.rounds(best.derived) if method.rounds else None
        scores = Scores(
            failed=best.diverged,
            realised_rate=(split.train & (labels != truth)).sum() / split.train.sum(),
            val_accuracy=best.accuracy,
            test_accuracy=training.accuracy(predictions, truth, split.test),
            test_macro_f1=training.macro_f1(predictions, truth, split.test, self.num_classes),
            best_epoch=best.epoch,
            epochs_run=best.epochs_run,
            diagnostics=self._yardsticks(predictions, truth, labels, split)
            | self.protocol.diagnose(shared.graph, predictions, truth, labels, split),
            rounds=training.score_rounds(history, truth, labels, split) if history else {},
        )
        return jax.tree.map(jnp.float32, scores)

    def _yardsticks(
        self, predictions: Array, truth: Array, labels: Array, split: Split
    ) -> dict[str, Array]:
        """More on validation, and the scores of always answering the commonest test class."""
        sizes = (jax.nn.one_hot(truth, self.num_classes) * split.test[:, None]).sum(axis=0)
        guess, validation = jnp.full_like(truth, sizes.argmax()), split.validation
        return {
            "validation": validation.sum(),
            "val_realised_rate": masked_mean(labels != truth, validation),
            "val_macro_f1": training.macro_f1(predictions, labels, validation, self.num_classes),
            "majority_accuracy": training.accuracy(guess, truth, split.test),
            "majority_macro_f1": training.macro_f1(guess, truth, split.test, self.num_classes),
        }
