import jax
import jraph
import numpy as np
import pytest
import scipy.sparse
import scipy.special

from glnoise import data, graph, methods, models, training
from glnoise.data import embeddings
from glnoise.methods.ensemble.linear import classify
from glnoise.methods.ensemble.views import describe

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


def test_it_uses_edges_whether_they_join_like_or_unlike_nodes(quickly):
    auto = methods.auto(models.GCN(2), methods.Training(), network=False)
    run = quickly(
        lambda x, labels, split, y: training.train(KEY, auto, x, labels, split, prepared=y)
    )
    for homophily in (0.05, 0.95):
        dataset = data.generate(nodes=600, classes=2, signal=0.6, homophily=homophily)
        labels, split = dataset.labels, data.splits.by_budget(KEY, dataset.labels, 120)
        noisy = np.where(np.arange(600) % 5 == 0, 1 - labels, labels)
        logits = run(dataset.graph, noisy, split, auto.prepare(dataset.graph)).logits
        means = np.array([dataset.features[labels == c].mean(axis=0) for c in (0, 1)])
        distances = np.square(dataset.features[:, None] - means).sum(axis=2)
        # No rule on the features alone beats the nearest true mean.
        assert np.mean(logits.argmax(1) == labels) > np.mean(distances.argmin(1) == labels) + 0.05
