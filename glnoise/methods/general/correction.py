"""Forward and backward loss correction (Patrini, Rozza, Menon, Nock and Qu, CVPR 2017).

A first network estimates the transition matrix T, and a fresh one learns from the corrected loss.
Both take `pre_epochs`, the first network's training, and `anchor_quantile`: row c of T is its
prediction for the node at this quantile among those that it predicts as c. Validation selects its
epoch, since a network that has memorised its labels gives the identity, and so no correction.
"""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp

from glnoise.graph import node_mask
from glnoise.limits import Confidence, Count, Share
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks import transitions
from glnoise.methods.blocks.terms import soft_cross_entropy
from glnoise.methods.supervised import Training, descend, supervised, with_dropout
from glnoise.models import Model
from glnoise.models.adapter import any_model

_Task = Task[None, Array, None]


@any_model
def forward(
    model: Model, training: Training, *, pre_epochs: Count = 200, anchor_quantile: Confidence = 0.97
) -> Method:
    """Passes each prediction through the estimated noise, before comparing it with the label.

      L = ⟨−log Σ_c p_c T[c, y]⟩

    Shapes: T `[C, C]` is `derived`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/1609.03683
    """

    def loss(logits: Array, labels: Array, matrix: Array) -> Array:
        # In logarithms, a label that the network has written off still has a gradient.
        log_chances = jnp.log(jnp.maximum(matrix.T[labels], 1e-30))
        return -jax.nn.logsumexp(jax.nn.log_softmax(logits) + log_chances, axis=1)

    return _corrected(model, training, pre_epochs, anchor_quantile, lambda matrix: matrix, loss)


@any_model
def backward(
    model: Model, training: Training, *, pre_epochs: Count = 200, anchor_quantile: Confidence = 0.97
) -> Method:
    """Trains on a loss whose expectation is the clean one. It may be negative.

      L = ⟨−Σ_c T⁺[y, c] log p_c⟩

    Shapes: the pseudo-inverse T⁺ `[C, C]` is `derived`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/1609.03683
    """

    def invert(matrix: Array) -> Array:
        return jnp.linalg.pinv(matrix, rtol=1e-6)

    def loss(logits: Array, labels: Array, inverse: Array) -> Array:
        return soft_cross_entropy(logits, inverse[labels])

    return _corrected(model, training, pre_epochs, anchor_quantile, invert, loss)


def _corrected(
    model: Model,
    training: Training,
    pre_epochs: int,
    quantile: Share,
    convert: Callable[[Array], Array],
    loss: Callable[[Array, Array, Array], Array],
) -> Method:
    def setup(key: Array, task: _Task) -> Array:
        first = supervised(model, dataclasses.replace(training, epochs=pre_epochs))
        logits = first.logits(task.fit(key, first, task), task)
        return convert(transitions.from_anchors(logits, node_mask(task.graph), quantile))

    def terms(key: Array, params: Params, task: _Task, epoch: Array) -> Terms:
        logits = with_dropout(model, key, params, task.graph)
        return {"corrected": task.mean(loss(logits, task.labels, task.derived), model.num_classes)}

    return descend(model, training, terms)._replace(setup=setup)
