"""Co-training with a random-walk model (Li, Han and Wu, AAAI 2018)."""

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse.csgraph
from jraph import GraphsTuple

from glnoise.graph import Hop, full_hop
from glnoise.graph.layout import on_host
from glnoise.limits import Count, Positive
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks.clustering import group_means
from glnoise.methods.blocks.quotas import best_of_each, quotas
from glnoise.methods.blocks.rounds import with_labels
from glnoise.methods.blocks.terms import soft_cross_entropy
from glnoise.methods.supervised import Training, descend, with_dropout
from glnoise.models import Model
from glnoise.models.adapter import any_model

_Task = Task[Array, Array, None]


@any_model
def cotraining(
    model: Model, training: Training, *, absorption: Positive = 1e-6, iterations: Count = 300
) -> Method:
    """Each class adds the nodes that partially absorbing walks tie to it most. Then it trains.

      S = (D − A + αI)⁻¹Y,  L = ⟨CE(p, y)⟩ over the given labels and each class's best of S

    Shapes: S and the logits `[N, C]`.
    Paper: https://arxiv.org/abs/1801.07606

    Args:
      absorption: α in the scores (D − A + αI)⁻¹Y.
      iterations: The most steps of the solver.
    """

    def setup(key: Array, task: _Task) -> Array:
        given = jax.nn.one_hot(task.labels, model.num_classes)
        scores = absorbed(full_hop(task.graph), task.prepared, given, absorption, iterations)
        eligible = task.others[:, None] & (scores > 0)
        return given + best_of_each(scores, eligible, quotas(task, model.num_classes))

    def terms(key: Array, params: Params, task: _Task, epoch: Array) -> Terms:
        losses = soft_cross_entropy(with_dropout(model, key, params, task.graph), task.derived)
        labels = jnp.where(task.derived.any(axis=1), task.derived.argmax(axis=1), -1)
        return {"supervised": with_labels(task, labels).mean(losses, model.num_classes)}

    return descend(model, training, terms)._replace(prepare=components, setup=setup)


def components(graph: GraphsTuple) -> np.ndarray:
    """The number of each node's connected component."""
    _, adjacency, is_real = on_host(graph)
    count, found = scipy.sparse.csgraph.connected_components(adjacency != 0, directed=False)
    numbers = np.full(len(is_real), count, np.int32)
    numbers[is_real] = found
    return numbers


def absorbed(hop: Hop, component: Array, y: Array, alpha: Positive, iterations: int) -> Array:
    """(D − A + αI)⁻¹y, for an undirected graph.

    That system is nearly singular, and float32 loses α beside a degree. Each component's mean is
    solved exactly, and conjugate gradients get only the well-conditioned rest.
    """
    diagonal = jnp.asarray(hop.degrees)[:, None] + alpha

    def mean(x: Array) -> Array:
        return group_means(x, component, len(x))[0][component]

    def precondition(x: Array) -> Array:
        x = (x - mean(x)) / diagonal
        return x - mean(x)

    rest, _ = jax.scipy.sparse.linalg.cg(
        lambda x: diagonal * x - hop.sum(x), y - mean(y), maxiter=iterations, M=precondition
    )
    return mean(y) / alpha + rest
