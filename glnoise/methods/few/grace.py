"""GRACE (Zhu et al., 2020): a contrastive encoder, and a linear probe on it."""

import functools
from collections.abc import Callable

import flax.linen as nn
import jax
from jraph import GraphsTuple

from glnoise.graph import full_hop, node_mask, views
from glnoise.limits import Count, DropRate, Positive, Rate, Temperature, Weight
from glnoise.methods.base import Array, Method, Params, Schedule, Task, Terms
from glnoise.methods.blocks.networks import projection, with_side_outputs
from glnoise.methods.blocks.pairs import Sample, info_nce
from glnoise.methods.blocks.probe import probe
from glnoise.methods.supervised import Training
from glnoise.models import Linear
from glnoise.models.base import Network


class _Network(Network):
    width: int
    prelu: bool

    @nn.compact
    def __call__(self, graph: GraphsTuple) -> tuple[Array, Array]:
        """The embeddings, and their projections."""
        activation: Callable = nn.PReLU(negative_slope_init=0.25) if self.prelu else nn.relu
        h, propagate = graph.nodes, functools.partial(full_hop(graph).symmetric, self_loops=1)
        for index, width in enumerate((2 * self.width, self.width)):
            h = activation(Linear(width, name=f"layer{index}")(h, propagate))
        return h, projection(h, nn.elu)


def grace(
    num_classes: int,
    schedule: Schedule,
    *,
    embedding: Count = 128,
    prelu: bool = False,
    temperature: Temperature = 0.4,
    negatives: Count = 10_000,
    pre_epochs: Count = 200,
    pre_lr: Positive = 5e-4,
    pre_decay: Weight = 1e-5,
    first_features: Rate = 0.3,
    first_edges: DropRate = 0.2,
    second_features: Rate = 0.4,
    second_edges: DropRate = 0.4,
) -> Method:
    """Pulls each node's two views together and pushes it from the others, without any label.

      L = InfoNCE(g(h¹), g(h²)), with negatives from both views

    hᵏ is view k's embedding, and g a projection head. A `probe` then classifies h.

    Shapes: h `[N, embedding]`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/2006.04131

    Args:
      embedding: The encoder's output width. Its first layer is twice as wide.
      prelu: Use PReLU in place of ReLU.
      temperature: Divides the cosines.
      negatives: The loss is exact on a graph of up to so many nodes, and samples so many beyond.
      pre_epochs: The encoder's training, with `pre_lr` and the weight decay `pre_decay`.
      first_features: The share of the feature columns that the first view lacks, and so on.
    """
    network = _Network(embedding, prelu)

    def terms(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
        keys, nodes = jax.random.split(key, 3), node_mask(task.graph)
        first = views.perturb(keys[0], task.graph, first_features, first_edges)
        second = views.perturb(keys[1], task.graph, second_features, second_edges)
        u, v = (network.apply(params, view)[1] for view in (first, second))
        sample = Sample.of(keys[2], nodes, negatives)
        return {"contrast": info_nce(u, v, nodes, sample, temperature, within_view=True)}

    training = Training(pre_epochs, lr=pre_lr, weight_decay=pre_decay)
    return probe(with_side_outputs(network, training, terms), num_classes, schedule)
