"""The least time that a GCN epoch could take on one core, from bytes moved and operations."""

import timeit
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from glnoise import runtime
from glnoise.benchmarks.isolation import isolated
from glnoise.benchmarks.workload import Workload, time_glnoise
from glnoise.graph import Pruner


def compare(work: Workload) -> str:
    """States the floor, and how far above it an epoch is once compilation is subtracted."""
    moved, operations = isolated(1, _on_host, _count, work)
    bandwidth, flops = isolated(1, _on_host, _peaks)
    floor = max(moved / bandwidth, operations / flops)
    one, more = (
        isolated(1, _on_host, time_glnoise, work._replace(runs=n)) for n in (1, 1 + work.runs)
    )
    epoch = (more.seconds - one.seconds) / (work.runs * work.epochs)
    return (
        f"A GCN epoch on {work.dataset} moves {moved / 1e6:.0f} MB and does {operations / 1e6:.0f}"
        f" million operations. One core reads its cache at {bandwidth / 1e9:.0f} GB/s and does"
        f" {flops / 1e9:.0f} GFLOP/s, so the floor is {floor * 1e3:.2f} ms. An epoch takes"
        f" {epoch * 1e3:.2f} ms: {epoch / floor:.1f} times that."
    )


def _on_host(function: Callable[..., Any], *arguments: object) -> Any:
    with runtime.on_host():
        return function(*arguments)


def _count(work: Workload) -> tuple[int, int]:
    """Bytes and operations of an epoch on the receptive field, with no slot wasted."""
    dataset, hidden = work.load(), work.hidden
    assert dataset.public_split is not None
    train, validation, _ = dataset.public_split
    field = Pruner(dataset.prepare()).field(validation, train, reach=2)
    classes, features = dataset.num_classes, dataset.features.shape[1]
    _, middle, inputs = field.sizes[:, 0]
    (last, last_back), *wide = ((block.nnz, back.nnz) for block, back in field.blocks)
    # Validation and training share the first layer, and each runs the second.
    gathered = np.sum(wide) * hidden + (2 * last + last_back) * classes
    dense_inputs = 0 if len(wide) == 2 else 2 * inputs * features
    dense = dense_inputs * hidden + 4 * middle * hidden * classes
    parameters = (features + classes) * hidden
    # Activations and their gradients are each written once and read once. Adam reads four
    # numbers for each parameter and writes three.
    floats = gathered + dense_inputs + 4 * (middle + inputs) * hidden + 7 * parameters
    return 4 * floats, 2 * (gathered + dense) + 12 * parameters


def _peaks() -> tuple[float, float]:
    """Bytes a second from a buffer the size of a weight matrix, and operations a second."""
    rereads = np.broadcast_to(np.ones(2**17, np.float32), (2000, 2**17))
    square, multiply = jax.numpy.ones((1024, 1024)), jax.jit(lambda x: x @ x)
    reading = min(timeit.repeat(lambda: rereads.max(axis=1), number=1))
    multiplying = min(timeit.repeat(lambda: multiply(square).block_until_ready(), number=1))
    return rereads.nbytes / reading, 2 * 1024**3 / multiplying
