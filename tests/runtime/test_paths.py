"""Every method on the accelerators' paths: its results, and the program that it lowers to."""

import functools
import re

import jax
import numpy as np
import pytest

from glnoise import data, methods, models, noise, runtime, sweeps, training

RUNS, BUDGET = 5, 60
# A few epochs, in which every stage and late phase takes part.
BRIEF = {"epochs": 4, "pre_epochs": 3, "warmup": 1, "ramp": 2, "rounds": 2, "stages": 2}
BRIEF |= {"hidden": 16, "embedding": 16, "feedforward": 8, "clusters": 10, "negatives": 32}
BRIEF |= {"order": 1, "steps": 2, "samples": 2, "passes": 3, "walk_steps": 5, "linear_steps": 8}
BRIEF |= {"select": "last"}
# Between them, these use each kind of product, loop and rare branch.
CORE = ["gcn", "chebnet", "gat", "appnp", "sage_maxpool", "labelprop", "coteaching", "auto"]
CORE += ["nrgnn", "icgnn", "cgnn", "r2lp", "cpl", "grafn"]
DENSE = ["gcn", "chebnet", "cgnn"]
NAMES = [name for name in [*models.MODELS, *methods.METHODS] if name != "ce"]


@pytest.fixture(scope="module")
def traced(small):
    """Traces five runs that differ in key, split, labels and rates, as the backend takes them."""
    with runtime.on_host():
        keys = jax.random.split(jax.random.key(0), RUNS)
        splits = jax.vmap(lambda key: data.splits.by_budget(key, small.labels, BUDGET))(keys)
        labels = jax.vmap(lambda key: noise.pair(key, small.labels, 0.1, num_classes=3))(keys)
        jobs = jax.device_get((np.arange(RUNS), splits, labels))

    def trace(name, **options):
        [candidate] = sweeps.configure([name], sweeps.Protocol())
        candidate = candidate.override({n: x for n, x in BRIEF.items() if n in candidate.settings})
        graph, prepare = small.prepare(), candidate.method(3).prepare
        settings = {n: np.full(RUNS, x, np.float32) for n, x in candidate.traced.items()}

        def run(graph, prepared, job):
            (seed, split, labels), settings = job
            arguments = jax.random.key(seed), candidate.method(3, settings), graph, labels, split
            logits, best = training.train(*arguments, prepared=prepared, max_train=BUDGET)
            return logits, best.epochs_run, best.diverged

        def runs(graph, prepared, jobs):
            return runtime.batching.for_each(functools.partial(run, graph, prepared), jobs)

        arguments = graph, prepare(graph) if prepare else None, (jobs, settings)
        return jax.jit(runs, **options).trace(*arguments), arguments

    return trace


def results(program, arguments):
    # Without LLVM's optimiser, a CPU compiles in half the time.
    is_cpu = runtime.platform() == "cpu"
    options = {"xla_backend_optimization_level": 0} if is_cpu else {}
    return jax.device_get(program.lower().compile(options)(*arguments))


def operations_in_loops(module):
    """The names of the operations within a `while`, whatever calls lie between."""
    functions = {function.name.value: function for function in module.body.operations}

    @functools.cache
    def of_function(name, in_loop):
        # `backward` inverts its matrix once, before training, and that has loops of its own.
        return set() if "pinv" in name and not in_loop else within(functions[name], in_loop)

    def within(outer, in_loop):
        found = set()
        for inner in (x for region in outer.regions for block in region for x in block):
            name = inner.operation.name
            found |= within(inner, in_loop or name == "stablehlo.while")
            found |= of_function(inner.callee.value, in_loop) if name == "func.call" else set()
            found |= {name} if in_loop else set()
        return found

    return of_function("main", False)


@pytest.fixture(scope="module")
def check(traced, small):
    """Compares a method on the present path with the CPU's, and returns it lowered."""

    @functools.cache
    def on_the_cpu(name):
        with runtime.on_host():
            return results(*traced(name))

    def check(name, platform):
        (expected, epochs, diverged), (program, arguments) = on_the_cpu(name), traced(name)
        logits, *rest = results(program, arguments)
        assert not diverged.any()
        np.testing.assert_allclose(logits, expected, atol=1e-3 * abs(expected).max())
        np.testing.assert_array_equal(rest, [epochs, diverged])
        lowered = program.lower(lowering_platforms=(platform,))
        shapes = re.findall(r"<([\dx]+)xf32", lowered.as_text())
        copies = sorted(map(str, [RUNS, *small.features.shape]))
        # dndnet learns a perturbation of every feature.
        assert any(sorted(x.split("x")) == copies for x in set(shapes)) == (name == "dndnet")
        return lowered

    return check


def cases():
    """By name, so that one worker compiles a method's reference."""
    for name in NAMES:
        yield name, "tpu", "sparse"
        mark = pytest.mark.device if name in CORE else pytest.mark.exhaustive
        yield pytest.param(name, "gpu", "sparse", marks=mark)
        mark = pytest.mark.device if name in DENSE else pytest.mark.exhaustive
        yield pytest.param(name, "tpu", "dense", marks=mark)


@pytest.mark.parametrize(("name", "path", "products"), list(cases()))
def test_a_method_on_an_accelerators_path(name, path, products, check):
    with runtime.using(path, products=products):
        lowered = check(name, "cuda" if path == "gpu" else path)
    repeated = operations_in_loops(lowered.compiler_ir())
    assert "stablehlo.add" in repeated
    if path == "tpu":
        assert "stablehlo.scatter" not in repeated
    elif name == "gcn":
        assert "stablehlo.scatter" in repeated
