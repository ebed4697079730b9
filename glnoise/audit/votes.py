"""Makes one label of several sources' labels, by a confusion matrix for each source.

Dawid and Skene (1979, https://doi.org/10.2307/2346806), with a prior for each node:

    P(y = c | labels) ∝ prior_c · Π_k T_k[c, label_k]^weight
"""

import numpy as np
from scipy import special

_STEPS = 10


def one_hot(labels: np.ndarray, num_classes: int) -> np.ndarray:
    """With zeros for -1."""
    return (labels[..., None] == np.arange(num_classes)).astype(np.float32)


def majority(labels: np.ndarray, num_classes: int) -> np.ndarray:
    """`int32[N]` from `[K, N]`: the commonest label, or -1. The sources' quality breaks ties."""
    if len(labels) == 1:
        return labels[0]
    counts = sum(one_hot(own, num_classes) for own in labels)
    votes = counts + dawid_skene(labels, np.ones((labels.shape[1], num_classes))) / 2
    return np.where((labels >= 0).any(axis=0), votes.argmax(axis=1), -1).astype(np.int32)


def dawid_skene(labels: np.ndarray, prior: np.ndarray, weight: float = 1.0) -> np.ndarray:
    """`[N, C]`, the posterior from `[K, N]` labels and an `[N, C]` prior, by EM."""
    classes = prior.shape[1]
    said = [(nodes := np.flatnonzero(own >= 0), own[nodes]) for own in labels]
    counts = sum(one_hot(own, classes) for own in labels)
    posterior = special.softmax(np.log(counts + 0.01), axis=1)
    for _ in range(_STEPS):
        logits = np.log(prior + 1e-12)
        for nodes, own in said:
            # A source with few labels is taken to be right more often than not.
            confusion = posterior[nodes].T @ one_hot(own, classes) + 1 / classes + np.eye(classes)
            logits[nodes] += weight * np.log(confusion / confusion.sum(axis=1)[:, None]).T[own]
        posterior = special.softmax(logits, axis=1)
    return posterior
