"""Class transition matrices: `T[a, b]` is the probability that true class a is given as b."""

import jax
import jax.numpy as jnp

from glnoise.graph import Scalar
from glnoise.methods.base import Array
from glnoise.methods.blocks.terms import at_label


def uniform_matrix(num_classes: int, rate: Scalar) -> Array:
    return jnp.where(jnp.eye(num_classes, dtype=bool), 1 - rate, rate / max(num_classes - 1, 1))


def from_anchors(logits: Array, among: Array, quantile: Scalar) -> Array:
    """Row c is the prediction for c's anchor: at this quantile of p_c, of the nodes predicted as c.

    Over all nodes, the 97th percentile would lie outside any class that has under 3% of them.
    """
    # The log-odds rank like the probabilities, but do not saturate into ties.
    is_other = ~jnp.eye(logits.shape[1], dtype=bool)
    odds = logits - jax.vmap(lambda m: jax.nn.logsumexp(logits, 1, where=m), out_axes=1)(is_other)
    best_first = jnp.argsort(jnp.where(among[:, None], -odds, jnp.inf), axis=0)
    sizes = (jax.nn.one_hot(logits.argmax(axis=1), len(is_other)) * among[:, None]).sum(axis=0)
    places = jnp.round((1 - quantile) * jnp.maximum(sizes - 1, 0)).astype(int)
    anchors = best_first[places, jnp.arange(len(places))]
    # A class that is never predicted has no anchor, and is left uncorrected.
    return jnp.where(sizes[:, None] > 0, jax.nn.softmax(logits[anchors]), ~is_other)


def from_confusion(logits: Array, labels: Array) -> Array:
    """Row a is the distribution of the given labels, weighted by each node's probability of a."""
    counts = jax.nn.softmax(logits).T @ jax.nn.one_hot(labels, logits.shape[1]) + 1e-6
    return counts / counts.sum(axis=1, keepdims=True)


def forward_loss(probabilities: Array, labels: Array, matrix: Array) -> Array:
    """The cross entropy of the predictions once they have passed through the noise."""
    return -jnp.log(jnp.maximum(at_label(probabilities @ matrix, labels), 1e-8))
