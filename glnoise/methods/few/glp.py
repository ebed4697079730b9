"""Generalised label propagation (Li, Wu, Liu, Zhang and Guan, CVPR 2019)."""

from jraph import GraphsTuple

from glnoise import runtime
from glnoise.graph import full_hop
from glnoise.graph.features import dense
from glnoise.graph.filters import Filter, Strength, low_pass
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks.networks import rows
from glnoise.methods.blocks.terms import cross_entropy
from glnoise.methods.supervised import Training, minimise, with_dropout
from glnoise.models import MLP

_Task = Task[Array, None, None]


def glp(
    model: MLP, training: Training, *, filter: Filter = "rnm", strength: Strength = 10
) -> Method:
    """An MLP on features that `graph.filters.low_pass` has smoothed, once for a graph.

      z = MLP(GX),  L = ⟨CE(p, y)⟩

    G is Âᵏ or (I + k(I − Â))⁻¹, by `filter`, for k = `strength`.

    Shapes: GX `[N, F]` is `prepared`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/1901.09993
    """

    def smoothed(graph: GraphsTuple) -> Array:
        return low_pass(full_hop(graph), dense(graph.nodes), filter, strength)

    def terms(key: Array, params: Params, task: _Task, epoch: Array) -> Terms:
        ids, used = task.listed()
        logits = with_dropout(model, key, params, rows(task.prepared[ids]))
        weights = used * task.weights(model.num_classes)[ids]
        return {"supervised": masked_mean(cross_entropy(logits, task.labels[ids]), weights)}

    return minimise(
        training,
        lambda key, task: model.init(key, rows(task.prepared)),
        terms,
        lambda params, task: model.apply(params, rows(task.prepared)),
    )._replace(prepare=runtime.jit(smoothed))
