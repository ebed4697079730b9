"""Takes the jobs of one program through the devices."""

import collections
import functools
import itertools
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple

import jax

from glnoise import runtime
from glnoise.problems.base import Problem, Program
from glnoise.problems.candidates import Candidate
from glnoise.problems.grid import Run
from glnoise.runtime.backends import for_thread
from glnoise.sweeps.chunks import Chunked, Finished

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


class ChunkRunner:
    """Compiles a pure program for each padded shape, and feeds it chunks of jobs."""

    def __init__(self, problem: Problem, program: Program, width: int | None) -> None:
        self._problem, self._program, self._width = problem, program, width
        self._compiled: dict[tuple, Chunked] = {}

    def compilations(self, work: Sequence[Work]) -> list[Callable[[], Chunked]]:
        """A call that compiles ahead, for each shape that the work is expected to have."""
        examples, counts = {}, collections.Counter[tuple]()
        for _, alike in itertools.groupby(work, lambda item: item[1].budget):
            items = list(alike)
            job = self._program.job(*items[-1], blank=True)
            examples[_shapes(job)] = job
            counts[_shapes(job)] += len(items)
        return [functools.partial(self._chunked, job, counts[x]) for x, job in examples.items()]

    def results(self, work: Sequence[Work]) -> Iterator[tuple[Sequence[Work], Finished]]:
        """Yields each chunk as it finishes."""
        shared: dict[int, object] = {}
        running, launched = None, 0
        for chunked, items, jobs in self._chunks(work):
            # The host has prepared this chunk while the devices worked on the one before.
            if running:
                yield running[0], running[1]()
            if chunked.shape.devices not in shared:
                shared = {chunked.shape.devices: chunked.replicate(self._program.shared)}
            launched += len(items)
            if runtime.platform() == "cpu":
                # Once the cores are busy, drawing a split or its noise would wait for them.
                upcoming = work[launched : launched + chunked.shape.size + 1]
                self._problem.draw_ahead(run for _, run in upcoming)
            running = items, chunked.launch(shared[chunked.shape.devices], jobs)
        if running:
            yield running[0], running[1]()

    def _chunks(self, work: Sequence[Work]) -> Iterator[tuple[Chunked, tuple, tuple]]:
        jobs = ((item, self._program.job(*item)) for item in work)
        # A shape that was not foreseen is that of a split whose field was too large to prune.
        splits = collections.Counter((run.split, run.budget) for _, run in work)
        per_split = max(splits.values(), default=1)
        for chunked, alike in itertools.groupby(jobs, lambda x: self._chunked(x[1], per_split)):
            while chunk := list(itertools.islice(alike, chunked.shape.size)):
                items, chunk_jobs = zip(*chunk, strict=True)
                yield chunked, items, chunk_jobs

    def _chunked(self, job: object, runs: int) -> Chunked:
        shapes = _shapes(job)
        if shapes not in self._compiled:
            self._compiled[shapes] = Chunked(self._program, job, runs, self._width)
        return self._compiled[shapes]


class ThreadRunner:
    """Gives each device a thread, for a program that returns to the host as it trains."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def compilations(self, work: Sequence[Work]) -> list[Callable[[], Chunked]]:
        return []

    def results(self, work: Sequence[Work]) -> Iterator[tuple[Sequence[Work], Finished]]:
        """Yields each run as it finishes."""
        devices, idle = runtime.devices(), queue.SimpleQueue[Any]()
        for device in devices:
            idle.put(device)

        def finish(item: Work) -> tuple[Sequence[Work], Finished]:
            start, program = time.perf_counter(), self._program
            with jax.default_device(device := idle.get()):
                try:
                    scores = jax.device_get(program.run(program.shared, program.job(*item)))
                finally:
                    idle.put(device)
            return [item], Finished([scores], time.perf_counter() - start)

        # Candidates may share the start of a run, so the threads begin on different runs.
        turns = {run: i // len(devices) for i, run in enumerate(dict.fromkeys(r for _, r in work))}
        ordered = sorted(work, key=lambda item: (turns[item[1]], item[0].label))
        pool = ThreadPoolExecutor(len(devices))
        try:
            for done in as_completed([pool.submit(for_thread(finish), item) for item in ordered]):
                yield done.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _shapes(job: object) -> tuple:
    leaves, structure = jax.tree.flatten(job)
    return structure, *(leaf.shape for leaf in leaves)
