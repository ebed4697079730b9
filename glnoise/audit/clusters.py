"""An opinion that is too simple to learn a source's mistakes.

A flexible model learns the errors that follow the features along with the classes. Class means
cannot: they follow the clusters that most of a class's labels lie in.
"""

import numpy as np
from scipy import special

from glnoise.data.votes import one_hot

_SHARPNESS = 5


def nearest_mean(rows: np.ndarray, labels: np.ndarray, num_classes: int) -> np.ndarray:
    """`[N, C]`: each row's product with the direction of each class's mean, made without it."""
    members = one_hot(labels, num_classes)
    sums, own = members.T @ rows, np.square(rows).sum(axis=1, keepdims=True)
    products = rows @ sums.T
    lengths = np.square(sums).sum(axis=1) - members * (2 * products - own)
    return (products - members * own) / np.sqrt(lengths.clip(1e-6))


def by_clusters(rows: np.ndarray, labels: np.ndarray, auto: np.ndarray) -> np.ndarray:
    """`[N, C]` probabilities, from the nearest mean and from `auto`'s out-of-fold probabilities.

    The means count for less where they agree with the labels far less than `auto` does.
    """
    scores, is_given = nearest_mean(rows, labels, auto.shape[1]), labels >= 0
    simple, flexible = (kappa(x[is_given].argmax(axis=1), labels[is_given]) for x in (scores, auto))
    trust = np.clip(2.5 * simple / max(flexible, 1e-6) - 1, 0, 1)
    logits = trust * _SHARPNESS * scores + (1 - trust / 2) * np.log(auto + 1e-12)
    return special.softmax(logits.astype(float), axis=1)


def kappa(first: np.ndarray, second: np.ndarray) -> float:
    """Cohen's: how far two labellings agree beyond chance, from 0 to 1."""
    size = max(first.max(), second.max()) + 1
    chance = np.bincount(first, minlength=size) @ np.bincount(second, minlength=size)
    chance = chance / len(first) ** 2
    return float((np.mean(first == second) - chance) / max(1 - chance, 1e-12))
