"""Contrastive learning of graphs under label noise (Li, Li, Li, Qian and Wang, 2024).

It lacks the paper's neighbour contrast and cross-space consistency, as NoisyGL's version does.
"""

import flax.linen as nn
import jax
from jraph import GraphsTuple

from glnoise.graph import node_mask, views
from glnoise.limits import Count, DropRate, LossWeight, Temperature
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks.networks import projection, with_side_outputs
from glnoise.methods.blocks.pairs import Sample, info_nce
from glnoise.methods.blocks.terms import given_label_loss
from glnoise.methods.supervised import Training, with_dropout
from glnoise.models import Linear, Model
from glnoise.models.adapter import any_model


class _Projected(Model):
    encoder: Model

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> tuple[Array, Array]:
        h = self.encoder(graph, train)
        return Linear(self.num_classes, fan_in=True, name="head")(h), projection(h, nn.relu)


@any_model
def crgnn(
    model: Model,
    training: Training,
    *,
    contrast: LossWeight = 5.0,
    temperature: Temperature = 0.5,
    negatives: Count = 128,
    embedding: Count = 64,
    perturbation: DropRate = 0.3,
) -> Method:
    """Contrasts two views, and learns only from the labelled nodes on which they agree.

      L = ⟨CE(p¹, y)⟩_S + `contrast`·InfoNCE(u¹, u²)

    uᵏ and pᵏ are view k's projection and prediction, and S is where the two predict one class.

    Shapes: u `[N, embedding]`; logits `[N, C]`.
    Paper: https://www.sciencedirect.com/science/article/pii/S0893608024000273

    Args:
      contrast: The weight of the contrastive loss.
      temperature: Divides its cosines.
      negatives: The nodes that it samples each epoch, in each view.
      embedding: The width of the model's output, which feeds the class and projection heads.
      perturbation: The share of the edges and of the feature columns that a view lacks.
    """
    network = _Projected(model.num_classes, model.clone(num_classes=embedding))

    def view(keys: Array, params: Params, graph: GraphsTuple) -> tuple[Array, Array]:
        graph = views.drop_edges(keys[0], graph, perturbation, both_ways=False)
        graph = views.mask_features(keys[1], graph, perturbation, columns=True)
        return with_dropout(network, keys[2], params, graph)

    def terms(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
        keys, nodes = jax.random.split(key, 7), node_mask(task.graph)
        (first, u), (second, v) = (view(own, params, task.graph) for own in (keys[:3], keys[3:6]))
        sample = Sample.of(keys[6], nodes, negatives)
        return {
            "supervised": given_label_loss(first, task, first.argmax(1) == second.argmax(1)),
            "contrast": contrast * info_nce(u, v, nodes, sample, temperature, within_view=True),
        }

    return with_side_outputs(network, training, terms)
