"""A noise adaptation layer (Goldberger and Ben-Reuven, ICLR 2017)."""

import jax
import jax.numpy as jnp

from glnoise.limits import DropRate, Epoch
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks import transitions
from glnoise.methods.blocks.stages import pretrained_logits
from glnoise.methods.supervised import Training, minimise, with_dropout
from glnoise.models import Model
from glnoise.models.adapter import any_model


@any_model
def smodel(
    model: Model, training: Training, *, initial_rate: DropRate = 0.1, pre_epochs: Epoch = 0
) -> Method:
    """Learns a transition matrix T with the network, on −log (pT)ᵧ, and predicts without T.

      L = ⟨−log Σ_c p_c T[c, y]⟩,  T = softmax(B) by row

    Shapes: the parameters `noise` are B `[C, C]`; logits `[N, C]`.
    Paper: https://openreview.net/pdf?id=H12GRgcxg

    Args:
      initial_rate: T starts as uniform noise of this rate.
      pre_epochs: If not zero, T starts as the confusion of a network trained for so long.
    """

    def init(key: Array, task: Task) -> Params:
        start = transitions.uniform_matrix(model.num_classes, initial_rate)
        if pre_epochs:
            logits = pretrained_logits(key, model, training, task, pre_epochs)
            start = transitions.from_confusion(logits, task.labels)
        return {"network": model.init(key, task.graph), "noise": jnp.log(start + 1e-8)}

    def terms(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
        p = jax.nn.softmax(with_dropout(model, key, params["network"], task.graph))
        losses = transitions.forward_loss(p, task.labels, jax.nn.softmax(params["noise"]))
        return {"adapted": task.mean(losses, model.num_classes)}

    return minimise(
        training, init, terms, lambda params, task: model.apply(params["network"], task.graph)
    )._replace(reach=model.reach)
