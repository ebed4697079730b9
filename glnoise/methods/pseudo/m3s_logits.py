"""M3S as the CPL study runs it: on logits, and with a threshold in place of quotas."""

from typing import NamedTuple

from glnoise.limits import Confidence, Count
from glnoise.methods.base import Array, Method, Round, Task
from glnoise.methods.blocks.clustering import classes_of_clusters, k_means
from glnoise.methods.blocks.rounds import Rounds, best_round, from_snapshot, unlabelled
from glnoise.methods.blocks.terms import confidence, predicted_at
from glnoise.methods.supervised import Training
from glnoise.models import Model
from glnoise.models.adapter import any_model

_LLOYD_ITERATIONS = 21


class _Teacher(NamedTuple):
    round: Round


@any_model
def m3s_logits(
    model: Model,
    training: Training,
    *,
    rounds: Count = 20,
    pre_epochs: Count = 101,
    clusters: Count = 200,
    threshold: Confidence = 0.53,
) -> Method:
    """Each round labels every sure node whose cluster of logits lies nearest to that class too.

      add i if max pᵢ > `threshold`, and argmax pᵢ = argmin_c ‖i's centre − mean of class c‖

    Shapes: centres `[clusters, C]`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/1902.11038

    Args:
      rounds: How many follow round 0, which has only the given labels.
      pre_epochs: Every round starts from the network after so many epochs on the given labels.
      clusters: Those of k-means.
      threshold: A node is sure where its largest probability is above this.
    """

    def begin(key: Array, task: Task) -> Rounds[_Teacher]:
        snapshot, retrain = from_snapshot(key, model, training, task, pre_epochs)

        def relabel(key: Array, teacher: _Teacher) -> _Teacher:
            labels, logits = teacher.round.labels, teacher.round.logits
            pool, classes = _pool(labels, task), model.num_classes
            groups = k_means(key, logits, pool, clusters, _LLOYD_ITERATIONS)
            nearest = classes_of_clusters(logits, groups, pool, labels, clusters, classes)
            added = pool & (confidence(logits) > threshold) & (logits.argmax(axis=1) == nearest)
            return _Teacher(teacher.round._replace(labels=predicted_at(added, logits, labels)))

        return Rounds(_Teacher(snapshot), relabel, lambda key, x: _Teacher(retrain(key, x.round)))

    return best_round(begin, rounds, training.select, _pool)


def _pool(labels: Array, task: Task) -> Array:
    return unlabelled(labels, task) & ~task.validation
