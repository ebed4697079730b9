"""GCOD (Wani et al., 2024)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from glnoise.graph.features import unit_rows
from glnoise.graph.segments import add_at
from glnoise.graph.tiles import take
from glnoise.limits import Positive
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks.terms import at_label
from glnoise.methods.supervised import Training, TrainState, descend
from glnoise.models.pooled import Pooled
from glnoise.runtime.batching import where


class Tally(NamedTuple):
    """Over an epoch: each class's sum of embeddings, the right predictions, and all predictions."""

    sums: Array
    hits: Array
    seen: Array


class State(NamedTuple):
    """`u` is each graph's discount. The tallies are of `epoch`, and of the one `before`."""

    network: TrainState
    u: Array
    before: Tally
    now: Tally
    epoch: Array


def gcod(model: Pooled, training: Training, *, u_lr: Positive = 1.0) -> Method:
    """Discounts the labels of graphs that lie far from their class, or that the model disputes.

      L = ⟨−s log clip(pᵧ + a·u, 10⁻⁴, 1)⟩ + (1 − a) KL(t ‖ q) / B

    s is the cosine of a graph's embedding and its class's centre, at least 0, and a the last
    epoch's training accuracy. Over a batch of B, t is proportional to 1/u, and q is the softmax of
    zᵧ. Each graph's u descends ‖onehot(argmax z) + (u − 1) onehot(y)‖² / B, towards 1 where the
    model disagrees.

    Shapes: u `[G]`; centres `[C, width]`; logits `[G, C]`.
    Paper: https://arxiv.org/abs/2412.08419

    Args:
      u_lr: The rate of u's gradient descent.
    """

    def forward(key: Array, params: Params, task: Task) -> tuple[Array, Array]:
        rngs = {"dropout": key}
        return model.apply(params, task.graph, True, rngs=rngs, method=Pooled.with_embeddings)

    def terms(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
        return losses(*forward(key, params, task), task, *task.memory)

    inner = descend(model, training, terms)

    def init(key: Array, task: Task) -> State:
        network_key, u_key, centre_key = jax.random.split(key, 3)
        network, zero = inner.init(network_key, task), jnp.zeros(())
        _, embeddings = jax.eval_shape(lambda: forward(key, network.params, task))
        start = Tally(
            jax.random.uniform(centre_key, (model.num_classes, embeddings.shape[1])), zero, zero
        )
        u = 1e-8 + 1e-9 * jax.random.normal(u_key, task.train.shape)
        return State(network, u, start, start, jnp.int32(-1))

    def step(key: Array, state: State, task: Task, epoch: Array) -> tuple[State, Terms]:
        blank, ids = jax.tree.map(jnp.zeros_like, state.now), task.graph.nodes[:, 0]
        before, now = where(epoch > state.epoch, (state.now, blank), (state.before, state.now))
        u = take(state.u, ids)
        network, named = inner.step(key, state.network, task._replace(memory=(u, before)), epoch)
        # The same pass as within the step, which XLA makes only once.
        logits, embeddings = forward(key, state.network.params, task)
        is_hit, count = logits.argmax(axis=1) == task.labels, task.train.sum()
        members = jax.nn.one_hot(task.labels, model.num_classes, axis=0)
        now = jax.tree.map(jnp.add, now, Tally(members @ embeddings, is_hit.sum(), count))
        moves = -u_lr * 2 * (is_hit + u - 1) / count.clip(1) * task.train
        return State(network, add_at(state.u, ids, moves), before, now, epoch), named

    return inner._replace(
        init=init,
        step=step,
        predict=lambda state, task: inner.predict(state.network, task),
        penalty=lambda state: inner.penalty(state.network),
        params=lambda best: best.state.network.params,
    )


def losses(logits: Array, embeddings: Array, task: Task, u: Array, before: Tally) -> Terms:
    """The network's two terms, for one batch."""
    labels, used, accuracy = task.labels.clip(0), task.train, before.hits / before.seen.clip(1)
    cosines = unit_rows(jax.lax.stop_gradient(embeddings)) @ unit_rows(before.sums).T
    p = (at_label(jax.nn.softmax(logits), labels) + accuracy * u).clip(1e-4, 1)
    fit = -at_label(cosines, labels).clip(0) * jnp.log(p)
    log_t, log_q = (
        jnp.where(used, jax.nn.log_softmax(x, where=used), 0)
        for x in (-jnp.log(u.clip(1e-12)), at_label(logits, labels))
    )
    divergence = masked_mean(jnp.exp(log_t) * (log_t - log_q), used)
    return {
        "discounted": task.mean(fit, logits.shape[1]),
        "divergence": (1 - accuracy) * divergence,
    }
