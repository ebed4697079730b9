import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from jax._src.interpreters import mlir

from glnoise import audit, data, methods, models, runtime, sweeps, training
from glnoise.errors import UserError
from glnoise.methods.blocks.ridge import left_out
from glnoise.runtime import compiler

# jaxlib 0.10.2 miscompiles some programs above 32,768 rows.
ROWS = 40_000


def test_an_option_that_the_compiler_does_not_know_is_left_out(monkeypatch):
    monkeypatch.setitem(compiler._CPU_OPTIONS, "xla_cpu_of_another_version", True)
    with runtime.on_host():
        options = runtime.compiler_options()
        assert runtime.jit(jnp.square)(3) == 9
    assert "xla_disable_hlo_passes" in options and "xla_cpu_of_another_version" not in options


def test_jit_follows_the_backend_and_nests():
    is_side_by_side = runtime.jit(lambda: runtime.backend().side_by_side)
    for name in ("cpu", "gpu", "cpu"):
        with runtime.using(name):
            assert is_side_by_side() == jax.jit(lambda: is_side_by_side())() == (name == "gpu")


def test_the_environment_names_a_backend_and_unknown_names_are_refused(monkeypatch):
    monkeypatch.setenv("GLNOISE_BACKEND", "TPU")
    with runtime.using(precision="BFloat16"):
        assert runtime.backend().scatter_free and runtime.backend().precision == "bfloat16"
    for wrong in ({"name": "npu"}, {"precision": "half"}):
        with pytest.raises(UserError, match="Choose from"), runtime.using(**wrong):
            runtime.backend()


@pytest.fixture
def products(monkeypatch):
    """The matrix products of every program that is lowered, as lines of its text."""
    lines, lower = [], mlir.lower_jaxpr_to_module

    def spy(*arguments, **options):
        lowered = lower(*arguments, **options)
        lines.extend(
            x for x in str(lowered.module).splitlines() if "dot_general" in x and "f32" in x
        )
        return lowered

    monkeypatch.setattr(mlir, "lower_jaxpr_to_module", spy)
    return lines


def train_links(dataset):
    grid, settings = sweeps.Grid(splits=1, label_rates=[50]), {"epochs": 2, "rounds": 1, "links": 5}
    sweeps.sweep(dataset, sweeps.LinkPrediction(), ["cpl:gae"], grid, settings={"*": settings})


def train_on_confidence_noise(dataset):
    grid = sweeps.Grid(["begin_confidence"], budgets=[20], splits=1)
    sweeps.sweep(dataset, sweeps.Curves(), ["logreg"], grid)


@pytest.mark.parametrize("work", [train_links, train_on_confidence_noise, audit.audit])
def test_every_product_is_in_float32(work, products):
    work(data.generate(nodes=203, classes=2, features=5))
    assert products and all("HIGHEST" in line for line in products)


@pytest.mark.parametrize(
    ("precision", "named"), [("float32", "HIGHEST"), ("tensorfloat32", "HIGH")]
)
def test_training_under_a_users_own_jit_has_the_chosen_precision(precision, named, small):
    split = data.splits.by_budget(jax.random.key(0), small.labels, 20)
    method = methods.supervised(models.GCN(3), methods.Training(2))
    run = jax.jit(lambda key: training.train(key, method, small.graph, small.labels, split).logits)
    with runtime.using(precision=precision):
        lines = run.lower(jax.random.key(0)).as_text().splitlines()
    products = [line for line in lines if "stablehlo.dot_general" in line]
    assert products and all(f"[{named}, {named}]" in line for line in products)


@pytest.mark.device
def test_a_product_and_then_a_sum_over_many_rows():
    x, matrix = (np.random.default_rng(0).random((n, 3), np.float32) for n in (ROWS, 3))
    sums = runtime.jit(jax.vmap(lambda row: jnp.sum((matrix @ row) ** 2)))(x)
    np.testing.assert_allclose(sums, np.square(x @ matrix.T).sum(axis=1), 1e-5)


@pytest.mark.device
def test_the_audits_ridge_on_many_rows():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(ROWS, 3)).astype("f"), rng.integers(0, 3, ROWS)
    x, y = np.column_stack([rows, np.ones(ROWS)]), np.eye(3)[labels]
    solved = np.linalg.solve(x.T @ x + np.eye(4), x.T)
    own = (x * solved.T).sum(axis=1, keepdims=True)
    expected = (x @ (solved @ y) - own * y) / (1 - own)
    np.testing.assert_allclose(left_out(rows, labels, 3, np.ones(1, "f")), expected, atol=1e-4)


@pytest.mark.device
@pytest.mark.parametrize("jit", [jax.jit, runtime.jit])
def test_a_model_that_sums_squares_of_products_on_many_rows(jit):
    dataset = data.generate(nodes=ROWS, classes=3, features=3, degree=3)
    model, graph = models.SAGE(3, layers=1, shrink_logits=True), dataset.prepare()
    params = jax.jit(model.init)(jax.random.key(0), graph)
    own, looped = params["params"], dataset.adjacency + scipy.sparse.eye_array(ROWS)
    means = looped @ dataset.features / looped.sum(axis=1)[:, None]
    h = dataset.features @ np.asarray(own["layer0"]["kernel"])
    h = h + means @ np.asarray(own["layer0_neighbours_kernel"])
    expected = h / np.maximum(np.linalg.norm(h, axis=1, keepdims=True), 1)
    with runtime.precision():
        np.testing.assert_allclose(jit(model.apply)(params, graph), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["gin", "chebnet", "appnp", "gprgnn", "sage"])
def test_a_graph_without_long_rows_gives_the_plain_graphs_logits(name):
    """There a product is one loop, which XLA may let overwrite the rows that it still reads."""
    nodes, model = np.arange(500), models.MODELS[name](3)
    features = np.random.default_rng(0).normal(size=(500, 8))
    ring = data.Dataset.from_arrays("ring", features, [nodes, np.roll(nodes, 1)], nodes % 3)
    expected, params = jax.jit(model.init_with_output)(jax.random.key(0), ring.graph)
    np.testing.assert_allclose(
        runtime.jit(model.apply)(params, ring.prepare()), expected, atol=1e-4
    )
