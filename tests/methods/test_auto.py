import functools

import jax
import jraph
import numpy as np
import pytest
import scipy.sparse
import scipy.special
import scipy.stats
from sklearn.metrics import f1_score

from glnoise import data, graph, methods, models, sweeps, training
from glnoise.features import embeddings
from glnoise.methods.ensemble import calibration, linear, mixing, trees
from glnoise.methods.ensemble.auto import ABLATIONS
from glnoise.methods.ensemble.described import describe
from glnoise.training import selection

KEY = jax.random.key(0)


def test_descriptions_ignore_padding_and_storage(small):
    padded = jraph.pad_with_graphs(small.graph, 410, 2000)
    found = describe(graph.prepare(padded, jraph.get_node_padding_mask(padded)), "far+wide")
    plain = describe(small.graph, "far+wide")
    np.testing.assert_allclose(found.views[:, :400], plain.views, atol=1e-4)
    np.testing.assert_allclose(found.table[:400], plain.table, atol=1e-4)
    assert not found.views[:, 400:].any() and not found.table[400:].any()


def test_measures_count_by_rank_and_words_keep_their_cosines():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3)).astype(np.float32)
    np.testing.assert_array_equal(*(embeddings.of_features(y, 8) for y in (x, 1e6 * np.exp(x))))
    words = (rng.random((200, 40)) < np.linspace(0.1, 0.5, 40)).astype(np.float32)
    text = pytest.importorskip("sklearn.feature_extraction.text")
    weighted = text.TfidfTransformer().fit_transform(words).toarray()
    weighted -= weighted.mean(axis=0)
    found = embeddings.of_features(scipy.sparse.csr_array(words), 64)
    np.testing.assert_allclose(found @ found.T, weighted @ weighted.T, atol=1e-4)
    assert embeddings.of_features(scipy.sparse.eye_array(50).tocsr(), 8).shape == (50, 0)


def test_counts_are_standard_scores_and_a_constant_one_is_zero(small):
    words = np.random.default_rng(0).random((400, 20)) < 0.3
    adjacency = small.adjacency.toarray()
    logs = np.log1p([words.sum(axis=1), adjacency.sum(axis=1)]).T
    around = adjacency @ logs / adjacency.sum(axis=1, keepdims=True).clip(1)
    found = embeddings.of_counts(scipy.sparse.csr_array(words), small.adjacency)
    np.testing.assert_allclose(found, scipy.stats.zscore(np.c_[logs, around]), atol=1e-4)
    assert not embeddings.of_counts(np.ones((400, 3)), small.adjacency)[:, 0].any()


def test_the_first_step_descends_the_stated_loss(small):
    rng = np.random.default_rng(0)
    rows, train = rng.normal(size=(1, 400, 5)).astype(np.float32), small.labels >= 0
    task = methods.Task(small.graph, small.labels, train, train)
    given = np.eye(3)[small.labels[train]]
    prior = (given.sum(axis=0) + 1) / (len(given) + 3)
    weights = (given @ prior) ** 0.7
    gradient = rows[0, train].T @ (weights[:, None] * (prior - given)) / weights.sum()
    expected = scipy.special.log_softmax(rows[0] @ (-6 * gradient) + np.log(prior), axis=1)
    kernels = linear.learn(task, rows, train * 1.0, prior, 0.7, 0.0, 1)
    np.testing.assert_allclose(linear.predict(kernels, rows, prior)[0], expected, atol=1e-4)


def validating(graph, labels, held):
    validate = functools.partial(selection.score, np.where(held, labels, -1))
    return methods.Task(graph, labels, ~held, held, validate=validate)


def test_the_prediction_is_the_stated_average_of_averages(small, quickly):
    rng, labels, held = np.random.default_rng(0), small.labels, np.arange(400) < 100
    members = scipy.special.log_softmax(rng.normal(size=(3, 400, 3)) + np.eye(3)[labels], axis=2)
    counts, task = np.float32([0.5, 0.3, 0.2]), validating(small.graph, labels, held)
    learn = quickly(lambda x: mixing.learn(task, x, counts, np.False_, 0.5, True, True))
    mix, found = learn(members)

    def average(members):
        guesses = members.argmax(axis=2)[:, held]
        f1 = [f1_score(labels[held], own, average="macro") for own in guesses]
        merits = ((guesses == labels[held]).mean(axis=1) + f1) / 2
        return np.tensordot(scipy.special.softmax(0.5 * 10 * merits), members, 1)

    p = average(np.exp(members))
    revisions = [p * p.mean(axis=0) ** power / counts for power in (1, 2, 4, 0)]
    revisions = [x / x.sum(axis=1, keepdims=True) for x in revisions]
    loops = small.adjacency.toarray() + np.eye(400)
    walk = loops / np.sqrt(np.outer(loops.sum(axis=1), loops.sum(axis=1)))
    spread = np.linalg.solve(np.eye(400) - 0.9 * walk, revisions[0])
    expected = average(np.array([*revisions, spread / spread.sum(axis=1, keepdims=True)]))
    # Twelve of Chebyshev's iterations solve the system to under a percent.
    np.testing.assert_allclose(np.exp(found), expected, atol=1e-2)
    again = quickly(lambda x: mixing.predict(mix, x, small.graph))(members)
    np.testing.assert_allclose(again, found, atol=1e-5)


def test_calibration_sees_a_rare_class_through_the_noise(quickly):
    rng, size = np.random.default_rng(0), 20_000
    logits = 6 * rng.normal(size=size) - 10
    chances = scipy.special.expit(logits)
    given = ((rng.random(size) < chances) ^ (rng.random(size) < 0.2)).astype(np.int32)
    plain = data.Dataset.from_arrays("rare", np.ones((size, 1)), [(0, 1)], given).graph
    # The member has the right order, but the wrong scale and bias.
    members = np.stack([0 * logits, logits / 3 + 4], axis=1)[None].astype(np.float32)
    task = validating(plain, given, np.ones(size, bool))
    found = quickly(lambda x: calibration.calibrated(calibration.calibrate(task, x), x))(members)
    assert abs(np.exp(found[:, 1]) - chances).mean() < 0.015 < given.mean() - chances.mean()


def test_the_threshold_for_macro_f1_is_as_good_as_any():
    rng = np.random.default_rng(0)
    p = scipy.special.expit(1.5 * rng.normal(size=50_000) - 3.5)
    labels, log_p = rng.random(len(p)) < p, np.log(np.c_[1 - p, p])
    chosen = (log_p + calibration.best_offsets(log_p, np.ones(len(p), bool))).argmax(axis=1)
    best = max(f1_score(labels, p > x, average="macro") for x in np.linspace(0.05, 0.5, 10))
    assert f1_score(labels, chosen, average="macro") > best - 0.005


def test_trees_find_the_two_columns_that_matter(quickly):
    x = np.random.default_rng(0).normal(size=(2000, 30)).astype(np.float32)
    labels, prior = ((x[:, 3] > 0.55) & (x[:, 17] < 0)).astype(np.int32), np.float32([0.8, 0.2])
    weights = (np.arange(2000) < 500).astype(np.float32)
    found = quickly(lambda x, y: trees.predict(trees.learn(KEY, x, y, weights, prior), x, prior))
    assert np.mean(found(x, labels)[-1, 500:].argmax(axis=1) == labels[500:]) > 0.98


def test_a_rare_class_is_predicted(quickly):
    rng = np.random.default_rng(0)
    labels = (rng.random(3000) < 0.04).astype(np.int32)
    x = rng.normal(size=(3000, 4)) + 1.5 * labels[:, None]
    dataset = data.Dataset.from_arrays("rare", x, rng.integers(0, 3000, (2, 6000)), labels)
    split = data.splits.by_fraction(KEY, labels, 0.2, 0.2)
    auto = methods.auto(models.GCN(2), methods.Training(), network=False)
    run = quickly(lambda x, y: training.train(KEY, auto, x, labels, split, prepared=y).logits)
    predicted, test = run(dataset.graph, auto.prepare(dataset.graph)).argmax(axis=1), split.test
    # The best rule there is: the likelihood ratio against the prior.
    bayes = 1.5 * x.sum(axis=1) - 4.5 > np.log(24)
    assert f1_score(labels[test], predicted[test]) > f1_score(labels[test], bayes[test]) - 0.1


def test_each_ablation_changes_one_setting():
    [whole] = candidates = sweeps.configure(["auto"], sweeps.NoisyGL())
    variants = sweeps.ablations(candidates)
    changes = [dict(x.settings.items() - whole.settings.items()) for x in variants]
    assert changes == list(ABLATIONS.values()) and {len(x) for x in changes} == {1}


def test_it_uses_edges_whether_they_join_like_or_unlike_nodes(quickly):
    auto = methods.auto(models.GCN(2), methods.Training(), network=False)
    run = quickly(
        lambda x, labels, split, y: training.train(KEY, auto, x, labels, split, prepared=y)
    )
    # With a hundred validation labels, a member that knows nothing wins now and then.
    for homophily in (0.05, 0.95):
        dataset = data.generate(nodes=3000, classes=2, signal=0.6, homophily=homophily)
        labels, split = dataset.labels, data.splits.by_budget(KEY, dataset.labels, 600)
        noisy = np.where(np.arange(3000) % 5 == 0, 1 - labels, labels)
        logits = run(dataset.graph, noisy, split, auto.prepare(dataset.graph)).logits
        means = np.array([dataset.features[labels == c].mean(axis=0) for c in (0, 1)])
        distances = np.square(dataset.features[:, None] - means).sum(axis=2)
        # No rule on the features alone beats the nearest true mean.
        assert np.mean(logits.argmax(1) == labels) > np.mean(distances.argmin(1) == labels) + 0.05


def test_the_network_learns_classes_that_no_line_divides(quickly):
    x = np.random.default_rng(0).normal(size=(1000, 2)).astype(np.float32)
    labels = (x[:, 0] * x[:, 1] > 0).astype(np.int32)
    dataset = data.Dataset.from_arrays("quadrants", x, [(0, 1)], labels=labels)
    split = data.splits.by_budget(KEY, labels, 600)

    def accuracy(network):
        auto = methods.auto(models.GCN(2), methods.Training(), network=network, boosting=False)
        run = quickly(lambda x, y: training.train(KEY, auto, x, labels, split, prepared=y).logits)
        predicted = run(dataset.graph, auto.prepare(dataset.graph)).argmax(axis=1)
        return training.accuracy(predicted, labels, split.test)

    # A class is two opposite quadrants, and no half-plane is right on over three of the four.
    assert accuracy(network=False) < 0.75 < 0.9 < accuracy(network=True)
