"""Views, added links, feature operations and dot products along edges, against dense matrices."""

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import pytest
import scipy.sparse

from glnoise.graph import Linked, Links, Listed, Sparse, features, full_hop, prepare, views

KEY = jax.random.key(0)


def as_dense(x):
    return x @ jnp.eye(x.shape[1]) if isinstance(x, Sparse) else x


@pytest.fixture(scope="module")
def layouts():
    """A complete graph, plain with dense features and prepared with sparse ones."""
    receivers, senders = np.nonzero(1 - np.eye(40))
    x = (np.random.default_rng(0).random((40, 200)) < 0.15).astype(np.float32)
    plain = jraph.GraphsTuple(x, None, receivers, senders, None, np.array([40]), np.array([1560]))
    return plain, prepare(plain)


@pytest.mark.parametrize("both_ways", [True, False])
def test_dropped_edges_are_renormalised_and_alike_in_each_layout(layouts, quickly, both_ways):
    def matrices(graph):
        hop, eye = full_hop(views.drop_edges(KEY, graph, 0.3, both_ways=both_ways)), jnp.eye(40)
        convolution, backward = jax.vjp(lambda x: hop.symmetric(x, 1), eye)
        return as_dense(hop.adjacency), convolution, backward(eye)[0]

    plain, prepared = jax.device_get(quickly(lambda xs: [matrices(x) for x in xs])(layouts))
    np.testing.assert_allclose(plain, prepared, atol=1e-6)
    a, convolution, transposed = prepared
    assert set(a.flat) == {0, 1} and a.diagonal().all()
    assert (a.sum() - 40) / 1560 == pytest.approx(0.7, abs=0.04)
    assert (a != a.T).sum() / 1560 == pytest.approx(0 if both_ways else 0.42, abs=0.04)
    np.testing.assert_allclose(convolution, a / np.sqrt(np.outer(a.sum(1), a.sum(1))), atol=1e-6)
    np.testing.assert_allclose(transposed, convolution.T, atol=1e-6)


@pytest.mark.parametrize("columns", [True, False])
def test_masked_features_are_unscaled_and_alike_in_each_layout(layouts, quickly, columns):
    def masked(layouts):
        x, sparse = (views.mask_features(KEY, x, 0.3, columns=columns).nodes for x in layouts)
        return x, as_dense(sparse), as_dense(sparse.T).T

    (x, *sparse), before = jax.device_get(quickly(masked)(layouts)), layouts[0].nodes
    np.testing.assert_array_equal(sparse, [x, x])
    assert set(x.flat) == {0, 1} and (x <= before).all()
    assert x.sum() / before.sum() == pytest.approx(0.7, abs=0.07)
    assert (x == before * x.any(axis=0)).all() == columns


@pytest.mark.parametrize("is_sparse", [True, False])
def test_rows_are_normalised_and_empty_ones_stay(awkward, quickly, is_sparse):
    x, ids = awkward.nodes * (np.arange(30) != 4)[:, None], np.array([7, 4, 0, 7])

    def results(x):
        return (
            as_dense(features.unit_rows(x)),
            as_dense(features.unit_sum_rows(x)),
            features.cosines(x, ids),
        )

    found = quickly(results)(Sparse.from_scipy(x) if is_sparse else x)
    unit, shares = (x / np.maximum(np.linalg.norm(x, p, 1, True), 1e-9) for p in (2, 1))
    for actual, expected in zip(found, (unit, shares, unit @ unit[ids].T), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_an_empty_row_has_a_finite_gradient(quickly):
    gradient = quickly(jax.grad(lambda x: features.unit_rows(x).sum()))(np.diag([2.0, 0.0]))
    np.testing.assert_allclose(gradient, [[0, 0.5], [0, 0]], atol=1e-6)


def test_links_add_to_the_adjacency_and_the_degrees(awkward, quickly):
    ids, mask = [0, 5, 29], np.isin(np.arange(30), [0, 5, 29])
    outward, inward, one_way = np.random.default_rng(0).random((3, 30, 5), np.float32)

    def means(graph):
        listed = Listed.of(jnp.asarray(mask), 5)
        both = Links(listed.ids, outward * listed.used, inward * listed.used)
        hop = Linked.of(full_hop(graph), both, Links(listed.ids, one_way * listed.used))
        return hop.mean(jnp.eye(30), 1.0), listed.one_hot(30)

    a = np.zeros((30, 30))
    np.add.at(a, (awkward.receivers, awkward.senders), 1)
    np.fill_diagonal(a, 1)
    a[:, ids] += (outward + one_way)[:, :3]
    a[ids] += inward[:, :3].T
    found, one_hot = quickly(means)(prepare(awkward))
    np.testing.assert_allclose(found, a / a.sum(axis=1, keepdims=True), atol=1e-6)
    np.testing.assert_array_equal(one_hot, np.pad(np.eye(30)[:, ids], ((0, 0), (0, 2))))


@pytest.mark.parametrize("layout", ["entries", "tiled", "scatter_free"])
def test_dots_and_their_gradients_match_the_dense_product(quickly, layout):
    rng = np.random.default_rng(0)
    weights = (rng.normal(size=(9, 14)) * (rng.random((9, 14)) < 0.4)).astype(np.float32)
    weights[2] = weights[:, 5] = 0
    a, b = (rng.normal(size=(size, 3)).astype(np.float32) for size in weights.shape)
    entries = scipy.sparse.coo_array(weights)
    matrix = Sparse.from_scipy(entries, scatter_free=layout == "scatter_free")
    if layout == "entries":
        matrix = Sparse.from_entries(entries.row, entries.col, entries.data, weights.shape)

    def results(matrix, a, b):
        dots, backward = jax.vjp(matrix.dots, a, b)
        # Spare slots get a cotangent too, which must go nowhere.
        return dots, *backward(matrix.values + 1)

    dots, of_a, of_b = jax.device_get(quickly(results)(matrix, a, b))
    assert not dots[~np.asarray(matrix.tiles.stored)].any()
    found, stored = matrix.replace(values=dots).to_scipy().toarray(), weights != 0
    np.testing.assert_allclose(found, a @ b.T * stored, atol=1e-5)
    np.testing.assert_allclose(of_a, (weights + stored) @ b, atol=1e-5)
    np.testing.assert_allclose(of_b, (weights + stored).T @ a, atol=1e-5)
