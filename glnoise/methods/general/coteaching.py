"""Co-teaching (Han et al., NeurIPS 2018)."""

from glnoise.limits import DropRate, Epoch
from glnoise.methods.base import Array, Method, Task, Terms
from glnoise.methods.blocks import ranking
from glnoise.methods.blocks.networks import peers
from glnoise.methods.blocks.phases import Phase, fitted
from glnoise.methods.blocks.terms import cross_entropy
from glnoise.methods.supervised import Training
from glnoise.models import Model
from glnoise.models.adapter import any_model


@any_model
def coteaching(
    model: Model,
    training: Training,
    *,
    forget_rate: DropRate = 0.2,
    ramp: Epoch = Phase(10, of=20),
    disagreement: bool = False,
) -> Method:
    """Each of two networks learns from the labels that the other finds easiest.

      L = ⟨CE(p¹, y)⟩_S² + ⟨CE(p², y)⟩_S¹

    Sᵏ holds the share 1 − `forget_rate`·min(epoch / `ramp`, 1) of the labels on which network k has
    the lowest loss.

    Shapes: each network gives `[N, C]` logits, and the first one's are the prediction.
    Paper: https://arxiv.org/abs/1804.06872

    Args:
      forget_rate: The share of the labels that is left out. It is never the true noise rate.
      ramp: That share rises from zero over so many epochs.
      disagreement: Choose only where the networks disagree, as Co-teaching+ does.
    """
    ramp = fitted(ramp, training)

    def terms(key: Array, first: Array, second: Array, task: Task, epoch: Array) -> Terms:
        pool = task.train
        if disagreement:
            pool &= first.argmax(axis=1) != second.argmax(axis=1)
        count = ranking.count_of(pool, 1 - forget_rate * ranking.progress(epoch, ramp))
        losses = [cross_entropy(logits, task.labels) for logits in (first, second)]
        easy = [ranking.smallest(own, pool, count, task.max_train) for own in losses]
        return {
            "first": task.mean(losses[0], model.num_classes, easy[1]),
            "second": task.mean(losses[1], model.num_classes, easy[0]),
        }

    return peers(model, training, terms)._replace(reach=model.reach, warmup=ramp)
