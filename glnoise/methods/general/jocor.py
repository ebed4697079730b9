"""Joint training with co-regularisation (Wei, Feng, Chen and An, CVPR 2020)."""

import jax.numpy as jnp

from glnoise.limits import Count, DropRate, Mix, Positive
from glnoise.methods.base import Array, Method, Task, Terms
from glnoise.methods.blocks import ranking
from glnoise.methods.blocks.networks import peers
from glnoise.methods.blocks.phases import Phase, fitted
from glnoise.methods.blocks.terms import cross_entropy, symmetric_kl
from glnoise.methods.supervised import Training
from glnoise.models import Model
from glnoise.models.adapter import any_model


@any_model
def jocor(
    model: Model,
    training: Training,
    *,
    agreement: Mix = 0.1,
    forget_rate: DropRate = 0.2,
    ramp: Count = Phase(10, of=20),
    exponent: Positive = 1.0,
) -> Method:
    """Two networks learn to agree, and from the labels on which their joint loss is smallest.

      ℓ = (1 − λ)(CE(p¹, y) + CE(p², y)) + λ(KL(p¹‖p²) + KL(p²‖p¹)),  L = ⟨ℓ⟩_S

    λ is `agreement`, and S holds the labels of lowest ℓ.

    Shapes: each network gives `[N, C]` logits, and the first one's are the prediction.
    Paper: https://arxiv.org/abs/2003.02752

    Args:
      agreement: The weight of their symmetric KL divergence. Their cross entropies get the rest.
      forget_rate: The share of the labels that is left out. It is never the true noise rate.
      ramp: Over so many epochs, that share first rises from zero to `forget_rate ** exponent`.
    """
    ramp = fitted(ramp, training)

    def terms(key: Array, first: Array, second: Array, task: Task, epoch: Array) -> Terms:
        fit = cross_entropy(first, task.labels) + cross_entropy(second, task.labels)
        fit, gap = (1 - agreement) * fit, agreement * symmetric_kl(first, second)
        rising = forget_rate**exponent * ranking.progress(epoch, ramp - 1)
        count = ranking.count_of(task.train, 1 - jnp.where(epoch < ramp, rising, forget_rate))
        easy = ranking.smallest(fit + gap, task.train, count, task.max_train)
        return {
            "supervised": task.mean(fit, model.num_classes, easy),
            "agreement": task.mean(gap, model.num_classes, easy),
        }

    return peers(model, training, terms)._replace(reach=model.reach, warmup=ramp)
