"""Batches, the pooling head and the methods for whole graphs, against independent formulas."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
import torch
from scipy import special, stats
from sklearn import linear_model, metrics

from glnoise import checks, data, methods, models, runtime
from glnoise.benchmarks import peer_graphs
from glnoise.features import kernels, subtrees
from glnoise.graph import full_hop
from glnoise.graph.packing import with_packed
from glnoise.methods import collections
from glnoise.methods.blocks import ridge
from glnoise.methods.collections.dgnn import surest_rows
from glnoise.methods.collections.gcod import Tally, losses
from glnoise.models.pooled import Pooled
from glnoise.problems.graphs import packed
from glnoise.training.metrics import auc

KEY = jax.random.key(0)


@pytest.mark.parametrize("backend", ["cpu", "tpu"])
def test_a_batch_is_its_graphs_blocks(backend, molecules, quickly):
    with runtime.using(backend):
        store = packed(molecules).globals
    ids, wanted = np.array([7, 0, 31, 12, 7]), np.array([1, 1, 0, 1, 1], bool)

    @quickly
    def cut(store):
        batch = store.batch(ids, store.fit(ids, wanted))
        matrix = full_hop(batch.graph).adjacency
        identity = jnp.eye(matrix.shape[0])
        weighted = matrix.with_values(matrix.values * matrix.tiles.columns)
        return batch, matrix @ identity, weighted.transposed_times(identity)

    batch, dense, transposed = jax.device_get(cut(store))
    nodes = [molecules.members[[number]].indices for number in ids[wanted]]
    blocks = [molecules.adjacency[own][:, own].toarray() + np.eye(len(own)) for own in nodes]
    expected = torch.block_diag(*map(torch.tensor, blocks)).numpy()
    expected = np.pad(expected, (0, len(dense) - len(expected)))
    assert expected.sum(axis=0).max() > len(store.adjacency.values)  # Some row overflows.
    np.testing.assert_array_equal(dense, expected)
    np.testing.assert_array_equal(transposed, (expected * np.arange(len(dense))).T)
    is_node = batch.places >= 0
    np.testing.assert_array_equal(batch.graph.nodes[is_node], store.features[np.concatenate(nodes)])
    np.testing.assert_array_equal(np.bincount(batch.places[is_node]), molecules.sizes[ids] * wanted)


def test_gin_equals_pytorch_geometrics(molecules, quickly):
    from torch_geometric.data import Batch

    graphs, model = packed(molecules), Pooled(2, models.GIN(1, 8, 2, dropout=0.0))
    graphs = with_packed(graphs, reference=np.arange(molecules.num_graphs))
    logits, params = quickly(model.init_with_output)(KEY, graphs)
    own, peer = params["params"]["net"], peer_graphs.GIN(graphs.globals.features.shape[1], 8, 2, 2)
    pairs = [(head, own[f"head{n}"]) for n, head in enumerate(peer.heads)]
    for n, layer in enumerate(peer.layers):
        pairs += zip(
            layer.nn.lins, (own["backbone"][f"{x}{n}"] for x in ("layer", "inner")), strict=True
        )
    for layer, weights in pairs:
        layer.weight.data, layer.bias = torch.tensor(np.array(weights["kernel"].T)), None
    expected = peer(Batch.from_data_list(peer_graphs.as_geometric(molecules)))
    np.testing.assert_allclose(logits, expected.detach(), atol=2e-3)
    # With the reference's statistics, a graph's logits do not depend on the others.
    mask = np.arange(molecules.num_graphs) % 7 == 3
    some = quickly(model.apply)(params, with_packed(graphs, node_mask=mask))
    np.testing.assert_allclose(some, logits * mask[:, None], atol=1e-4)


@pytest.mark.parametrize("name", models.MODELS)
def test_every_model_takes_a_pooling_head(name, molecules):
    model = Pooled(2, models.MODELS[name](2))
    assert jax.eval_shape(model.init_with_output, KEY, packed(molecules))[0].shape == (200, 2)


def test_triangles_are_counted_for_each_graph():
    cliques = [nx.complete_graph(size) for size in (2, 5, 3, 4, 4, 6)]
    cliques[3].remove_edge(0, 1)
    graph_of = np.repeat(range(6), [*map(len, cliques)])
    edges = np.transpose(nx.disjoint_union_all(cliques).edges)
    graphs = data.Collection.from_arrays("cliques", edges, graph_of, [0, 1] * 3, "ab")
    expected = [sum(nx.triangles(graph).values()) for graph in cliques]
    assert stats.spearmanr(subtrees.statistics(graphs)[:, 4], expected).statistic == pytest.approx(
        1
    )


def test_subtree_counts_equal_networkxs(molecules):
    graph = nx.from_scipy_sparse_array(molecules.adjacency)
    nx.set_node_attributes(graph, dict(enumerate(map(str, molecules.values[:, 0]))), "kind")
    hashes = nx.weisfeiler_lehman_subgraph_hashes(graph, node_attr="kind", iterations=2)
    names = np.unique([hashes[node][-1] for node in range(len(hashes))], return_inverse=True)[1]
    expected = molecules.members @ np.eye(names.max() + 1)[names]
    expected = expected[:, (expected > 0).sum(axis=0) > 1]
    found = subtrees.subtree_counts(molecules, 2)[-1].toarray()
    np.testing.assert_array_equal(found @ found.T, expected @ expected.T)


def test_the_second_view_has_its_kernel(molecules):
    table = subtrees.statistics(molecules)
    table = (table - table.mean(axis=0)) / np.sqrt(table.var(axis=0).sum())
    expected = table @ table.T / 2 + metrics.pairwise.rbf_kernel(table, gamma=0.5)
    centring, view = np.eye(len(table)) - 1 / len(table), kernels.graph_views(molecules)[1]
    np.testing.assert_allclose(view @ view.T, centring @ expected @ centring, atol=1e-3)


def test_a_ridge_kernel_equals_scikit_learns():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(40, 5)).astype(np.float32), rng.integers(-1, 3, 40)
    found = ridge.solve(rows, labels, 3, np.array([2.0, 9.0])).kernel(np.array([0.0, 1.0]))
    peer = linear_model.Ridge(9, fit_intercept=False)
    peer.fit(np.c_[rows, np.ones(40)][labels >= 0], np.eye(3)[labels[labels >= 0]])
    np.testing.assert_allclose(found, peer.coef_.T, atol=1e-5)


def test_gcods_losses_equal_their_formulas():
    rng = np.random.default_rng(0)
    z, h, sums = (rng.normal(size=x).astype(np.float32) for x in [(9, 3), (9, 4), (3, 4)])
    labels, u = np.r_[rng.integers(3, size=8), -1], rng.random(9).astype(np.float32)
    task = methods.Task(None, labels, labels >= 0, labels < -1)
    found = losses(z, h, task, u, Tally(sums, np.float32(6), np.float32(10)))
    at = np.arange(8), labels[:8]
    s = metrics.pairwise.cosine_similarity(h, sums)[at].clip(0)
    p = (special.softmax(z, axis=1)[at] + 0.6 * u[:8]).clip(1e-4, 1)
    assert found["discounted"] == pytest.approx(np.mean(-s * np.log(p)), rel=1e-4)
    divergence = stats.entropy(1 / u[:8], special.softmax(z[at]))
    assert found["divergence"] == pytest.approx(0.4 * divergence / 8, rel=1e-4)


def test_dgnn_takes_the_surest_prediction_of_each_class():
    logits = np.array([[1.0, 0, 0], [5, 4.5, 0], [9, 0, 0], [0, 2, 1]], np.float32)
    expected = [*special.softmax(logits[[1, 3]], axis=1), [0, 0, 1]]
    np.testing.assert_allclose(surest_rows(logits, np.arange(4) != 2), expected, atol=1e-6)


def test_a_masked_auc_equals_scikit_learns():
    rng = np.random.default_rng(0)
    scores, labels = rng.integers(9, size=60).astype(np.float32), rng.integers(-1, 2, 60)
    expected = metrics.roc_auc_score(labels[labels >= 0], scores[labels >= 0])
    assert auc(scores, scores, labels == 1, labels == 0) == pytest.approx(expected)


def test_folds_are_stratified_and_test_each_label_once():
    labels = np.repeat([0, 1, -1, 2], [50, 30, 7, 20])
    folds = np.array([data.splits.fold(KEY, jnp.asarray(labels), n, 5) for n in range(5)])
    assert (folds.sum(axis=1) == (labels >= 0)).all() and (
        folds[:, 2].sum(0) == (labels >= 0)
    ).all()
    assert {tuple(np.bincount(labels[mask])) for mask in folds[:, 2]} == {(10, 6, 4)}


@pytest.mark.parametrize(
    "name",
    [
        *("auto", "gcod", "dgnn"),
        *(
            pytest.param(name, marks=pytest.mark.exhaustive)
            for name in [
                *sorted(collections.METHODS.keys() - {"auto", "gcod", "dgnn"}),
                "gat",
                "mlp",
            ]
        ),
    ],
)
def test_a_method_passes_the_battery(name):
    checks.check_method(name, whole_graphs=True, settings={} if name == "auto" else {"layers": 1})
