"""GraFN (Lee, Oh, In, Lee, Hyun and Park, SIGIR 2022)."""

import jax
import jax.numpy as jnp

from glnoise.graph import Listed, node_mask, views
from glnoise.graph.features import unit_rows
from glnoise.graph.segments import gather
from glnoise.limits import Confidence, LossWeight, Positive, Rate
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks.rounds import with_labels
from glnoise.methods.blocks.terms import given_label_loss
from glnoise.methods.supervised import Training, descend
from glnoise.models import NormalisedGCN

ABLATIONS = {
    "without label consistency": {"label_consistency": 0},
    "without node consistency": {"node_consistency": 0},
    "without either": {"label_consistency": 0, "node_consistency": 0},
}


def grafn(
    model: NormalisedGCN,
    training: Training,
    *,
    label_consistency: LossWeight = 1.0,
    node_consistency: LossWeight = 0.5,
    confidence: Confidence = 0.9,
    temperature: Positive = 0.1,
    weak: Rate = 0.2,
    strong: Rate = 0.5,
) -> Method:
    """Two views must agree on each node, and on which labelled nodes it resembles.

    If `task.memory` holds labels, the supervised term learns those, and the rest stays as it is.

      L = ⟨CE(p, y)⟩ + `label_consistency`·⟨CE(q′, q)⟩_S + `node_consistency`·mean(2 − 2cos(h, h′))

    h and h′ are the weak and the strong view's embeddings. q is a node's softmax over its cosines
    with labelled nodes, summed by class, and S is where q is confident or given.

    Shapes: h `[N, hidden]`; cosines `[N, n]`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/2204.01303

    Args:
      label_consistency: The weight of the strong view's class distribution matching the weak's.
      node_consistency: The weight of the cosine between a node's two embeddings.
      confidence: An unlabelled node counts where the weak view's distribution peaks above this.
      temperature: Divides the cosines with the labelled nodes.
      weak: The share of the feature columns and of the edges that the weak view lacks.
      strong: The same for the strong view.
    """

    def encode(key: Array, params: Params, task: Task, rate: Rate) -> tuple[Array, Array]:
        view = views.perturb(key, task.graph, rate, rate)
        logits, z = model.apply(params, view, method="with_embeddings")
        return logits, unit_rows(z)

    def terms(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
        (strong_key, weak_key, support_key), nodes = jax.random.split(key, 3), node_mask(task.graph)
        strong_logits, z = encode(strong_key, params, task, strong)
        weak_logits, weak_z = encode(weak_key, params, task, weak)
        ids, members = support(support_key, task.listed(), task.labels, model.num_classes)

        def distribution(z: Array) -> Array:
            scores = z @ gather(z, ids).T / temperature
            return jax.nn.softmax(scores, where=members.any(axis=1)) @ members.astype(z.dtype)

        guess = jax.lax.stop_gradient(distribution(weak_z))
        given = jax.nn.one_hot(task.labels, model.num_classes)
        targets = jnp.where(task.train[:, None], given, jnp.where(guess < 1e-4, 0, guess))
        mismatch = -(targets * jnp.log(jnp.maximum(distribution(z), 1e-30))).sum(axis=1)
        is_sure = task.train | (nodes & (guess.max(axis=1) > confidence))
        taught = task if task.memory is None else with_labels(task, task.memory)
        fits = [given_label_loss(logits, taught) for logits in (strong_logits, weak_logits)]
        return {
            "supervised": (fits[0] + fits[1]) / 2,
            "label_consistency": label_consistency * masked_mean(mismatch, is_sure),
            "node_consistency": node_consistency * masked_mean(2 - 2 * (z * weak_z).sum(1), nodes),
        }

    return descend(model, training, terms)


def support(key: Array, listed: Listed, labels: Array, num_classes: int) -> tuple[Array, Array]:
    """The listed nodes, and `bool[n, C]`: as many from each class as the smallest present has."""
    members = (labels[listed.ids, None] == jnp.arange(num_classes)) & listed.used[:, None]
    sizes = members.sum(axis=0)
    order = jnp.argsort(jax.random.uniform(key, listed.ids.shape))
    members, each = members[order], sizes.min(where=sizes > 0, initial=len(members))
    return listed.ids[order], members & (jnp.cumsum(members, axis=0) <= each)
