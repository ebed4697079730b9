"""M3S as the CPL study runs it: on logits, and with a threshold in place of quotas."""

from glnoise.limits import Count, Share
from glnoise.methods.base import Array, Method, Task
from glnoise.methods.blocks.clustering import classes_of_clusters, k_means
from glnoise.methods.blocks.rounds import Taught, best_round, from_snapshot, unlabelled
from glnoise.methods.blocks.terms import confidence, predicted_at
from glnoise.methods.supervised import Training
from glnoise.models import Model

_LLOYD_ITERATIONS = 21


def m3s_logits(
    model: Model,
    training: Training,
    *,
    rounds: Count = 20,
    pre_epochs: Count = 101,
    clusters: Count = 200,
    threshold: Share = 0.53,
) -> Method:
    """Each round labels every sure node whose cluster of logits lies nearest to that class too.

    Args:
      rounds: How many follow round 0, which has only the given labels.
      pre_epochs: Every round starts from the network after so many epochs on the given labels.
      clusters: Those of k-means.
      threshold: A node is sure where its largest probability is above this.
    """
    first, learn = from_snapshot(model, training, pre_epochs)

    def relabel(key: Array, taught: Taught, task: Task) -> Taught:
        labels, logits = taught.record[:2]
        pool, predicted = _pool(labels, task), logits.argmax(axis=1)
        groups = k_means(key, logits, pool, clusters, _LLOYD_ITERATIONS)
        nearest = classes_of_clusters(logits, groups, pool, labels, clusters, model.num_classes)
        added = pool & (confidence(logits) > threshold) & (predicted == nearest)
        labels = predicted_at(added, logits, labels)
        return taught._replace(record=taught.record._replace(labels=labels))

    return best_round(first, relabel, learn, rounds, training.select, _pool)


def _pool(labels: Array, task: Task) -> Array:
    return unlabelled(labels, task) & ~task.validation
