"""Curriculum learning for node classification (Wei, Gong, Zhan, Du, Luo and Hu, WSDM 2023)."""

import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.scipy.special import entr
from jraph import GraphsTuple

from glnoise.graph import full_hop
from glnoise.graph.features import unit_rows
from glnoise.limits import Count, Epoch, LossWeight, Mix, Weight
from glnoise.methods.base import Array, Method, Task
from glnoise.methods.blocks.clustering import group_means
from glnoise.methods.blocks.phases import Phase
from glnoise.methods.blocks.ranking import Pacing
from glnoise.methods.blocks.stages import Syllabus, curriculum
from glnoise.methods.blocks.terms import at_label, predicted_at
from glnoise.methods.supervised import Training, supervised
from glnoise.models import Linear, Model
from glnoise.models.adapter import any_model


class _Probe(Model):
    encoder: Model

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> Array:
        return Linear(self.num_classes, fan_in=True, name="head")(self.embed(graph, train))

    def embed(self, graph: GraphsTuple, train: bool = False) -> Array:
        return nn.log_softmax(self.encoder(graph, train))


@any_model
def clnode(
    model: Model,
    training: Training,
    *,
    pre_epochs: Count = 500,
    embedding: Count = 16,
    global_weight: LossWeight = 1.0,
    pacing: Pacing = "geom",
    start: Mix = 0.5,
    ramp: Epoch = Phase(50, of=100),
) -> Method:
    """Learns first from the nodes that are typical of their class and far from other classes.

      L = ⟨CE(p, y)⟩_S,  difficulty = H(labels around the node) + `global_weight`·untypicality

    S is the least difficult share of the labels, and H the entropy.

    Shapes: difficulty `[N]`; logits `[N, C]`.
    Paper: https://doi.org/10.1145/3539597.3570385

    Args:
      pre_epochs: The training of the network that judges difficulty.
      embedding: The width of its embeddings.
      global_weight: The weight of being untypical, beside the entropy of the neighbours' labels.
      pacing: How the share of the labels in use grows.
      start: That share at the first epoch.
      ramp: The epochs until all are in use.
    """
    probe = _Probe(model.num_classes, model.clone(num_classes=embedding))

    def judge(key: Array, task: Task) -> Syllabus:
        stage = supervised(probe, dataclasses.replace(training, epochs=pre_epochs, patience=0))
        best = task.fit(key, stage, task)
        labels = predicted_at(task.others, stage.logits(best, task), task.labels)
        h = probe.apply(best.state.params, task.graph, method="embed")
        return Syllabus(difficulty(h, labels, task, model.num_classes, global_weight))

    return curriculum(model, training, judge, pacing, start, ramp)


def difficulty(h: Array, labels: Array, task: Task, classes: int, global_weight: Weight) -> Array:
    """From log-softmax embeddings `h`, and a given or predicted label for every node."""
    around = full_hop(task.graph).mean(jax.nn.one_hot(labels, classes), self_loops=1.0)
    v = unit_rows(jnp.exp(h))
    likeness = v @ unit_rows(group_means(v, labels, classes)[0]).T
    typical = at_label(likeness, labels) / jnp.maximum(likeness.sum(axis=1), 1e-30)
    usual = group_means(typical[:, None], task.labels, classes)[0][labels, 0]
    ratio = jnp.maximum(typical, 1e-30) / jnp.maximum(usual, 1e-30)
    return entr(around).sum(axis=1) + global_weight * jnp.where(ratio > 0.95, 1, 1 / ratio)
