"""Time and peak memory of a sweep on a generated graph."""

import time

from glnoise import data, sweeps
from glnoise.benchmarks.isolation import peak_memory


def measure(nodes: int, runs: int, epochs: int, method: str) -> dict:
    """Trains on 60% of the nodes, so that pruning saves nothing. Call it in a fresh process."""
    dataset = data.generate(nodes=nodes, degree=20, features=128)
    start = time.perf_counter()
    results = sweeps.sweep(
        dataset,
        sweeps.Curves(),
        [method],
        sweeps.Grid(budgets=[nodes * 3 // 5], splits=runs),
        settings={method: {"epochs": epochs, "hidden": 64}},
        execution=sweeps.Execution(progress=False),
    )
    seconds = time.perf_counter() - start
    return {
        "nodes": nodes,
        "edges": dataset.num_edges,
        "runs": runs,
        "epochs": epochs,
        "seconds": seconds,
        "peak_gb": peak_memory() / 1e9,
        "accuracy": results["test_accuracy"].mean(),
    }
