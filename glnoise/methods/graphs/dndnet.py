"""DnD-Net, "divide and denoise" (Ding et al., KDD 2024)."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jraph import GraphsTuple

from glnoise import runtime
from glnoise.graph import Hop, full_hop
from glnoise.graph.features import dense, unit_rows
from glnoise.graph.filters import power_iteration
from glnoise.limits import Confidence, Count, LossWeight, Share, Temperature, Weight
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks.networks import rows
from glnoise.methods.blocks.terms import cross_entropy, given_label_loss, soft_cross_entropy
from glnoise.methods.supervised import Training, minimise, with_dropout
from glnoise.models import MLP

_BLOCK = 128


class _Smoothed(NamedTuple):
    """The propagated features, and the edges with weights in proportion to their cosines."""

    features: Array
    similar: Hop


class _Clipped(Training):
    def optimiser(self) -> optax.GradientTransformation:
        return optax.chain(optax.clip_by_global_norm(1.0), super().optimiser())


_Task = Task[_Smoothed, None, None]


def dndnet(
    model: MLP,
    training: Training,
    *,
    steps: Count = 13,
    restart: Share = 0.1,
    radius: Weight = 0.1,
    perturbed_share: Share = 0.369,
    consistency: LossWeight = 1.64,
    confidence: Confidence = 0.9,
    alignment: LossWeight = 1.12,
    temperature: Temperature = 0.734,
    plain_vote: Share = 0.676,
    perturb_all: bool = True,
) -> Method:
    """An MLP on propagated features, plain and perturbed, that also learns from its neighbours.

      L = ⟨(1 − s)CE(p, y) + s·CE(p′, y)⟩ + `alignment`·⟨CE(p, m)⟩_U + `consistency`·⟨w·CE(p′, ŷ)⟩_U

    p′ is the perturbed pass, s is `perturbed_share`, and U are the unlabelled nodes. m is the
    sharpened mean of p over similar neighbours, and w how certain the predicted class ŷ is.

    Shapes: the propagated features and the perturbations `[N, F]`; logits `[N, C]`.
    Paper: https://doi.org/10.1145/3637528.3671798

    Args:
      steps: Of the propagation, which is done once for a graph.
      restart: The share of its own features that a node gets back in each.
      radius: The length of each node's learned perturbation.
      perturbed_share: The perturbed pass's share of the labels' loss.
      consistency: The weight of the perturbed pass's loss on the plain pass's classes.
      confidence: The probability at which such a class counts. The authors' code compares a
        logarithm with 0 by mistake, which is a `confidence` of 1 and counts hardly any.
      alignment: The weight of the loss on the mean prediction of a node's similar neighbours.
      temperature: Sharpens that mean.
      plain_vote: The plain pass's share of the predicted log-probabilities.
      perturb_all: If false, only training nodes are perturbed, which saves N × F parameters. The
        `consistency` term is then left out, and the plain pass alone predicts.
    """

    def init(key: Array, task: _Task) -> Params:
        (network_key, own_key), x = jax.random.split(key), task.prepared.features
        network: Params = model.init(network_key, rows(x))
        for layer in network["params"].values():
            if "kernel" in layer and "bias" in layer:
                # The authors bound a bias by the layer's outputs, not its inputs.
                inputs, outputs = layer["kernel"].shape
                layer["bias"] *= math.sqrt(inputs / outputs)
        directions = jax.random.normal(own_key, chosen(x, task).shape, x.dtype)
        return {"network": network, "directions": directions}

    def chosen(x: Array, task: _Task) -> Array:
        return x if perturb_all else jnp.asarray(x)[task.listed().ids]

    def perturbed(params: Params, task: _Task) -> GraphsTuple:
        x = chosen(task.prepared.features, task)
        return rows(x + radius * jnp.sign(x) * unit_rows(params["directions"]))

    def terms(key: Array, params: Params, task: _Task, epoch: Array) -> Terms:
        keys, (x, similar), hop = jax.random.split(key), task.prepared, full_hop(task.graph)
        plain = with_dropout(model, keys[0], params["network"], rows(x))
        shaken = with_dropout(model, keys[1], params["network"], perturbed(params, task))
        log_p = jax.nn.log_softmax(jax.lax.stop_gradient(plain))
        # Dividing a mean by the degree matters only beside the 1e-16, at a low temperature.
        powers = similar.mean(jnp.exp(log_p)) / jnp.maximum(hop.degrees, 1)[:, None]
        powers **= 1 / temperature
        around = soft_cross_entropy(plain, powers / (powers.sum(axis=1, keepdims=True) + 1e-16))
        labelled = chosen(task.weights(model.num_classes), task)
        labelled *= True if perturb_all else task.listed().used
        given = masked_mean(cross_entropy(shaken, chosen(task.labels, task)), labelled)
        named = {
            "plain": (1 - perturbed_share) * given_label_loss(plain, task),
            "perturbed": perturbed_share * given,
            "alignment": alignment * masked_mean(around, task.others & (hop.degrees > 0)),
        }
        if perturb_all:
            weights = _certainty(hop, log_p) * (log_p.max(axis=1) >= jnp.log(confidence))
            # The authors' code takes the probabilities for logits.
            losses = cross_entropy(jax.nn.softmax(shaken), log_p.argmax(axis=1))
            named["consistency"] = consistency * masked_mean(weights * losses, task.others)
        return named

    def logits(params: Params, task: _Task) -> Array:
        plain = model.apply(params["network"], rows(task.prepared.features))
        if not perturb_all:
            return plain
        shaken = model.apply(params["network"], perturbed(params, task))
        return plain_vote * plain + (1 - plain_vote) * shaken

    method = minimise(_Clipped(**vars(training)), init, terms, logits)
    return method._replace(
        prepare=runtime.jit(lambda graph: _smoothed(graph, steps, restart)),
        # The perturbations' norm says nothing of a checkpoint, and takes a pass over N × F.
        penalty=lambda state: 0.0,
    )


def _smoothed(graph: GraphsTuple, steps: int, restart: Share) -> _Smoothed:
    """Works on blocks of columns, since the messages of all F would take edges × F of memory."""
    hop, x = full_hop(graph), dense(graph.nodes)
    edges, (size, width) = hop.adjacency, x.shape

    def propagate(dots: Array, block: Array) -> tuple[Array, Array]:
        y = power_iteration(lambda z: hop.symmetric(z, self_loops=1), block, restart, steps)
        return dots + edges.dots(y, y), y

    blocks = jnp.pad(x, ((0, 0), (0, -width % _BLOCK))).reshape(size, -1, _BLOCK).swapaxes(0, 1)
    dots, blocks = jax.lax.scan(propagate, jnp.zeros_like(edges.values), blocks)
    features = blocks.swapaxes(0, 1).reshape(size, -1)[:, :width]
    # The receiver's own length cancels in a weighted mean.
    lengths = edges.at_columns(jnp.maximum(jnp.linalg.norm(features, axis=1), 1e-8))
    weights = edges.values * jnp.maximum(dots, 0) / lengths
    return _Smoothed(features, Hop.over(edges.with_values(weights)))


def _certainty(hop: Hop, log_p: Array) -> Array:
    """Falls with the entropy around a node, which the authors' code takes of Σ eᵖ / max degree."""
    votes = hop.sum(jnp.exp(jnp.exp(log_p))) / jnp.maximum(hop.degrees.max(), 1)
    return jnp.exp((votes * jnp.log(votes + 1e-5)).sum(axis=1) / math.log(max(log_p.shape[1], 2)))
