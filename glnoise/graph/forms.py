"""Chooses between the sparse and the dense form of a product. Runs on the host."""

import math
import operator
import timeit

import jax
import numpy as np

from glnoise import runtime
from glnoise.graph.sparse import Sparse

# 256 MB, or the adjacency of 8,192 nodes.
_MOST_DENSE_ENTRIES = 2**26
# As wide as a few dozen runs side by side.
_TRIAL_WIDTH = 1024


def in_best_form(matrix: Sparse) -> Sparse:
    """The matrix, with its dense form if the backend multiplies by that."""
    backend, size = runtime.backend(), math.prod(matrix.shape)
    fewest = backend.timed_from * size
    is_timed = backend.products == "timed" and matrix.tiles.stored.sum() >= fewest
    if not (backend.products == "dense" or is_timed) or size > _MOST_DENSE_ENTRIES:
        return matrix
    dense = matrix.replace(dense=matrix.to_scipy().toarray())
    return min(matrix, dense, key=_seconds) if is_timed else dense


def _seconds(matrix: Sparse) -> float:
    # Each side takes its turn as the wide one in training, so the longer bounds the width.
    width = min(_TRIAL_WIDTH, _MOST_DENSE_ENTRIES // max(matrix.shape))
    x = np.random.default_rng(0).random((matrix.shape[1], width), np.float32)
    with jax.ensure_compile_time_eval():
        multiply, operands = runtime.jit(operator.matmul), jax.device_put((matrix, x))
        # The first call compiles, and is never the quickest.
        return min(timeit.repeat(lambda: multiply(*operands).block_until_ready(), number=1))
