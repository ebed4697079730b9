"""Trains the candidates that share a program on one study, and turns their scores into rows."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from glnoise import runtime
from glnoise.sweeps.chunks import Chunked
from glnoise.sweeps.folder import ROUNDS
from glnoise.sweeps.grid import Run
from glnoise.sweeps.labels import Labeller
from glnoise.sweeps.program import Job, Program, Scores, Shared
from glnoise.sweeps.settings import Candidate
from glnoise.sweeps.study import Study

Row = dict[str, Any]
Work = tuple[Candidate, Run]


class Execution(NamedTuple):
    """How runs are computed. It changes results by rounding at most.

    Attributes:
      shard: `(i, n)` does the i-th of n equal parts of the grid, counted from 0.
      prune: Train on the receptive field alone, where that saves time. By default only on a CPU.
      chunk_width: How many runs a device takes side by side, at most. By default one on a CPU, and
        as many as fit on an accelerator.
      progress: Show a progress bar.
    """

    shard: tuple[int, int] = (0, 1)
    prune: bool | None = None
    chunk_width: int | None = None
    progress: bool = True


class Runner:
    """Compiles one program for each padded shape, and feeds it chunks of jobs."""

    def __init__(
        self, study: Study, labeller: Labeller, candidate: Candidate, execution: Execution
    ) -> None:
        dataset = study.dataset
        build = functools.partial(candidate.method, dataset.num_classes)
        method = build()
        with runtime.precision():
            prepared = method.prepare(study.graph) if method.prepare else None
        self.program = Program(build, study.protocol, dataset.num_classes, study.max_train)
        self.shared = Shared(study.seed, study.graph, dataset.labels, prepared)
        self._study, self._labeller, self._width = study, labeller, execution.chunk_width
        prunes = runtime.backend().prune if execution.prune is None else execution.prune
        self._reach = method.reach if prunes else None
        self._compiled: dict[Any, Chunked] = {}

    def job(self, candidate: Candidate, run: Run, labels: np.ndarray) -> Job:
        return Job(
            numbers=np.array([run.split, run.draw, run.init], np.int32),
            settings={name: np.float32(value) for name, value in candidate.traced.items()},
            split=self._study.split(run.split, run.budget),
            labels=labels,
            pruned=self._study.pruned(run, self._reach),
        )

    def compilations(self, work: Sequence[Work]) -> list[Callable[[], Chunked]]:
        """A call that compiles ahead, for each shape that the work is expected to have."""
        examples, counts = {}, collections.Counter[tuple]()
        for _, alike in itertools.groupby(work, lambda item: item[1].budget):
            items = list(alike)
            job = self.job(*items[-1], self._study.dataset.labels)
            examples[_shapes(job)] = job
            counts[_shapes(job)] += len(items)
        return [functools.partial(self._chunked, job, counts[x]) for x, job in examples.items()]

    def rows(self, work: Sequence[Work]) -> Iterator[list[Row]]:
        """Yields the rows of each chunk as it finishes."""
        shared: dict[int, Shared] = {}
        running, launched = None, 0
        for chunked, items, jobs in self._chunks(work):
            # The host has prepared this chunk while the devices worked on the one before.
            if running:
                yield self._collect(*running)
            if chunked.shape.devices not in shared:
                shared = {chunked.shape.devices: chunked.replicate(self.shared)}
            launched += len(items)
            if runtime.platform() == "cpu":
                # Once the cores are busy, drawing a split or its labels would wait for them.
                upcoming = work[launched : launched + chunked.shape.size + 1]
                self._labeller.draw_ahead(run for _, run in upcoming)
            running = items, chunked.launch(shared[chunked.shape.devices], jobs)
        if running:
            yield self._collect(*running)

    def _chunks(self, work: Sequence[Work]) -> Iterator[tuple[Chunked, tuple, tuple]]:
        jobs = ((item, self.job(*item, self._labeller(item[1]))) for item in work)
        # A shape that was not foreseen is that of a split whose field was too large to prune.
        splits = collections.Counter((run.split, run.budget) for _, run in work)
        per_split = max(splits.values(), default=1)
        for chunked, alike in itertools.groupby(jobs, lambda x: self._chunked(x[1], per_split)):
            while chunk := list(itertools.islice(alike, chunked.shape.size)):
                items, chunk_jobs = zip(*chunk, strict=True)
                yield chunked, items, chunk_jobs

    def _chunked(self, job: Job, runs: int) -> Chunked:
        shapes = _shapes(job)
        if shapes not in self._compiled:
            self._compiled[shapes] = Chunked(self.program, self.shared, job, runs, self._width)
        return self._compiled[shapes]

    def _collect(self, items: Sequence[Work], wait: Any) -> list[Row]:
        name, (all_scores, seconds) = self._study.dataset.name, wait()
        timing = {"seconds": float(f"{seconds:.3g}")} if self._study.protocol.timed else {}
        return [
            {"dataset": name, "method": candidate.label} | run._asdict() | _columns(scores) | timing
            for (candidate, run), scores in zip(items, all_scores, strict=True)
        ]


def _shapes(job: Job) -> tuple:
    leaves, structure = jax.tree.flatten(job.pruned)
    return structure, *(leaf.shape for leaf in leaves)


def _number(x: Any) -> float | None:
    # Six places hide the last bit of a float32, in which compilers differ.
    return None if np.isnan(x) else round(float(x), 6)


def _columns(scores: Scores) -> Row:
    values = scores._asdict()
    rounds, diagnostics = values.pop("rounds"), values.pop("diagnostics")
    row: Row = {name: _number(x) for name, x in (values | diagnostics).items()}
    row["status"] = "failed" if row.pop("failed") else "ok"
    if scores.failed:
        unscored = ["val_accuracy", "test_accuracy", "test_macro_f1", "best_epoch"]
        row |= dict.fromkeys([*unscored, *scores.diagnostics])
    else:
        row["best_epoch"] = int(scores.best_epoch)
        row |= {ROUNDS: {name: [*map(_number, x)] for name, x in rounds.items()}} if rounds else {}
    return row | {"epochs_run": int(scores.epochs_run)}
