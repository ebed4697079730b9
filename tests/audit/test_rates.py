import numpy as np
import pytest
from scipy import stats

from glnoise.audit import rates
from glnoise.audit.batches import choose_batch
from glnoise.audit.checks import Checks
from glnoise.audit.clusters import nearest_mean


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_the_interval_equals_scipys(hits):
    expected = stats.binomtest(hits, 20).proportion_ci()
    np.testing.assert_allclose(rates.clopper_pearson(hits, 20), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("size", "shift", "skill"), [(3000, -1, 1), (3000, -4, 1), (300, -1, 1), (3000, 0, -1)]
)
def test_the_interval_covers_whatever_the_model_guesses(size, shift, skill):
    """Suspects leave the pool between the draws, as they do in a review."""
    covers, widths, labels = [], [], np.zeros(size, int)
    for seed in range(100):
        rng, checks = np.random.default_rng(seed), Checks.none(size)
        logits = 2 * rng.standard_normal(size) + shift
        is_wrong = rng.logistic(size=size) < logits
        guesses = stats.logistic.cdf(skill * logits - 1)
        low, high = 0, 1
        for _ in range(4):
            batch = choose_batch(50, high - low, guesses, np.zeros((size, 1)), labels, checks, seed)
            checks.verdicts[np.concatenate(batch)], checks.is_random[batch.random] = 0, True
            _, low, high = rates.share(is_wrong, guesses, labels == 0, checks)
        covers.append(low <= is_wrong.mean() <= high)
        widths.append(high - low)
    assert np.mean(covers) >= 0.92 and max(widths) < 0.2


def test_every_open_label_has_one_chance_of_being_drawn():
    labels, worth = np.r_[np.zeros(30, int), -1], np.linspace(1, 0, 31)
    batches = [
        choose_batch(8, 1, worth, np.zeros((31, 1)), labels, Checks.none(31), seed)
        for seed in range(1000)
    ]
    assert {tuple(batch.suspects) for batch in batches} == {(0, 1, 2, 3)}
    counts = np.bincount(np.concatenate([batch.random for batch in batches]), minlength=31)
    assert not counts[[0, 1, 2, 3, 30]].any() and stats.chisquare(counts[4:30]).pvalue > 0.01


def test_the_nearest_mean_leaves_each_label_out():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(20, 4)), rng.integers(-1, 2, 20)
    for node, found in enumerate(nearest_mean(rows, labels, 2)):
        means = [rows[(labels == c) & (np.arange(20) != node)].mean(axis=0) for c in range(2)]
        np.testing.assert_allclose(found, [rows[node] @ x / np.linalg.norm(x) for x in means])
