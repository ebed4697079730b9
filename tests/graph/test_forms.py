"""The forms that a product takes on an accelerator."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse

from glnoise import runtime
from glnoise.graph import Sparse, forms, full_hop, layout, prepare

pytestmark = pytest.mark.device
RNG = np.random.default_rng(0)
DENSE = (RNG.normal(size=(13, 17)) * (RNG.random((13, 17)) < 0.6)).astype("f")


@pytest.mark.parametrize("path", ["gpu", "tpu"])
@pytest.mark.parametrize("heads", [(), (2,)])
@pytest.mark.parametrize("axes", [(0, 0), (0, None), (None, 0)])
def test_runs_side_by_side_get_the_dense_product_and_gradients(path, heads, axes):
    matrix = Sparse.from_scipy(DENSE, path == "tpu")
    shapes = [(3,) * (axes[0] == 0) + heads, (3,) * (axes[1] == 0) + (17, *heads, 5)]
    scales, x = (np.random.default_rng(1).normal(size=shape).astype("f") for shape in shapes)

    def sparse(scale, x):
        values = matrix.values.reshape(matrix.values.shape + (1,) * len(heads))
        return matrix.with_values(values * scale) @ x

    def dense(scale, x):
        return scale[..., None] * jnp.tensordot(DENSE, x, 1)

    def with_gradients(product):
        total = jax.value_and_grad(lambda *x: jnp.sin(product(*x)).sum(), (0, 1))
        return jax.tree.leaves(runtime.jit(jax.vmap(total, axes))(scales, x))

    with runtime.using(path):
        for result, expected in zip(with_gradients(sparse), with_gradients(dense), strict=True):
            np.testing.assert_allclose(result, expected, atol=1e-3)


def test_one_gather_reads_a_row_for_all_runs_even_under_two_vmaps():
    matrix, x = Sparse.from_scipy(DENSE), RNG.normal(size=(2, 3, 17, 5)).astype("f")
    with runtime.using("gpu"):
        program = jax.jit(jax.vmap(jax.vmap(matrix.__matmul__)))
        np.testing.assert_allclose(program(x), DENSE @ x, atol=1e-5)
        operands = re.findall(r'stablehlo.gather".*: \(tensor<(\w+)>', program.lower(x).as_text())
    assert set(operands) == {"17x30xf32"}


@pytest.mark.parametrize("self_loops", [0.0, 1, 2.0])
def test_dense_and_sparse_forms_propagate_alike(awkward, self_loops):
    def results(products):
        def propagate(graph, x):
            hop = full_hop(graph)
            steps = [step(x, self_loops) for step in (hop.sum, hop.mean, hop.symmetric)]
            masked = full_hop(graph._replace(edges=jnp.arange(len(graph.senders)) % 2.0))
            return [*steps, masked.sum(x), graph.nodes.T @ x, graph.nodes @ x[:20]]

        with runtime.using(products=products):
            graph = prepare(awkward)
            assert layout.dense_parts(graph) == ["features", "edges"] * (products == "dense")
            return runtime.jit(propagate)(graph, awkward.nodes)

    for result, expected in zip(results("dense"), results("sparse"), strict=True):
        np.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize(("is_quicker", "timed_from"), [(True, 0), (False, 0), (True, 0.9)])
def test_a_trial_decides_where_dense_may_win(is_quicker, timed_from, monkeypatch):
    monkeypatch.setattr(forms, "_seconds", lambda m: (m.dense is None) == is_quicker)
    with runtime.using(products="timed", timed_from=timed_from):
        matrix = forms.in_best_form(Sparse.from_scipy(DENSE))
    assert (matrix.dense is not None) == (is_quicker and not timed_from)


def test_a_large_matrix_stays_sparse():
    with runtime.using(products="dense"):
        assert forms.in_best_form(Sparse.from_scipy(scipy.sparse.eye_array(10**5))).dense is None
