import itertools

import jax
import numpy as np
import pytest
import scipy.sparse
from scipy import special, stats
from scipy.sparse import csgraph
from sklearn import metrics

from glnoise.data import edge_splits
from glnoise.errors import UserError
from glnoise.graph.pairs import Edges, codes, draw_non_edges
from glnoise.graph.subgraphs import Extractor
from glnoise.methods import Minibatches, links, minimise
from glnoise.methods.links import candidates, objectives
from glnoise.methods.links.views import perturb
from glnoise.methods.supervised import Training
from glnoise.models import seal
from glnoise.models.gae import GAE
from glnoise.training.fitting import fit_links
from glnoise.training.metrics import auc, average_precision

NODES, MOST_NODES = 30, edge_splits.MOST_NODES
ALL_PAIRS = np.array(list(itertools.combinations(range(NODES), 2)), np.int32)
EDGES = np.random.default_rng(0).permutation(ALL_PAIRS)[:70]
DENSE = np.zeros((NODES, NODES))
DENSE[tuple(EDGES.T)] = DENSE[tuple(EDGES.T[::-1])] = 1


@pytest.fixture
def key():
    return jax.random.key(0)


def as_set(pairs):
    return set(map(tuple, np.reshape(pairs, (-1, 2)).tolist()))


def normalised(adjacency):
    looped = adjacency + np.eye(len(adjacency))
    return looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1)))


def test_auc_and_ap_equal_scikit_learns_with_and_without_ties(quickly):
    both = quickly(lambda *scores: (auc(*scores), average_precision(*scores)))
    truth = np.arange(500) < 200
    smooth = (np.random.default_rng(0).normal(size=500) + truth).astype(np.float32)
    assert np.signbit(smooth.round()[smooth.round() == 0]).any()
    for scores in (smooth, smooth.round(), 0 * smooth, -1e30 * smooth):
        expected = (
            f(truth, scores) for f in (metrics.roc_auc_score, metrics.average_precision_score)
        )
        np.testing.assert_allclose(both(scores[truth], scores[~truth]), [*expected], atol=1e-6)


def test_non_edges_are_exactly_the_other_pairs_even_on_the_largest_graph(key):
    drawn = draw_non_edges(key, EDGES, NODES, 10**6)
    assert sorted(map(tuple, drawn.tolist())) == sorted(as_set(ALL_PAIRS) - as_set(EDGES))
    far = draw_non_edges(key, EDGES, MOST_NODES, 1000)
    assert (far[:, 0] < far[:, 1]).all() and far.max() < MOST_NODES
    assert (codes(far, MOST_NODES) > 0).all()


def test_a_split_parts_the_edges_and_draws_distinct_non_edges(key):
    adjacency = scipy.sparse.csr_array(DENSE)
    split = edge_splits.split_edges(key, adjacency)
    assert (len(split.train), split.validation.shape[1], split.test.shape[1]) == (7, 28, 35)
    assert as_set(split.train) | as_set(split.held_out_edges) == as_set(EDGES)
    assert len((as_set(split.validation[1]) | as_set(split.test[1])) - as_set(EDGES)) == 63
    assert as_set(split.train) < as_set(edge_splits.split_edges(key, adjacency, 30).train)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ((MOST_NODES + 1, 100, 10), "at most 2,000,000 nodes"),
        ((10_000, 3_000_000, 10), "2,000,000 edges"),
        ((10, 2, 10), "none is left"),
        ((10, 40, 10), "too dense"),
        ((100, 100, 100), "percentage"),
        ((100, 100, float("nan")), "percentage"),
    ],
)
def test_graphs_that_cannot_be_split_are_refused(sizes, message):
    with pytest.raises(UserError, match=message):
        edge_splits.split_sizes(*sizes)


def test_the_scan_finds_the_likeliest_new_pairs_as_a_dense_search_does(key, quickly):
    scan = quickly(lambda z: candidates.scan_pairs(key, z, Edges.of(EDGES, 5), 300, False, 8))
    # At the larger scale the best float32 probabilities are all 1.
    for scale in (1, 6):
        z = scale * np.random.default_rng(1).normal(size=(3, NODES, 4)).astype(np.float32)
        logits = np.einsum("vih,vjh->vij", z, z, dtype=float)
        doubt = special.logsumexp(special.log_expit(-logits), axis=0, b=1 / 3)
        new = sorted(as_set(ALL_PAIRS) - as_set(EDGES), key=doubt.__getitem__)
        expected = [pair for pair in new if doubt[pair] < np.log(0.5)]
        pairs, priorities = jax.device_get(scan(z))
        assert 50 < len(expected) < 300
        assert as_set(pairs[priorities > -np.inf]) == set(expected)
        np.testing.assert_array_equal(pairs[:20], expected[:20])


def test_the_control_draws_uniformly_among_the_likely_new_pairs(key, quickly):
    z = np.random.default_rng(1).normal(size=(1, NODES, 4)).astype(np.float32)
    scan = quickly(
        lambda n: candidates.scan_pairs(jax.random.key(n), z, Edges.of(EDGES), 20, True, 16)
    )
    drawn = np.vstack([scan(seed)[0] for seed in range(150)])
    found, counts = np.unique(drawn, axis=0, return_counts=True)
    assert as_set(found) == {
        (i, j) for i, j in as_set(ALL_PAIRS) - as_set(EDGES) if z[0, i] @ z[0, j] > 0
    }
    assert stats.chisquare(counts).pvalue > 0.01


def test_gae_and_its_loss_equal_the_dense_formulas(key, quickly):
    x = np.random.default_rng(0).normal(size=(NODES, 5)).astype(np.float32)
    model, edges = GAE(1, hidden=6, width=4), Edges.of(EDGES[:60], 15).plus(EDGES[60:])
    known = np.sort(codes(edges.slots, NODES))

    @quickly
    def run(known):
        z, params = model.init_with_output(key, edges.graph(x))
        drawn = objectives.Examples.draw(key, edges, known, NODES, 2)
        loss = drawn.loss(objectives.dots(z, drawn.pairs))
        return params, z, loss, drawn.pairs[:, 1:], drawn.weights[:, 1:] > 0

    params, z, loss, negatives, counted = jax.device_get(run(known))
    first, second = (layer["kernel"] for layer in params["params"]["GCN_0"].values())
    a = normalised(DENSE)
    np.testing.assert_allclose(z, a @ np.maximum(a @ x @ first, 0) @ second, atol=1e-5)
    i, j = np.moveaxis(negatives, -1, 0)
    np.testing.assert_array_equal(
        counted, (i != j) & (DENSE[i, j] == 0) & (np.arange(75) < 70)[:, None]
    )
    s = z @ z.T
    expected = -special.log_expit(s[DENSE > 0]).mean() - special.log_expit(-s[i, j][counted]).mean()
    assert loss == pytest.approx(expected, rel=1e-5)


def test_each_view_perturbs_one_thing(key, quickly):
    graph = Edges.of(EDGES).graph(np.ones((NODES, 40), np.float32))

    @quickly
    def view(rates):
        seen = perturb(key, graph, rates)
        return seen.nodes, seen.globals.hops[0].sum(np.eye(NODES, dtype=np.float32))

    clean, features, edges, nodes = map(
        jax.device_get, map(view, links.Views(0.75, 0.5, 0.3).rates)
    )
    assert all((a == DENSE).all() for _, a in (clean, features, nodes))
    assert (clean[0] == 1).all() and (edges[0] == 1).all()
    assert set(features[0].flat) == {0, 4} and features[0].mean() == pytest.approx(1, abs=0.15)
    assert (edges[1] <= DENSE).all() and 50 < edges[1].sum() < 90 and (edges[1] != edges[1].T).any()
    assert set(nodes[0].sum(axis=1)) == {0, 40}
    assert len(links.Views(0.9, draws=2).rates) == 3


def test_the_first_best_validated_epoch_is_kept(key, quickly):
    # Adam moves the parameter by 1 an epoch, and the AUC is 1 from `turn` on.
    @quickly
    def train(turn):
        method = minimise(
            Training(epochs=10, lr=1.0, weight_decay=0.0),
            lambda *_: {"x": jax.numpy.zeros(())},
            lambda _, params, *__: {"fall": -params["x"]},
            lambda params, _: jax.numpy.array([[params["x"]], [turn]]),
            Minibatches(lambda *_: (1, None), validate_every=4),
        )
        return fit_links(key, method)

    for turn, epochs in [(2.5, 4), (4.5, 8), (9.5, 10)]:
        best = train(turn)
        assert (best.epoch, best.epochs_run, best.accuracy) == (epochs - 1, 10, 1)
        assert best.state.params["x"] == pytest.approx(epochs, abs=1e-3)


def enclosing(u, v, precedence, width):
    others = [n for n in np.flatnonzero(DENSE[u] + DENSE[v]) if n not in (u, v)]
    others.sort(key=lambda n: (-DENSE[u, n] * DENSE[v, n], precedence[n]))
    nodes = [u, v, *others][:width]
    local = DENSE[np.ix_(nodes, nodes)]
    local[0, 1] = local[1, 0] = 0
    without = [np.delete(np.delete(local, end, 0), end, 1) for end in (1, 0)]
    labels = [1, 1]
    for a, b in zip(*(csgraph.shortest_path(x, indices=0)[1:] for x in without), strict=True):
        d = a + b
        labels.append(0 if np.isinf(d) else 1 + min(a, b) + d // 2 * (d // 2 + d % 2 - 1))
    return local, labels, 2 + len(others)


@pytest.mark.parametrize("width", [8, 24])
def test_subgraphs_equal_those_found_one_by_one(width):
    precedence, pairs = np.random.default_rng(0).permutation(NODES), ALL_PAIRS[::3]
    extractor = Extractor(EDGES, precedence)
    found = zip(pairs, *extractor.extract(pairs, width), extractor.sizes(pairs), strict=True)
    for pair, adjacency, labels, size in found:
        local, expected, whole_size = enclosing(*pair, precedence, width)
        spare = width - len(local)
        np.testing.assert_array_equal(adjacency, np.pad(local, (0, spare)))
        assert (labels.tolist(), size) == (expected + [-1] * spare, whole_size)
    assert (extractor.size_bounds(pairs) >= extractor.sizes(pairs)).all()


def test_seal_equals_the_dense_formula(key, quickly):
    subgraphs = Extractor(EDGES, np.arange(NODES)).extract(ALL_PAIRS[::20], 24)
    model = seal.SEAL(1, hidden=4)
    logits, params = jax.device_get(
        quickly(lambda x: model.init_with_output(key, x, 12))(subgraphs)
    )
    params = params["params"]

    def linear(name, x):
        return x @ params[name]["kernel"] + params[name]["bias"]

    for logit, adjacency, labels in zip(logits, *subgraphs, strict=True):
        size = (labels >= 0).sum()
        layers = [params["labels"][labels[:size]]]
        for n in range(4):
            layers.append(
                np.tanh(linear(f"layer{n}", normalised(adjacency[:size, :size]) @ layers[-1]))
            )
        h = np.hstack(layers[1:])
        h = np.pad(h[np.argsort(-h[:, -1])], ((0, 12), (0, 0)))[:12]
        h = linear("rows", h).clip(0).reshape(6, 2, 16).max(axis=1)
        h = np.hstack([linear("windows", h[at : at + 5].ravel()) for at in range(2)]).clip(0)
        assert logit == pytest.approx(linear("logit", linear("dense", h).clip(0))[0], abs=1e-5)
