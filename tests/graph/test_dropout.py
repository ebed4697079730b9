import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

from glnoise.graph import Sparse, dropout


def masks(rate, keys=20, shape=(500, 64)):
    keys = jax.vmap(jax.random.key)(jnp.arange(keys))
    return np.array(
        jax.vmap(lambda k: dropout(k, jnp.ones(shape), rate, jnp.arange(shape[0])))(keys)
    )


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.8])
def test_the_rate_and_the_scale(rate):
    dropped = masks(rate)
    assert scipy.stats.binomtest(int((dropped == 0).sum()), dropped.size, rate).pvalue > 1e-3
    np.testing.assert_allclose(dropped[dropped > 0], 1 / (1 - rate), rtol=1e-6)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_masks_are_independent_across_keys_nodes_and_columns(axis):
    lines = np.moveaxis(masks(0.5) - 1, axis, 0)
    lines = lines.reshape(len(lines), -1)
    z = (lines @ lines.T)[np.triu_indices(len(lines), 1)] / np.sqrt(lines.shape[1])
    assert abs(z).max() < 5.5
    assert abs(z.std() - 1) < 4 / np.sqrt(2 * len(z))


def test_a_mask_follows_the_node_and_not_its_row_or_storage(awkward):
    key, ids, x = jax.random.key(0), np.arange(30), awkward.nodes
    expected = dropout(key, x, 0.5, ids)
    np.testing.assert_array_equal(dropout(key, x[::-3], 0.5, ids[::-3]), expected[::-3])
    sparse = dropout(key, Sparse.from_scipy(x), 0.5, ids)
    np.testing.assert_array_equal(sparse.to_scipy().toarray(), expected)
