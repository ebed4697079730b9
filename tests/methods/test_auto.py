import jax
import jraph
import numpy as np
import pytest
import scipy.sparse
import scipy.special
import scipy.stats

from glnoise import data, graph, methods, models, sweeps, training
from glnoise.features import embeddings
from glnoise.methods.ensemble.auto import ABLATIONS, describe
from glnoise.methods.ensemble.linear import classify

KEY = jax.random.key(0)


def test_descriptions_ignore_padding_and_storage(small):
    padded = jraph.pad_with_graphs(small.graph, 410, 2000)
    found = describe(graph.prepare(padded, jraph.get_node_padding_mask(padded)), "far+wide")
    np.testing.assert_allclose(found[:, :400], describe(small.graph, "far+wide"), atol=1e-4)
    assert not found[:, 400:].any()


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
    task = methods.Task(small.graph, small.labels, train, train, rows)
    given = np.eye(3)[small.labels[train]]
    prior = (given.sum(axis=0) + 1) / (len(given) + 3)
    weights = (given @ prior) ** 0.7
    gradient = rows[0, train].T @ (weights[:, None] * (prior - given)) / weights.sum()
    expected = scipy.special.log_softmax(rows[0] @ (-6 * gradient) + np.log(prior), axis=1)
    np.testing.assert_allclose(classify(task, 3, 0.7, 0.0, 1)[0], expected, atol=1e-4)


def test_the_prediction_is_the_stated_average_of_averages(small, quickly):
    split, labels = data.splits.by_budget(KEY, small.labels, 60), small.labels
    auto = methods.auto(models.GCN(3), methods.Training(), network=False, sharpness=0.5)
    padded = jraph.pad_with_graphs(small.graph, 410, 2000)
    padded = graph.prepare(padded, jraph.get_node_padding_mask(padded))
    views, given = auto.prepare(padded), np.pad(labels, (0, 10), constant_values=-1)
    masks = data.Split(*(np.pad(mask, (0, 10)) for mask in split))
    found = quickly(lambda x: training.train(KEY, auto, x, given, masks, prepared=views).logits)

    def average(members):
        hits = (members.argmax(axis=2) == labels)[:, split.validation]
        weights = scipy.special.softmax(0.5 * np.sqrt(hits.shape[1]) * hits.mean(axis=1))
        return np.tensordot(weights, members, 1)

    task = methods.Task(small.graph, np.where(split.train, labels, -1), *split[:2], views[:, :400])
    p = average(np.exp(classify(task, 3, 0.7, 1.0, 80)))
    counts = np.bincount(labels[split.train]) + 1
    revisions = [p * p.mean(axis=0) ** power / counts for power in (1, 2, 4)]
    revisions = [x / x.sum(axis=1, keepdims=True) for x in revisions]
    loops = small.adjacency.toarray() + np.eye(400)
    walk = loops / np.sqrt(np.outer(loops.sum(axis=1), loops.sum(axis=1)))
    spread = np.linalg.solve(np.eye(400) - 0.9 * walk, revisions[0])
    expected = average(np.array([*revisions, spread / spread.sum(axis=1, keepdims=True)]))
    # Twelve of Chebyshev's iterations solve the system to under a percent.
    np.testing.assert_allclose(np.exp(found(padded)[:400]), expected, atol=1e-2)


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
        auto = methods.auto(models.GCN(2), methods.Training(), network=network)
        run = quickly(lambda x, y: training.train(KEY, auto, x, labels, split, prepared=y).logits)
        predicted = run(dataset.graph, auto.prepare(dataset.graph)).argmax(axis=1)
        return training.accuracy(predicted, labels, split.test)

    # A class is two opposite quadrants, and no half-plane is right on over three of the four.
    assert accuracy(network=False) < 0.75 < 0.9 < accuracy(network=True)
