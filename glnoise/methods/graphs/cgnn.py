"""Consistent GNN (Yuan, Luo, Qin, Zhao, Ju and Zhang, ICASSP 2023)."""

import flax.linen as nn
import jax
from jraph import GraphsTuple

from glnoise.graph import full_hop, node_mask, views
from glnoise.graph.features import unit_rows
from glnoise.limits import (
    Confidence,
    Count,
    Epoch,
    LossWeight,
    Share,
    Temperature,
)
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks.memory import remembering
from glnoise.methods.blocks.networks import with_side_outputs
from glnoise.methods.blocks.pairs import Sample, info_nce
from glnoise.methods.blocks.phases import Phase, fitted
from glnoise.methods.blocks.terms import at_label, given_label_loss, predicted_at
from glnoise.methods.supervised import Training, TrainState, with_dropout
from glnoise.models import Linear, Model
from glnoise.models.adapter import any_model
from glnoise.runtime.batching import when


class _Embedded(Model):
    encoder: Model

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> tuple[Array, Array]:
        h = self.encoder(graph, train)
        return Linear(self.num_classes, fan_in=True, name="head")(h), h


_Task = Task[None, None, Array]


@any_model
def cgnn(
    model: Model,
    training: Training,
    *,
    contrast: LossWeight = 1.0,
    temperature: Temperature = 0.5,
    negatives: Count = 256,
    threshold: Confidence = 0.8,
    warmup: Epoch = Phase(180, of=200),
    embedding: Count = 64,
) -> Method:
    """Contrasts two views, and late in training lets similar neighbours overrule a label.

      L = ⟨CE(p, ŷ)⟩ + `contrast`·InfoNCE(u, v)

    u is the embedding with half of the edges dropped, and v that with half of the features masked.
    ŷ are the labels as corrected so far.

    Shapes: u and v `[N, embedding]`; ŷ `int32[N]` is the `memory`; logits `[N, C]`.
    Paper: https://ieeexplore.ieee.org/document/10096088

    Args:
      contrast: The weight of the contrastive loss.
      temperature: Divides its cosines.
      negatives: The nodes that it samples each epoch.
      threshold: Both the cosine that makes a neighbour similar, and the share that must be so.
      warmup: The epochs before labels are corrected.
      embedding: The width of the model's output, which is contrasted and feeds the class head.
    """
    warmup = fitted(warmup, training)
    network = _Embedded(model.num_classes, model.clone(num_classes=embedding))

    def terms(key: Array, params: Params, task: _Task, epoch: Array) -> Terms:
        keys, graph, nodes = jax.random.split(key, 5), task.graph, node_mask(task.graph)
        fewer_edges = views.drop_edges(keys[0], graph, 0.5, both_ways=True)
        fewer_features = views.mask_features(keys[1], graph, 0.5, columns=False)
        logits, u = with_dropout(network, keys[2], params, fewer_edges)
        _, v = with_dropout(network, keys[3], params, fewer_features)
        sample = Sample.of(keys[4], nodes, negatives)
        return {
            "supervised": given_label_loss(logits, task._replace(labels=task.memory)),
            "contrast": contrast * info_nce(u, v, nodes, sample, temperature, within_view=False),
        }

    def correct(state: TrainState, task: _Task, epoch: Array) -> Array:
        def corrected() -> Array:
            logits, h = network.apply(state.params, task.graph)
            return overruled(logits, h, task._replace(labels=task.memory), threshold)

        return when(epoch >= warmup, corrected, task.memory)

    method = with_side_outputs(network, training, terms)._replace(warmup=warmup)
    return remembering(method, lambda state, task: task.labels, before_step=correct)


def overruled(logits: Array, h: Array, task: _Task, threshold: Share) -> Array:
    """The training labels, each replaced by its neighbours' majority if they resemble the node."""
    hop, directions = full_hop(task.graph), unit_rows(h)
    classes = predicted_at(~task.train, logits, task.labels)
    one_hot = jax.nn.one_hot(classes, logits.shape[1])
    edges = hop.adjacency
    similar = edges.with_values(edges.values * (edges.dots(directions, directions) > threshold))
    votes, similar_votes = hop.sum(one_hot), hop.replace(adjacency=similar).sum(one_hot)
    majority = votes.argmax(axis=1)
    support = at_label(similar_votes, majority)
    is_overruled = task.train & (support > threshold * votes.max(axis=1))
    return predicted_at(is_overruled, votes, task.labels)
