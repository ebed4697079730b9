import functools
import types

import numpy as np
import pytest
import scipy.special
from sklearn import linear_model, metrics

from glnoise.audit import noise_model
from glnoise.audit.detectors import DETECTORS, Case, confident, mixtures
from glnoise.audit.detectors.graphcleaner import graphcleaner
from glnoise.audit.evidence import Opinion, from_others
from glnoise.benchmarks.detection import cleanlab
from glnoise.methods.blocks.ridge import left_out

IS_WRONG = np.arange(600) < 60


def test_leaving_out_equals_refitting():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(30, 6)).astype(np.float32) / 2, rng.integers(-1, 3, 30)
    scores = left_out(rows, labels, 3, np.float32([0.5]))
    design = np.column_stack([rows, np.ones(30)])
    for node in range(30):
        others = (labels >= 0) & (np.arange(30) != node)
        ridge = linear_model.Ridge(0.5, fit_intercept=False)
        ridge.fit(design[others], np.eye(3)[labels[others]])
        np.testing.assert_allclose(scores[node], ridge.predict(design[[node]])[0], atol=1e-4)


def test_walks_that_return_are_left_out(workspace):
    adjacency, x = workspace.dataset.adjacency, np.random.default_rng(0).normal(size=(900, 2))
    scale = np.maximum(adjacency.sum(axis=1), 1) ** -0.5
    for hops, found in enumerate(from_others(adjacency, x, 3), start=1):
        power = np.linalg.matrix_power(scale[:, None] * adjacency.toarray() * scale, hops)
        np.testing.assert_allclose(found, (power - np.diag(power.diagonal())) @ x, atol=1e-5)


def test_a_label_never_vouches_for_itself(case):
    labels = case.labels.copy()
    labels[100] = (labels[100] + 1) % 3
    changed = Case(case.workspace, labels)
    for name, opinion in case.opinions.items():
        np.testing.assert_allclose(
            changed.opinions[name].scores[100], opinion.scores[100], atol=2e-3
        )
    assert not np.allclose(changed.model.probabilities, case.model.probabilities, atol=1e-3)


@pytest.mark.parametrize("name", DETECTORS)
def test_every_detector_finds_planted_errors(name, case):
    quick = functools.partial(graphcleaner, hidden=64, epochs=80)
    scores, flagged = (quick if name == "graphcleaner" else DETECTORS[name])(case)
    assert metrics.roc_auc_score(IS_WRONG, scores) > 0.85
    assert flagged[IS_WRONG].mean() > 2 * flagged[~IS_WRONG].mean()


@pytest.mark.parametrize("name", ["aum", "gaussian", "beta"])
def test_clean_labels_are_not_flagged_in_bulk(name, corrupt):
    assert DETECTORS[name](corrupt(0)).flagged.mean() < 0.03


def test_confident_learning_is_cleanlabs_and_the_default_beats_it(case):
    count = pytest.importorskip("cleanlab.count")
    joint = count.compute_confident_joint(case.given, case.out_of_fold)
    np.testing.assert_array_equal(confident.confident_joint(case.out_of_fold, case.given), joint)
    theirs, ours, default = cleanlab(case), DETECTORS["confident"](case), DETECTORS["stacked"](case)
    np.testing.assert_array_equal(ours.flagged, theirs.flagged)
    np.testing.assert_allclose(ours.scores, theirs.scores, atol=1e-6)
    assert metrics.f1_score(IS_WRONG, default.flagged) > metrics.f1_score(IS_WRONG, theirs.flagged)


def test_the_beta_mixture_parts_low_losses_from_high():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(1, 0.3, 800), rng.normal(3, 0.6, 200)]
    beta = mixtures.beta_posterior(x)
    assert (beta[x > 2] > 0.5).all() and (beta[x < 1] < 0.5).all()


@pytest.mark.parametrize("rate", [0, 0.1, 0.3])
def test_the_noise_rate_and_its_pattern_are_found(rate, corrupt):
    model = corrupt(rate).model
    assert abs(model.rate.value - rate) < 0.05 and model.rate.low <= rate <= model.rate.high
    expected = (1 - rate) * np.eye(3) + rate * np.roll(np.eye(3), 1, axis=1)
    np.testing.assert_allclose(model.matrix, expected, atol=0.08)


def test_noise_in_one_class_is_not_spread_over_all():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=2000)
    beliefs = scipy.special.softmax(3 * np.eye(4)[truth] + rng.normal(size=(2000, 4)), axis=1)
    given = np.where((truth == 0) & (rng.random(2000) < 0.3), 2, truth)
    model = noise_model.fit({"one": Opinion(beliefs, is_linear=False)}, given)
    matrix = model.matrix
    assert np.median(model.suspicion[given != truth]) > 0.8
    assert matrix[0, 2] == pytest.approx(0.3, abs=0.05) and (matrix.diagonal()[1:] > 0.97).all()


@pytest.mark.parametrize("seed", range(4))
def test_random_labels_teach_nothing(seed, workspace):
    labels = np.random.default_rng(seed).choice([-1, 0, 1, 2], 900, p=[0.3, 0.4, 0.2, 0.1])
    assert not Case(workspace, labels.astype(np.int32)).model.has_learned


def test_clean_labels_stay_possible_where_even_the_surest_predictions_fail():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 8, 4000)
    # The opinion knows a third of the nodes well and errs on the rest, much as noise would look.
    seen = np.where(rng.random(4000) < 0.35, labels, rng.integers(0, 8, 4000))
    scores = np.eye(8)[seen] * rng.random((4000, 1)) + rng.normal(0, 0.1, (4000, 8))
    model = noise_model.fit({"weak": Opinion(scores, is_linear=False)}, labels)
    assert model.has_learned and model.rate.low == 0 and model.rate.high > 0.5
    case = types.SimpleNamespace(model=model, labels=labels, by_clusters=model.probabilities)
    assert not DETECTORS["stacked"](case).flagged.any()
