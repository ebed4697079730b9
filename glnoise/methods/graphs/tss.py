"""Topological sample selection (Wu, Yao, Han, Yao and Liu, ICML 2024)."""

import jax
import jax.numpy as jnp

from glnoise.graph import full_hop, node_mask
from glnoise.graph.filters import pagerank
from glnoise.limits import Count, Epoch, Mix, Rate
from glnoise.methods.base import Array, Method, Task
from glnoise.methods.blocks.phases import Phase
from glnoise.methods.blocks.ranking import Pacing
from glnoise.methods.blocks.stages import Syllabus, curriculum, pretrained_logits
from glnoise.methods.supervised import Training
from glnoise.models import Model
from glnoise.models.adapter import any_model


@any_model
def tss(
    model: Model,
    training: Training,
    *,
    damping: Rate = 0.85,
    iterations: Count = 64,
    pre_epochs: Count = 400,
    pacing: Pacing = "linear",
    start: Mix = 0.25,
    ramp: Epoch = Phase(400, of=500),
) -> Method:
    """Learns first from the nodes that lie on few paths between classes.

      L = ⟨CE(p, y)⟩_S,  betweenness(i) = Σ π(u, i)π(i, v) / π(u, v)

    The sum is over training nodes u and v of different labels, and π is personalised PageRank. S is
    the share of lowest betweenness.

    Shapes: π `[N, n]`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/2403.01942

    Args:
      damping: The chance that PageRank's walk goes on.
      iterations: Of the PageRank solver. Its error falls by 0.56 in each, at a damping of 0.85.
      pre_epochs: The training of a first network. Labels that it does not fit are never used.
      pacing: How the share of the labels in use grows.
      start: That share at the first epoch.
      ramp: The epochs until all are in use.
    """

    def judge(key: Array, task: Task) -> Syllabus:
        logits = pretrained_logits(key, model, training, task, pre_epochs)
        scores = betweenness(task, model.num_classes, damping, iterations)
        # A node on no path at all comes last. A diverged first network fails the run.
        scores = jnp.where(scores == 0, model.num_classes + 1, scores)
        scores = jnp.where(jnp.isfinite(logits).all(), scores, jnp.nan)
        return Syllabus(scores, logits.argmax(axis=1) == task.labels)

    return curriculum(model, training, judge, pacing, start, ramp)


def betweenness(task: Task, num_classes: int, damping: Rate, iterations: int) -> Array:
    """Class-conditional betweenness centrality, each class scaled by its range, summed."""
    listed, nodes = task.listed(), node_mask(task.graph)[:, None]
    reach = pagerank(full_hop(task.graph), listed.one_hot(len(nodes)), 1 - damping, iterations)
    labels = task.labels[listed.ids]
    differ = (labels[:, None] != labels) & listed.used[:, None] & listed.used
    through = reach * (reach @ jnp.where(differ, 1 / (reach[listed.ids] + 1e-16), 0))
    by_class = through @ jax.nn.one_hot(labels, num_classes)
    spread = by_class.max(axis=0) - jnp.where(nodes, by_class, jnp.inf).min(axis=0)
    return jnp.where(spread > 0, by_class / spread, 0).sum(axis=1)
