"""Runs link prediction: check everything, then train what the results folder lacks."""

import contextlib
import functools
import itertools
import queue
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from glnoise import links, runtime
from glnoise.data import Dataset
from glnoise.errors import UserError
from glnoise.links.pairs import Edges, count_pairs
from glnoise.links.splits import MOST_EDGES
from glnoise.runtime.backends import for_thread
from glnoise.sweeps.folder import IDENTITY, ROUNDS, Folder, tell_counts
from glnoise.sweeps.grid import CLEAN, Grid, Run, key_for
from glnoise.sweeps.link_protocol import LinkPrediction
from glnoise.sweeps.settings import Candidate, described

_OF_THE_BEST_ROUND = ("val_auc", "test_auc", "test_ap", "best_epoch", "epochs_run")
# The parameters, their gradient and Adam's moments, now and at the best epoch.
_COPIES_OF_PARAMETERS = 8
_key_for = jax.jit(key_for)


class _Family(NamedTuple):
    """The methods that share round 0, by their labels."""

    learner: links.Learner
    growths: dict[str, links.Growth]

    @property
    def room(self) -> int:
        return max(growth.room for growth in self.growths.values())


class _Job(NamedTuple):
    """One family on one split."""

    dataset: Dataset
    features: Any
    train_percent: float
    family: _Family
    run: Run

    def identity(self, label: str) -> tuple:
        return self.dataset.name, label, *self.run

    def missing(self, folder: Folder) -> list[str]:
        done = folder.finished()
        return [label for label in self.family.growths if self.identity(label) not in done]


@runtime.usual_numerics()
def sweep_links(
    datasets: Sequence[Dataset],
    candidates: Sequence[Candidate],
    *,
    runs: int = 5,
    seed: int = 0,
    train_shares: Sequence[float] = (10,),
    out: str | Path | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Runs each candidate on each graph, and returns one row a run.

    Args:
      datasets: The graphs. Their labels are not read.
      candidates: What `configure_links` returned.
      runs: How many splits. All methods meet the same ones, with the same keys.
      seed: With a run's number, it decides all of that run's randomness.
      train_shares: The percentages of the edges that train.
      out: A results folder to resume and add to.
      progress: Show a progress bar.
    """
    Grid(splits=runs, seed=seed).check_size(len(datasets) * len(candidates) * len(train_shares))
    if not datasets or len({dataset.name for dataset in datasets}) < len(datasets):
        raise UserError("Name at least one dataset, and each only once.")
    if not train_shares:
        raise UserError("Give at least one training share.")
    datasets = [LinkPrediction().preprocess(dataset) for dataset in datasets]
    with tempfile.TemporaryDirectory() if out is None else contextlib.nullcontext(out) as path:
        folder = Folder(path)
        stored = folder.method_labels()
        candidates = [c._replace(label=stored.get(c.entry.name, c.label)) for c in candidates]
        families = _families(candidates)
        jobs = [job for dataset in datasets for job in _jobs(dataset, families, train_shares, runs)]
        folder.register(_study(datasets, candidates, seed), runtime.environment())
        wanted = {job.identity(label) for job in jobs for label in job.family.growths}
        done = len(wanted & folder.finished().keys())
        with tqdm(total=len(wanted), initial=done, unit="run", disable=not progress) as bar:
            _Workers(folder.path, seed, bar).finish([job for job in jobs if job.missing(folder)])
        tell_counts(len(wanted) - done, len(wanted), progress)
        rows = folder.runs()
    return rows[pd.MultiIndex.from_frame(rows[IDENTITY]).isin(wanted)].reset_index(drop=True)


def _families(candidates: Sequence[Candidate]) -> list[_Family]:
    jit = functools.partial(runtime.jit, threads=False)
    growths: dict[tuple, dict[str, links.Growth]] = {}
    for candidate in candidates:
        method: Any = candidate.method(num_classes=1)
        growths.setdefault((method.model, method.training), {})[candidate.label] = method.growth
    return [_Family(m.learner(training, jit), own) for (m, training), own in growths.items()]


def _jobs(
    dataset: Dataset, families: Sequence[_Family], shares: Sequence[float], runs: int
) -> list[_Job]:
    # Shares that round to one number of training edges are one study.
    by_budget = {links.split_sizes(dataset.num_nodes, dataset.num_edges, x)[0]: x for x in shares}
    for family in families:
        _check(dataset, family, max(by_budget))
    features = dataset.prepare().nodes
    return [
        _Job(dataset, features, share, family, Run(CLEAN, 0.0, budget, split, 0, 0))
        for (budget, share), family, split in itertools.product(
            by_budget.items(), families, range(runs)
        )
    ]


def _check(dataset: Dataset, family: _Family, budget: int) -> None:
    learner, capacity = family.learner, budget + family.room
    names = f"{', '.join(family.growths)} on {dataset.name}"
    if capacity > (most := min(count_pairs(dataset.num_nodes) - 1, MOST_EDGES)):
        raise UserError(
            f"{names}: {budget:,} training edges and {family.room:,} pseudo-links are more than"
            f" the {most:,} that fit. Lower the setting rounds or links."
        )
    shapes = learner.parameter_shapes(dataset.features.shape[1])
    learner.training.decayed(shapes)
    needed = 4 * _COPIES_OF_PARAMETERS * sum(leaf.size for leaf in jax.tree.leaves(shapes))
    needed += learner.working_bytes(dataset.num_nodes, capacity)
    if needed > (free := runtime.free_memory(runtime.devices()[0])):
        raise UserError(
            f"{names}: a run needs about {needed / 2**30:.1f} GiB, and {free / 2**30:.1f} are free."
            " Lower a width, the training share or the rounds."
        )


def _study(
    datasets: Sequence[Dataset], candidates: Sequence[Candidate], seed: int
) -> dict[str, Any]:
    methods = described(candidates)
    return {
        "protocol": {"name": LinkPrediction.name, "version": LinkPrediction.version},
        "tuning": None,
        "seed": seed,
        "precision": runtime.backend().precision,
        "datasets": {d.name: {"checksum": d.checksum, "methods": methods} for d in datasets},
    }


class _Workers:
    """A thread for each device. Rounds return to the host, so runs cannot share one program."""

    def __init__(self, path: Path, seed: int, bar: tqdm) -> None:
        self._path, self._seed, self._bar = path, np.uint32(seed), bar
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._stop = threading.Event()

    def finish(self, jobs: Sequence[_Job]) -> None:
        devices = runtime.devices()
        for job in [*jobs, *[None] * len(devices)]:
            self._jobs.put(job)
        with ThreadPoolExecutor(len(devices)) as pool:
            try:
                workers = [pool.submit(for_thread(self._work), device) for device in devices]
                for worker in as_completed(workers):
                    worker.result()
            finally:
                self._stop.set()

    def _work(self, device: Any) -> None:
        folder = Folder(self._path)
        while not self._stop.is_set() and (job := self._jobs.get()):
            name = job.dataset.name, type(job.family.learner.model).__name__, job.run
            # A second process with the same work waits here, and then finds it done.
            with jax.default_device(device), folder.lock(name):
                if labels := job.missing(folder):
                    self._train(job, labels, folder)

    def _train(self, job: _Job, labels: Sequence[str], folder: Folder) -> None:
        learner, number = job.family.learner, job.run.split
        split_key = _key_for(self._seed, number)
        split = links.split_edges(split_key, job.dataset.adjacency, job.train_percent)
        key, view_key = jax.random.split(_key_for(self._seed, number, 0, 0))
        edges = Edges.of(split.train, job.family.room)
        first = links.first_round(key, learner, job.features, edges, split.validation)
        for label in labels:
            growth, rounds = job.family.growths[label], []
            for fitted in links.grow(key, learner, first, split.validation, growth):
                if self._stop.is_set():
                    return
                if not fitted.checkpoint.diverged:
                    rounds.append(links.score_round(view_key, learner, fitted, split, growth.views))
            row = dict(zip(IDENTITY, job.identity(label), strict=True))
            outcome = _outcome(rounds, failed=len(rounds) <= growth.rounds)
            folder.add([row | {"train_share": job.train_percent} | outcome])
            self._bar.update()


def _outcome(rounds: Sequence[dict[str, Any]], failed: bool) -> dict[str, Any]:
    """The scores of the earliest round of highest validation AUC, and the record of all."""
    if failed:
        return {"status": "failed"} | dict.fromkeys([*_OF_THE_BEST_ROUND, "best_round"])
    record = {name: [scores[name] for scores in rounds] for name in rounds[0]}
    best = int(np.argmax(record["val_auc"]))
    chosen = {name: rounds[best][name] for name in _OF_THE_BEST_ROUND}
    return {"status": "ok", **chosen, "best_round": best, ROUNDS: record}
