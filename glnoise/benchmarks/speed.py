"""glnoise beside its peers on one workload."""

import importlib.util
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from glnoise.benchmarks.isolation import isolated, one_per_core
from glnoise.benchmarks.workload import SETTINGS, Timing, Workload, time_glnoise
from glnoise.errors import UserError, choose

PEERS = {"pyg": "PyTorch Geometric", "csr": "PyTorch, CSR and fused Adam"}


def check(models: Sequence[str], peers: Sequence[str]) -> None:
    for model in models:
        choose("model", model, SETTINGS)
    for peer in peers:
        choose("peer", peer, PEERS)
    if peers and not importlib.util.find_spec("torch_geometric"):
        raise UserError(
            'The peers need PyTorch Geometric: pip install ".[peers]", or leave `peers` empty.'
        )


def race(work: Workload, cores: int, peers: Sequence[str], seconds: float) -> Iterator[dict]:
    """One row for glnoise, then one for each peer that has the model."""
    ours = isolated(cores, time_glnoise, work)
    timings = {"glnoise": ours}
    shared = work, seconds, ours.platform
    if "pyg" in peers:
        timings[PEERS["pyg"]] = isolated(cores, time_peer, "pyg", *shared, range(work.runs))
    if "csr" in peers and work.model == "gcn":
        # Threads hardly speed up so small a model, so the strongest peer is a process per core.
        count = min(cores, work.runs) if ours.platform == "cpu" else 1
        shares = [("csr", *shared, range(i, work.runs, count)) for i in range(count)]
        parts = one_per_core(time_peer, shares)
        accuracies = [accuracy for part in parts for accuracy in part.accuracies]
        timings[PEERS["csr"]] = max(parts)._replace(accuracies=accuracies)
    for name, timing in timings.items():
        count = len(timing.accuracies)
        yield {
            "dataset": work.dataset,
            "model": work.model,
            "cores": cores,
            "device": timing.platform,
            "library": name,
            "runs": work.runs,
            "seconds": timing.seconds,
            "times_glnoise": timing.seconds / ours.seconds,
            "whole_runs_measured": count,
            "accuracy": np.mean(timing.accuracies) if count else np.nan,
            "accuracy_sd": np.std(timing.accuracies, ddof=1) if count > 1 else np.nan,
        }


def time_peer(*arguments: Any) -> Timing:
    """`peers.time_peer`, so that only the process that runs it imports PyTorch."""
    from glnoise.benchmarks import peers

    return peers.time_peer(*arguments)
