"""What methods work out for each node from its logits: losses, confidences and targets."""

import jax
import jax.numpy as jnp

from glnoise.graph import Scalar
from glnoise.losses import CrossEntropy
from glnoise.methods.base import Array, Task


def cross_entropy(logits: Array, labels: Array) -> Array:
    return CrossEntropy().of(logits, labels)


def given_label_loss(logits: Array, task: Task, among: Array | bool = True) -> Array:
    """The mean cross entropy over the training nodes, or over those of them `among`."""
    return task.mean(cross_entropy(logits, task.labels), logits.shape[1], among)


def soft_cross_entropy(logits: Array, targets: Array) -> Array:
    return -(targets * jax.nn.log_softmax(logits)).sum(axis=-1)


def symmetric_kl(first: Array, second: Array) -> Array:
    """KL(p‖q) + KL(q‖p), for the softmax of each."""
    log_p, log_q = jax.nn.log_softmax(first), jax.nn.log_softmax(second)
    return ((jnp.exp(log_p) - jnp.exp(log_q)) * (log_p - log_q)).sum(axis=-1)


def at_label(rows: Array, labels: Array) -> Array:
    """`rows[i, labels[i]]`, and zero for a label of -1. Its gradient needs no scatter."""
    return jnp.where(labels[..., None] == jnp.arange(rows.shape[-1]), rows, 0).sum(axis=-1)


def confidence(logits: Array) -> Array:
    return jax.nn.softmax(logits).max(axis=1)


def dissent(predictions: Array) -> Array:
    """Where any of `[views, ...]` predictions differs from the first."""
    return (predictions != predictions[0]).any(axis=0)


def sharpened(p: Array, temperature: Scalar) -> Array:
    """Probabilities raised to the inverse of `temperature`, and normalised."""
    return jax.nn.softmax(jnp.log(jnp.maximum(p, 1e-37)) / temperature)


def predicted_at(where: Array, logits: Array, labels: Array) -> Array:
    """The labels, with the predicted class in their place at these nodes."""
    return jnp.where(where, logits.argmax(axis=1), labels).astype(labels.dtype)
