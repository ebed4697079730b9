"""The time of a run of each NoisyGL method, beside a yardstick that other machines can repeat."""

import time
from collections.abc import Sequence

import pandas as pd
from tqdm import tqdm

from glnoise import data, runtime, sweeps
from glnoise.benchmarks.isolation import isolated, peak_memory
from glnoise.benchmarks.speed import time_peer
from glnoise.benchmarks.workload import Workload


def time_methods(work: Workload, methods: Sequence[str], cores: int) -> pd.DataFrame:
    """Each method's seconds per run, with set-up and compilation spread over `work.runs`."""
    sweeps.configure(methods, sweeps.NoisyGL())
    return pd.DataFrame(isolated(cores, _time, work, method) for method in tqdm(methods))


def geometric_epoch(work: Workload, cores: int, seconds: float) -> float:
    """The seconds that an epoch of PyTorch Geometric's GCN takes, on glnoise's device if it can."""
    platform = isolated(cores, runtime.platform)
    timing = isolated(cores, time_peer, "pyg", work, seconds, platform, range(work.runs))
    return timing.seconds / (work.runs * work.epochs)


def _time(work: Workload, method: str) -> dict:
    dataset, grid = (
        data.load(work.dataset, work.data_dir),
        sweeps.Grid(["uniform"], splits=work.runs),
    )
    platform, start = runtime.platform(), time.perf_counter()
    execution = sweeps.Execution(progress=False)
    runs = sweeps.sweep(dataset, sweeps.NoisyGL(), [method], grid, execution=execution)
    return {
        "dataset": work.dataset,
        "method": method,
        "device": platform,
        "seconds_per_run": (time.perf_counter() - start) / work.runs,
        "training_alone": runs["seconds"].mean(),
        "peak_gb": peak_memory() / 1e9,
    }
