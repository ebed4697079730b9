"""A results folder never serves runs that other code, or other settings of JAX, made."""

import functools
import importlib
import subprocess
import sys

import jax
import numpy as np
import optax
import pandas as pd
import pytest

from glnoise import data, methods, noise, sweeps
from glnoise.errors import UserError
from glnoise.sweeps.fingerprint import fingerprint

SOURCE = """
import flax.linen as nn
import jax
import numpy as np
import optax
import types
from glnoise import losses, methods, models

SCALE, TABLE, ADAM, NAMES = 1.0, np.array([1, 2]), optax.adam(0.1), {"a", "b", "c"}

CONFIG = types.SimpleNamespace(q=7)
flipped = jax.custom_vjp(lambda x: x * CONFIG.q)
flipped.defvjp(lambda x: (x, None), lambda _, g: (-g,))

@jax.jit
def squash(x, power=2):
    return SCALE * x**power if "a" in NAMES else squash(flipped(x))

class Net(models.Model):
    width: int = 4

    @nn.compact
    def __call__(self, graph, train=False):
        return models.Linear(self.num_classes)(graph.nodes) + 0.5

class Loss(losses.Loss):
    def formula(self, log_p, _):
        return -log_p * TABLE[0]

def build(model, training, *, strength=0.3):
    return methods.supervised(model, training) if squash(1.0) else ADAM

THINGS = methods.Recipe(build), Net, methods.Recipe.from_loss(Loss)
"""


def defined(source):
    names = {"__name__": "a_notebook"}
    exec(source, names)
    return names["THINGS"]


@pytest.mark.parametrize(
    "edit",
    [
        ("= 1.0,", "= 2.0,"), ("[1, 2]", "[1, 3]"), ("adam(0.1)", "adam(0.2)"), ('"c"', '"d"'),
        ("power=2", "power=3"), ("SCALE * x", "SCALE + x"), ("+ 0.5", "+ 0.6"), ("-log_p", "log_p"),
        ("strength=0.3", "strength=0.4"), ("methods.supervised", "methods.descend"),
        ("q=7", "q=8"), ("(-g,)", "(g,)"),
    ],
)  # fmt: skip
def test_any_edit_that_code_can_reach_is_a_new_version(edit):
    assert fingerprint(defined(SOURCE.replace(*edit))) != fingerprint(defined(SOURCE))


def test_comments_use_and_the_process_do_not_matter(small):
    things = defined("# A comment.\n" + SOURCE)
    before = fingerprint(things)
    jax.eval_shape(things[1](3).init, jax.random.key(0), small.graph)
    things[0].method(things[1], 3, things[0].settings(things[1]))
    program = (
        "from glnoise.sweeps.fingerprint import fingerprint;"
        f"exec({SOURCE!r}, names := {{'__name__': 'a_notebook'}});"
        "print(fingerprint(names['THINGS']))"
    )
    other = subprocess.check_output([sys.executable, "-c", program], text=True).strip()
    assert before == fingerprint(things) == other


def test_a_dataset_that_the_code_names_is_the_same_after_a_sweep():
    dataset = data.generate(nodes=100)
    before = fingerprint(lambda: dataset.num_classes)
    assert dataset.checksum and fingerprint(lambda: dataset.num_classes) == before


def test_what_a_librarys_function_was_given_counts():
    partials = [functools.partial(noise.transition, matrix=np.eye(2) * n) for n in (1, 2)]
    assert (
        len({*map(fingerprint, [*partials, optax.adam, optax.sgd, pd.Series([1]), pd.Series([2])])})
        == 6
    )


@pytest.mark.parametrize("line", ["from . import h", "from own import h", "import own.h as h"])
def test_a_module_that_is_imported_on_the_first_call_counts(line, tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "user.py").write_text(f"def f():\n    {line}\n    return h.VALUE\n")
    monkeypatch.syspath_prepend(tmp_path)
    versions = []
    for value in (1, 100):
        (tmp_path / "own" / "h.py").write_text(f"VALUE = {value}")
        importlib.invalidate_caches()
        f = importlib.import_module("own.user").f
        versions.append(fingerprint(f))
        assert f() == value and fingerprint(f) == versions[-1]
        for name in ("own", "own.user", "own.h"):
            del sys.modules[name]
    assert versions[0] != versions[1]


def test_an_edited_method_in_python_is_not_served_its_old_runs(run_sweep, tmp_path, caplog):
    def run(teleport):
        def mine(num_classes, schedule):
            return methods.labelprop_nl(num_classes, schedule, teleport=teleport)

        catalogue = sweeps.Catalogue().add(methods={"mine": methods.Recipe(mine, None)})
        return run_sweep(["mine"], options={"catalogue": catalogue, "out": tmp_path})

    pd.testing.assert_frame_equal(run(0.1), run(0.1))
    assert "0 trained, 2 reused" in caplog.text
    with pytest.raises(UserError, match="mine > version"):
        run(0.9)


@pytest.mark.parametrize(("early", "late"), [("import helper", "pass"), ("", "import helper")])
def test_a_plugins_imports_are_part_of_its_version(early, late, run_cheaply, tmp_path, monkeypatch):
    (plugin := tmp_path / "plugin.py").write_text(
        f"{early}\ndef mine(key, labels, rate):\n    {late}\n    return helper.move(labels)\n"
        "NOISES = {'mine': mine}"
    )
    monkeypatch.syspath_prepend(tmp_path)

    def run(result):
        (tmp_path / "helper.py").write_text(f"def move(labels):\n    return {result}\n")
        sys.modules.pop("helper", None)
        importlib.invalidate_caches()
        options = {"catalogue": sweeps.Catalogue().add_file(plugin), "out": tmp_path / "out"}
        run_cheaply(noise=["mine"], options=options)

    run("labels")
    run("labels")
    with pytest.raises(UserError, match="mine > version"):
        run("(labels + 1) % 3")
    del sys.modules["helper"]


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("jax_enable_x64", True),
        ("jax_threefry_partitionable", False),
        ("jax_default_prng_impl", "rbg"),
    ],
)
def test_jaxs_global_settings_change_no_row(setting, value, run_sweep):
    expected, before = run_sweep(["logreg"], noise=["uniform"]), getattr(jax.config, setting)
    jax.config.update(setting, value)
    try:
        pd.testing.assert_frame_equal(run_sweep(["logreg"], noise=["uniform"]), expected)
    finally:
        jax.config.update(setting, before)
