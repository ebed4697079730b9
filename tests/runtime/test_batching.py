import jax
import jax.numpy as jnp
import numpy as np
import pytest

from glnoise.runtime.batching import run_by_run, when


@pytest.mark.parametrize("conditions", [[False, False], [False, True], [True, True]])
def test_rare_work_is_skipped_unless_a_run_needs_it(conditions):
    calls = []

    def run(condition, x):
        return when(condition, lambda: jax.debug.callback(lambda: calls.append(1)) or 2 * x, x)

    results = jax.jit(jax.vmap(run))(np.array(conditions), np.array([1.0, 5.0]))
    np.testing.assert_array_equal(results, np.where(conditions, [2, 10], [1, 5]))
    jax.effects_barrier()
    assert len(calls) == any(conditions)


def test_neither_rare_nor_bulky_work_copies_what_runs_share():
    shared, scales = np.arange(77.0, dtype="f").reshape(7, 11), np.array([1, 2, 3], "f")

    def run(shared, scale):
        bulky = run_by_run(lambda: jnp.sqrt(scale + shared).sum())
        return when(scale > 1, lambda: bulky + shared.sum(), bulky)

    program = jax.jit(jax.vmap(run, (None, 0)))
    expected = [np.sqrt(scale + shared).sum() + (scale > 1) * shared.sum() for scale in scales]
    np.testing.assert_allclose(program(shared, scales), expected, 1e-5)
    assert "3x7x11" not in program.lower(shared, scales).as_text()
