"""A run on node labels as pure functions of its split and labels: train, then score."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jraph import GraphsTuple

from glnoise import runtime, training
from glnoise.data import Split
from glnoise.graph.tiles import Array
from glnoise.losses import masked_mean
from glnoise.methods import Method
from glnoise.problems.base import Program, Scores
from glnoise.problems.candidates import Candidate
from glnoise.problems.grid import Run, key_for
from glnoise.problems.nodes.pruning import Fields
from glnoise.problems.nodes.splitter import Splitter
from glnoise.training import Outcome


class Shared(NamedTuple):
    """What all runs of a chunk have in common."""

    seed: Array
    graph: GraphsTuple
    true_labels: Array
    prepared: object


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


class NodeProgram(Program[Shared, Job, Outcome]):
    """Serves every candidate that differs from this one in traced settings alone."""

    def __init__(
        self,
        candidate: Candidate,
        splitter: Splitter,
        corrupt: Callable[[Run], np.ndarray],
        fields: Fields | None,
    ) -> None:
        self._candidate, self._splitter = candidate, splitter
        self._corrupt, self._fields = corrupt, fields
        dataset = splitter.dataset
        self.rows, self._classes = dataset.num_nodes, dataset.num_classes
        method: Method = candidate.method(self._classes)
        self._reach = method.reach
        with runtime.precision():
            prepared = method.prepare(splitter.graph) if method.prepare else None
        self.shared = Shared(splitter.seed, splitter.graph, dataset.labels, prepared)

    def job(self, candidate: Candidate, run: Run, *, blank: bool = False) -> Job:
        pruned = None
        if self._fields and self._reach is not None:
            pruned = self._fields.pruned(run.split, run.budget, self._reach)
        return Job(
            numbers=np.array([run.split, run.draw, run.init], np.int32),
            settings={name: np.float32(value) for name, value in candidate.traced.items()},
            split=self._splitter.split(run.split, run.budget),
            labels=self.shared.true_labels if blank else self._corrupt(run),
            pruned=pruned,
        )

    def train(self, shared: Shared, job: Job) -> Outcome:
        return training.train(
            key_for(shared.seed, *job.numbers),
            self._candidate.method(self._classes, job.settings),
            shared.graph,
            job.labels,
            job.split,
            pruned=job.pruned,
            prepared=shared.prepared,
            max_train=self._splitter.max_train,
        )

    def score(self, shared: Shared, job: Job, outcome: Outcome) -> Scores:
        truth, given, split, best = shared.true_labels, job.labels, job.split, outcome.checkpoint
        predictions, classes = outcome.logits.argmax(axis=1), self._classes
        sizes = (jax.nn.one_hot(truth, classes) * split.test[:, None]).sum(axis=0)
        majority = jnp.full_like(truth, sizes.argmax())
        rounds_of = self._candidate.method(classes).rounds
        rounds = rounds_of(best.derived) if rounds_of else None
        return Scores(
            best.failure,
            facts={
                "realised_rate": masked_mean(given != truth, split.train),
                "epochs_run": best.epochs_run,
            },
            validation={
                "val_accuracy": best.accuracy,
                "best_epoch": best.epoch,
                "validation": split.validation.sum(),
                "val_realised_rate": masked_mean(given != truth, split.validation),
                "val_macro_f1": training.macro_f1(predictions, given, split.validation, classes),
            },
            test={
                "test_accuracy": training.accuracy(predictions, truth, split.test),
                "test_macro_f1": training.macro_f1(predictions, truth, split.test, classes),
                "majority_accuracy": training.accuracy(majority, truth, split.test),
                "majority_macro_f1": training.macro_f1(majority, truth, split.test, classes),
                **self._splitter.rules.diagnose(shared.graph, predictions, truth, given, split),
            },
            rounds=training.score_rounds(rounds, truth, given, split) if rounds else {},
        )
