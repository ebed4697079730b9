"""Confident learning (Northcutt, Jiang and Chuang, JAIR 2021)."""

import numpy as np

from glnoise.audit.detectors.case import Case, Ranking, at_labels


def confident_learning(case: Case) -> Ranking:
    return by_noise_rate(case.out_of_fold, case.given)


def by_noise_rate(probabilities: np.ndarray, given: np.ndarray) -> Ranking:
    """For each pair of classes, flags as many labels as the confident joint holds to be wrong."""
    joint, flagged = confident_joint(probabilities, given), np.zeros(len(given), bool)
    for label, row in enumerate(joint):
        members = np.flatnonzero(given == label)
        for other in np.flatnonzero(row):
            if other != label and len(members) > 1:
                margins = probabilities[members, label] - probabilities[members, other]
                flagged[members[np.argsort(margins)[: row[other]]]] = True
    is_disputed = probabilities.argmax(axis=1) != given
    return Ranking(1 - at_labels(probabilities, given), flagged & is_disputed)


def confident_joint(probabilities: np.ndarray, given: np.ndarray) -> np.ndarray:
    """`int[C, C]`: the estimated number of nodes with given label a and true class b."""
    classes = probabilities.shape[1]
    sizes = np.bincount(given, minlength=classes)
    means = np.bincount(given, at_labels(probabilities, given), classes) / np.maximum(sizes, 1)
    is_sure = probabilities >= np.where(sizes > 0, np.maximum(means, 2e-6), np.inf) - 1e-6
    guesses = np.where(
        is_sure.sum(axis=1) > 1, probabilities.argmax(axis=1), is_sure.argmax(axis=1)
    )
    counts = np.zeros((classes, classes))
    np.add.at(counts, (given, guesses), is_sure.any(axis=1))
    np.fill_diagonal(counts, np.maximum(counts.diagonal(), 1))
    exact = counts * (sizes / counts.sum(axis=1))[:, None]
    # The largest remainders are rounded up, so that each row keeps its total.
    floors = np.floor(exact + 1e-9).astype(int)
    places = np.argsort(np.argsort(floors - exact))
    return floors + (places < (sizes - floors.sum(axis=1))[:, None])
