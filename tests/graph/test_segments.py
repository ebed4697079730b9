import jax
import jax.numpy as jnp
import numpy as np
import pytest

from glnoise import runtime
from glnoise.graph import Listed
from glnoise.graph.segments import add_at, gather, inverse


@pytest.fixture(params=["cpu", "tpu"], autouse=True)
def path(request):
    with runtime.using(request.param):
        yield


@pytest.mark.parametrize("seed", range(5))
def test_sums_gathers_and_their_gradients_equal_one_hot_products(seed, quickly):
    rng = np.random.default_rng(seed)
    # From all in one segment to nearly all apart.
    ids = rng.integers(0, [1, 2, 5, 20, 40][seed], (11, 3))
    gaps = np.where(rng.random(ids.shape) < 0.1 * seed, -1, ids)
    total, values = rng.normal(size=(40, 2)).astype("f"), rng.normal(size=(11, 3, 2)).astype("f")

    @quickly
    def both(total, values):
        summed, of_sum = jax.vjp(lambda values: add_at(total, gaps, values), values)
        rows, of_rows = jax.vjp(lambda total: gather(total, ids), total)
        return summed, *of_sum(total), rows, *of_rows(values)

    members, all_members = (x[..., None] == np.arange(40) for x in (gaps, ids))
    expected = [
        total + np.einsum("abn,abc->nc", members, values),
        members @ total,
        total[ids],
        np.einsum("abn,abc->nc", all_members, values),
    ]
    for result, wanted in zip(both(total, values), expected, strict=True):
        np.testing.assert_allclose(result, wanted, atol=1e-5)


def test_inverse_permutations_and_lists_equal_numpys():
    order = np.random.default_rng(0).permutation(30)
    np.testing.assert_array_equal(inverse(jnp.array(order)), np.argsort(order))
    for size in (4, 9):
        ids, used = Listed.of(jnp.array(order < 6), size)
        assert ids[used].tolist() == np.flatnonzero(order < 6)[:size].tolist()
        assert not ids[~used].any()
