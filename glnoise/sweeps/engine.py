"""Runs a grid: check everything, compile, then train what the results folder lacks."""

import dataclasses
import itertools
import operator
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from glnoise import runtime
from glnoise.data import Dataset
from glnoise.errors import UserError, choose
from glnoise.graph.layout import dense_parts
from glnoise.methods import Settings
from glnoise.noise import Noise
from glnoise.runtime.backends import for_thread
from glnoise.sweeps.catalogue import Catalogue
from glnoise.sweeps.fingerprint import fingerprint, is_users
from glnoise.sweeps.folder import IDENTITY, Folder, tell_counts
from glnoise.sweeps.grid import CLEAN, GIVEN, Grid
from glnoise.sweeps.labels import Labeller
from glnoise.sweeps.protocols import Protocol
from glnoise.sweeps.runner import Execution, Runner, Work
from glnoise.sweeps.settings import Candidate, Overrides, configure, described
from glnoise.sweeps.study import Study

# Each compiler holds about half a gigabyte.
_MOST_COMPILERS = 2
_FOR_TUNING = {*IDENTITY, "status", "realised_rate", "val_accuracy", "best_epoch", "epochs_run"}
_FOR_TUNING |= {"validation", "val_realised_rate", "val_macro_f1"}


class _Batch(NamedTuple):
    """The runs of one study that share a program."""

    study: Study
    work: list[Work]

    def missing(self, folder: Folder) -> list[Work]:
        done, name = folder.finished(), self.study.dataset.name
        return [(c, run) for c, run in self.work if (name, c.label, *run) not in done]


def _shard_of(batches: Sequence[_Batch], index: int, count: int) -> list[_Batch]:
    """Shards take turns through the whole grid, so each gets its share of the slow methods."""
    turn = itertools.count()
    return [b._replace(work=[w for w in b.work if next(turn) % count == index]) for b in batches]


def _rows_of(batches: Sequence[_Batch], runs: pd.DataFrame) -> pd.DataFrame:
    wanted = {(study.dataset.name, c.label, *run) for study, work in batches for c, run in work}
    return runs[pd.MultiIndex.from_frame(runs[IDENTITY]).isin(wanted)].reset_index(drop=True)


def _without_test_scores(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: x if name in _FOR_TUNING else None for name, x in row.items()}


class Sweep:
    """Datasets, a protocol and a grid, checked and ready to run any candidates.

    Args:
      datasets: The graphs.
      protocol: The rules that all methods share.
      grid: The noises, budgets and repeats.
      labels: Given labels, `(N,)` or `(splits, N)`, for the noise named `given`.
      catalogue: Where noises are looked up.
      execution: How the runs are computed.
      score_test: If false, test scores are neither returned nor stored. For tuning.
    """

    @runtime.usual_numerics()
    def __init__(
        self,
        datasets: Sequence[Dataset],
        protocol: Protocol,
        grid: Grid,
        *,
        labels: np.ndarray | None = None,
        catalogue: Catalogue | None = None,
        execution: Execution | None = None,
        score_test: bool = True,
    ) -> None:
        self.protocol, self.grid, self.catalogue = protocol, grid, catalogue or Catalogue()
        self._execution, self._score_test = execution or Execution(), score_test
        known: dict[str, Noise | None] = {CLEAN: None, GIVEN: None, **self.catalogue.noises}
        for name in grid.noise:
            choose("noise", name, known)
        self._noises = {name: known[name] for name, _ in sorted(grid.conditions)}
        if (GIVEN in self._noises) != (labels is not None):
            raise UserError("Given labels and the noise named `given` go together.")
        if not datasets or len({dataset.name for dataset in datasets}) < len(datasets):
            raise UserError("Name at least one dataset, and each only once.")
        index, count = self._execution.shard
        if not 0 <= index < count:
            raise UserError(f"Shards count from 0: write i/n with 0 ≤ i < n, not {index}/{count}.")
        grid.check_size(len(datasets))
        self._studies = [Study(dataset, protocol, grid, labels) for dataset in datasets]
        self._labellers = {study: Labeller(study, self._noises) for study in self._studies}

    def settings(self, candidate: Candidate) -> list[Settings]:
        """The candidate's settings on each dataset."""
        return [study.settle(candidate).settings for study in self._studies]

    @runtime.usual_numerics()
    def run(self, candidates: Sequence[Candidate], out: str | Path | None = None) -> pd.DataFrame:
        """Trains what the folder `out` lacks, and returns the grid's runs that it then holds."""
        if out is None:
            with tempfile.TemporaryDirectory() as scratch:
                return self.run(candidates, scratch)
        self.grid.check_size(len(candidates) * sum(len(study.budgets) for study in self._studies))
        folder = Folder(out)
        if self._score_test:
            # `GCN` goes on from the runs of `gcn`, rather than standing beside them as a rival.
            stored = folder.method_labels()
            candidates = [c._replace(label=stored.get(c.entry.name, c.label)) for c in candidates]
        identity = self._identity(candidates)
        folder.check(identity)
        everything = self._batches(candidates)
        batches = _shard_of(everything, *self._execution.shard)
        pending = [b._replace(work=work) for b in batches if (work := b.missing(folder))]
        runners = self._compile(pending)
        studies = dict.fromkeys(batch.study for batch in pending)
        dense = [f"{s.dataset.name} {part}" for s in studies for part in dense_parts(s.graph)]
        folder.register(identity, runtime.environment() | ({"dense": dense} if dense else {}))
        for study in studies:
            self._labellers[study].consult(folder)
        total = sum(len(batch.work) for batch in batches)
        done, trained = total - sum(len(batch.work) for batch in pending), 0
        with self._bar(total=total, initial=done, unit="run", smoothing=0.05) as bar:
            for batch, runner in zip(pending, runners, strict=True):
                trained += self._train(batch, runner, folder, bar)
        tell_counts(trained, total, self._execution.progress)
        return _rows_of(everything, folder.runs())

    def _compile(self, batches: Sequence[_Batch]) -> list[Runner]:
        """Compiles everything first, so that bad settings or a lack of memory show at once."""
        runners: list[Runner] = []
        compilations: list[Callable[[], Any]] = []
        for study, work in batches:
            runners.append(Runner(study, self._labellers[study], work[0][0], self._execution))
            compilations += runners[-1].compilations(work)
        for study, labeller in self._labellers.items():
            runs = (run for batch in batches if batch.study is study for _, run in batch.work)
            compilations += labeller.compilations(runs)
        # XLA compiles a program mostly on one core, and lets go of the interpreter meanwhile.
        with ThreadPoolExecutor(min(runtime.usable_cores(), _MOST_COMPILERS)) as pool:
            compiled = pool.map(operator.call, map(for_thread, compilations))
            list(self._bar(compiled, "Compiling", len(compilations), leave=False, unit="program"))
        return runners

    def _train(self, batch: _Batch, runner: Runner, folder: Folder, bar: tqdm) -> int:
        """Returns how many runs it had to train."""
        names = batch.study.dataset.name, batch.work[0][0].entry.name
        bar.set_description(" ".join(names))
        # A second process with the same work waits here, and then finds it done.
        with folder.lock(names, self._execution.shard):
            work = batch.missing(folder)
            bar.update(len(batch.work) - len(work))
            for rows in runner.rows(work):
                folder.add(rows if self._score_test else [*map(_without_test_scores, rows)])
                bar.update(len(rows))
        return len(work)

    def _batches(self, candidates: Sequence[Candidate]) -> list[_Batch]:
        batches = []
        for study in self._studies:
            programs: dict[Any, list[Candidate]] = {}
            for candidate in map(study.settle, candidates):
                # What a method prepares on the host may depend on any of its settings.
                is_alone = candidate.method(study.dataset.num_classes).prepare is not None
                program = candidate.label if is_alone else repr(candidate.program)
                programs.setdefault(program, []).append(candidate)
            for alike in programs.values():
                runs = self.grid.runs(study.budgets, alike[0].entry.recipe.deterministic)
                batches.append(_Batch(study, [(c, run) for run in runs for c in alike]))
        return batches

    def _identity(self, candidates: Sequence[Candidate]) -> dict[str, Any]:
        protocol = self.protocol
        version = fingerprint(protocol) if is_users(protocol.__module__) else protocol.version
        # A folder has one settings file, so a search for something else needs another folder.
        tuned_for = [self.grid.conditions, [(s.dataset.name, s.budgets) for s in self._studies]]
        return {
            "protocol": {"name": protocol.name, "version": version} | dataclasses.asdict(protocol),
            "tuning": None if self._score_test else tuned_for,
            "seed": self.grid.seed,
            "precision": runtime.backend().precision,
            "noises": {
                name: {"version": self.catalogue.version(name, noise)}
                for name, noise in self._noises.items()
            },
            "datasets": {
                s.dataset.name: s.identity | {"methods": described([*map(s.settle, candidates)])}
                for s in self._studies
            },
        }

    def _bar(self, *items: Any, **options: Any) -> tqdm:
        return tqdm(*items, disable=not self._execution.progress, **options)


def sweep(
    datasets: Dataset | Sequence[Dataset],
    protocol: Protocol,
    methods: Sequence[str],
    grid: Grid,
    *,
    settings: Overrides | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Runs each method on each dataset over the grid, and returns one row a run.

    Args:
      datasets: One graph or several.
      protocol: Such as `Curves()` or `Pitfalls()`.
      methods: Names of models and methods, or `method:model`.
      grid: The noises, budgets and repeats.
      settings: By method name, or under `*` for all, the settings to change.
      out: A results folder to resume and add to.
      **options: Those of `Sweep`.
    """
    candidates = configure(methods, protocol, [settings or {}], options.get("catalogue"))
    datasets = [datasets] if isinstance(datasets, Dataset) else datasets
    return Sweep(datasets, protocol, grid, **options).run(candidates, out)
