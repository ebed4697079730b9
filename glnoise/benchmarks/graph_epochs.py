"""An epoch of GIN on a collection, beside PyTorch Geometric's, with the same batches and widths."""

import time

import jax
import numpy as np

from glnoise import data, methods, models, runtime, training
from glnoise.benchmarks.isolation import isolated
from glnoise.benchmarks.workload import Workload
from glnoise.graph.packing import with_packed
from glnoise.methods.collections import in_batches
from glnoise.models.pooled import Pooled
from glnoise.problems.graphs import packed

BATCH, LAYERS, LR = 128, 3, 0.003


def race(work: Workload, cores: int, with_peer: bool) -> dict[str, object]:
    """Seconds an epoch, its validation included. Our compilation is given apart."""
    seconds, compiling, accuracy = isolated(cores, _ours, work)
    row = {"dataset": work.dataset, "cores": cores, "compiling": compiling}
    row |= {"epoch": seconds, "val_accuracy": accuracy}
    if with_peer:
        theirs, accuracy = isolated(cores, _theirs, work)
        row |= {"pyg_epoch": theirs, "pyg_val_accuracy": accuracy, "ratio": theirs / seconds}
    return row


def _load(work: Workload) -> tuple[data.Collection, data.Split]:
    graphs = data.load_collection(work.dataset, work.data_dir)
    return graphs, jax.device_get(
        data.splits.fold(jax.random.key(0), jax.numpy.asarray(graphs.labels), 0, 10)
    )


def _ours(work: Workload) -> tuple[float, float, float]:
    graphs, split = _load(work)
    model = Pooled(
        graphs.num_classes, models.GIN(1, work.hidden, LAYERS, train_eps=False, dropout=0.0)
    )
    schedule = methods.Training(work.epochs, lr=LR, weight_decay=0.0)
    method = in_batches(methods.supervised(model, schedule), BATCH)

    def run(graph: object, labels: jax.Array, split: data.Split) -> jax.Array:
        judged = with_packed(graph, node_mask=split.validation)
        key = jax.random.key(0)
        return training.train(key, method, graph, labels, split, pruned=judged).checkpoint.accuracy

    arguments, compiled = (packed(graphs), graphs.labels, split), runtime.jit(run, threads=False)
    times = [time.perf_counter()]
    for _ in range(2):
        accuracy = float(compiled(*arguments))
        times.append(time.perf_counter())
    first, second = np.diff(times)
    return second / work.epochs, first - second, accuracy


def _theirs(work: Workload) -> tuple[float, float]:
    from glnoise.benchmarks import peer_graphs  # Only this process imports PyTorch.

    return peer_graphs.time_gin(*_load(work), work.hidden, LAYERS, BATCH, LR, work.epochs)
