"""The diagnostics of pseudo-labelling, and the counts by degree."""

import jax
import numpy as np
import pytest
import scipy.special

from glnoise import training
from glnoise.data import Split
from glnoise.methods import Round


def test_round_scores_follow_their_definitions(quickly):
    rng, nodes = np.random.default_rng(0), np.arange(60)
    truth = np.where(nodes % 10 == 9, -1, rng.integers(0, 3, 60))
    given, known = np.where(nodes % 3 == 0, rng.integers(0, 3, 60), truth), truth >= 0
    split = Split(nodes < 8, known & (nodes >= 45), known & (nodes >= 8) & (nodes < 45))
    guesses = np.where(split.train, given, rng.integers(0, 3, 60))
    labels = np.where(nodes < np.array([8, 25, 50])[:, None], guesses, -1)
    logits, dissent = rng.normal(size=(3, 60, 3)), rng.random((3, 60)) < 0.3
    history = Round(labels, logits, None, np.array([1, 0.9, 0.7]), dissent)
    scores = jax.device_get(quickly(training.score_rounds)(history, truth, given, split))

    predicted, inconsistency = logits.argmax(axis=2), dissent[:, split.test].mean(axis=1)
    wrong = [(guesses != truth)[8:end][known[8:end]].mean() for end in (25, 50)]
    expected = {
        "val_accuracy": (predicted == given)[:, split.validation].mean(axis=1),
        "test_accuracy": (predicted == truth)[:, split.test].mean(axis=1),
        "pseudo_labels": [0, 17, 42],
        "pseudo_error": [np.nan, *wrong],
        "inconsistency": inconsistency,
        "threshold": [np.nan, 0.1, 0.3],
        "bound": 2 * (inconsistency + np.array([np.nan, 0.1, 0.3])),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(scores[name], values, 1e-5, err_msg=name)

    # With fixed parameters, the covariance says exactly how a round changes the true loss.
    assert np.isnan(scores["covariance"][0])
    for number in (1, 2):
        losses = -scipy.special.log_softmax(logits[number - 1], axis=1)[nodes, truth]
        now, after = (known & (labels[t] >= 0) for t in (number - 1, number))
        m, k, free = now.sum(), after.sum() - now.sum(), known & ~now
        total = losses[now].sum() + k * losses[free].mean()
        total += free.sum() * scores["covariance"][number]
        assert total / (m + k) == pytest.approx(losses[after].mean(), 1e-5)


def test_each_degree_edge_starts_a_bucket(small, quickly):
    is_correct, among = np.random.default_rng(0).random((2, 400)) < 0.6
    count = quickly(lambda graph: training.by_degree(graph, is_correct, among, (2, 3, 5, 99)))
    counts, degrees = count(small.prepare()), small.adjacency.sum(axis=1)
    for start, end in ((0, 2), (2, 3), (3, 5), (5, 99), (99, 400)):
        own = among & (start <= degrees) & (degrees < end)
        assert counts[f"nodes_from_{start}"] == own.sum()
        assert counts[f"right_from_{start}"] == (own & is_correct).sum()
