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
from glnoise.methods import Method, Task
from glnoise.models.embeddings import last_hidden
from glnoise.problems.base import Extras, Program, Replay, Scores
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
        extras: Extras,
    ) -> None:
        self._candidate, self._splitter = candidate, splitter
        self._corrupt, self._fields, self._extras = corrupt, fields, extras
        dataset = splitter.dataset
        self.rows, self._classes = dataset.num_nodes, dataset.num_classes
        method: Method = candidate.method(self._classes)
        self._reach = method.reach
        graph = splitter.graph_with(candidate.settings["features"])
        with runtime.precision():
            prepared = method.prepare(self._to_prepare(graph)) if method.prepare else None
        self.shared = Shared(splitter.seed, graph, dataset.labels, prepared)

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
            history=self._extras.history,
            truth=shared.true_labels,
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
            history=best.history,
            predictions=self._predictions(job, outcome) if self._extras.predictions else None,
        )

    def replayed(self, job: Job, outcome: Outcome) -> Replay:
        method, best = self._candidate.method(self._classes), outcome.checkpoint
        graph, labels, params = self.shared.graph, np.asarray(_given(job)), method.params(best)
        model = self._candidate.model(self._classes)

        def embed() -> jax.Array | None:
            train, validation, test = job.split
            task: Task = Task(graph, jnp.where(train, labels, -1), train, validation, test=test)
            task = task._replace(prepared=self.shared.prepared, max_train=self._splitter.max_train)
            hidden = last_hidden(lambda: method.logits(best, task))
            # A method of rounds predicts by looking its logits up.
            if hidden is None and model is not None and method.rounds:
                return last_hidden(lambda: model.apply(params, graph))
            return hidden

        return Replay(outcome, graph, labels, job.split, model, params, embed)

    def _to_prepare(self, graph: GraphsTuple) -> object:
        return graph

    def _predictions(self, job: Job, outcome: Outcome) -> dict[str, Array]:
        origin = self._splitter.dataset.origin
        return job.split._asdict() | {
            "probabilities": jax.nn.softmax(outcome.logits),
            "labels": _given(job),
            "nodes": jnp.arange(self.rows) if origin is None else jnp.asarray(origin),
        }


def _given(job: Job) -> Array:
    return jnp.where(job.split.train | job.split.validation, job.labels, -1)
