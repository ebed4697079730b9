"""Makes one label of several sources' labels, by a confusion matrix for each source.

Dawid and Skene (1979, https://doi.org/10.2307/2346806), with a prior for each node:

    P(y = c | labels) ∝ prior_c · Π_k T_k[c, label_k]^w,  w = 1 / (1 + (k − 1) · correlation)

for a node with k labels: sources that err together count for less than independent ones.
"""

import functools

import numpy as np
from scipy import special

_STEPS = 10
_SLOPE, _OFTEN = 4, 0.3


def one_hot(labels: np.ndarray, num_classes: int) -> np.ndarray:
    """With zeros for -1."""
    return (labels[..., None] == np.arange(num_classes)).astype(np.float32)


def majority(labels: np.ndarray, num_classes: int) -> np.ndarray:
    """`int32[N]` from `[K, N]`: the commonest label, or -1. The sources' quality breaks ties."""
    if len(labels) == 1:
        return labels[0]
    counts = _counts(labels, num_classes)
    votes = counts + dawid_skene(labels, np.ones((labels.shape[1], num_classes))) / 2
    return np.where((labels >= 0).any(axis=0), votes.argmax(axis=1), -1).astype(np.int32)


def shared_errors(labels: np.ndarray, confidence: np.ndarray) -> float:
    """A guess at the correlation of the sources' errors, from a model's `[N]` confidence.

    Independent slips strike any node. Sources that disagree just where the model is unsure are
    misled by the node itself, and then they are often misled alike.
    """
    counts = (labels >= 0).sum(axis=0)
    votes = _counts(labels[:, counts > 1], labels.max() + 1)
    pairs = (counts * (counts - 1))[counts > 1]
    agreement = (votes * (votes - 1)).sum(axis=1) / pairs
    if len(pairs) < 2 or not agreement.std() or not confidence[counts > 1].std():
        return 0.0
    shown = np.corrcoef(agreement, confidence[counts > 1])[0, 1] - 2 / np.sqrt(len(pairs))
    # Sources that seldom disagree are seldom wrong together.
    return float(np.clip(_SLOPE * shown, 0, 1) * min(1, (1 - agreement.mean()) / _OFTEN) ** 2)


def dawid_skene(labels: np.ndarray, prior: np.ndarray, correlation: float = 0.0) -> np.ndarray:
    """`[N, C]`, the posterior from `[K, N]` labels and an `[N, C]` prior, by EM."""
    classes = prior.shape[1]
    weights = 1 / (1 + ((labels >= 0).sum(axis=0).clip(1) - 1) * correlation)
    said = [(nodes := np.flatnonzero(own >= 0), own[nodes]) for own in labels]
    counts = _counts(labels, classes)
    posterior = special.softmax(np.log(counts + 0.01), axis=1)
    for _ in range(_STEPS):
        evidence = np.zeros(prior.shape)
        for nodes, own in said:
            # A source with few labels is taken to be right more often than not.
            confusion = posterior[nodes].T @ one_hot(own, classes) + 1 / classes + np.eye(classes)
            evidence[nodes] += np.log(confusion / confusion.sum(axis=1)[:, None]).T[own]
        posterior = special.softmax(np.log(prior + 1e-12) + evidence, axis=1)
    # Only now, or the matrices would take the discount for noise.
    return special.softmax(np.log(prior + 1e-12) + weights[:, None] * evidence, axis=1)


def _counts(labels: np.ndarray, num_classes: int) -> np.ndarray:
    return functools.reduce(np.add, (one_hot(own, num_classes) for own in labels))
