"""Each phase of each method fits the run, and `class_balance` reaches each method's loss."""

import dataclasses

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import pytest

from glnoise import data, methods, models, sweeps, training
from glnoise.errors import UserError
from glnoise.methods import Method, Schedule, Task
from tests.training.test_run import BRIEF

KEY = jax.random.key(0)
PROTOCOLS = [
    sweeps.Curves(), sweeps.Pitfalls(), sweeps.NoisyGL(), sweeps.FewLabels(), sweeps.PseudoLabels()
]  # fmt: skip


@pytest.mark.parametrize("epochs", [None, 100, 10])
@pytest.mark.parametrize("protocol", PROTOCOLS, ids=lambda protocol: protocol.name)
def test_every_phase_starts_in_time_to_be_selected(protocol, epochs):
    changes = [{"*": {"epochs": epochs}}] if epochs else []
    for candidate in sweeps.configure(list(methods.METHODS), protocol, changes):
        for dataset in ("", *data.NAMES):
            acting = protocol.settle(candidate, dataset)
            settings, method = acting.settings, acting.method(3)
            for phase in {"warmup", "ramp"} & settings.keys():
                # A ramp may last the whole run. What follows a warm-up needs epochs of its own.
                assert settings[phase] <= settings["epochs"] * (0.95 if phase == "warmup" else 1)
                # Patience must not end the run before.
                assert method.warmup >= settings[phase] // (2 if phase == "ramp" else 1)
                assert type(settings[phase]) is int


def test_patience_counts_from_the_last_phase():
    def predict(steps, task):  # Right at first, and then only after the warm-up.
        return jax.nn.one_hot(jnp.array([steps != 1, steps < 24], int), 2)

    method = Method(lambda *_: 0, lambda _, n, *__: (n + 1, {}), predict, Schedule(99, 5, "loss"))
    task, labels = (
        Task(None, jnp.full(2, -1), jnp.zeros(2, bool), jnp.ones(2, bool)),
        jnp.zeros(2, int),
    )
    assert training.fit(KEY, method, task, labels).epochs_run == 6
    assert training.fit(KEY, method._replace(warmup=20), task, labels).epoch > 20


def test_only_a_default_warmup_shrinks():
    short = methods.Training(epochs=100)
    assert methods.cgnn(models.GCN(3), short).warmup == 90
    assert methods.cgnn(models.GCN(3), short, warmup=180).warmup == 180
    [candidate] = sweeps.configure(["cgnn"], sweeps.Curves(), [{"cgnn": {"warmup": 95}}])
    assert sweeps.Curves().settle(candidate, "").settings["warmup"] == 95


def test_balanced_weights_are_scikit_learns(toy, toy_task):
    weights = pytest.importorskip("sklearn.utils.class_weight").compute_sample_weight
    found = toy_task._replace(class_balance=True).weights(5)
    np.testing.assert_allclose(
        found[:24][toy.train], weights("balanced", toy.labels[toy.train]), 1e-6
    )
    assert not found[~toy_task.train].any()


@pytest.mark.parametrize("name", methods.METHODS)
def test_every_methods_loss_reads_the_class_weights(name, small, monkeypatch):
    [candidate] = sweeps.configure([name], sweeps.Protocol(), [{name: {"class_balance": True}}])
    candidate = candidate.override({n: x for n, x in BRIEF.items() if n in candidate.settings})
    method, graph, seen, weights = candidate.method(3), small.prepare(), [], Task.weights
    monkeypatch.setattr(Task, "weights", lambda *x: seen.append(x[0].class_balance) or weights(*x))
    split = data.splits.by_budget(KEY, small.labels, 60)
    jax.eval_shape(lambda: training.train(KEY, method, graph, small.labels, split))
    # A method of rounds ends by reporting a loss that trains nothing.
    assert seen and all(seen[:-1] if "rounds" in candidate.settings else seen)


def test_a_method_that_ignores_the_weights_lacks_the_setting():
    assert "class_balance" not in methods.Recipe(methods.supervised).settings(models.GCN)


@pytest.mark.parametrize("name", ["grace", "bgrl", "cp"])
def test_each_run_learns_its_own_embedding(name, small, quickly):
    [candidate] = sweeps.configure([name], sweeps.Protocol())
    candidate = candidate.override({n: x for n, x in BRIEF.items() if n in candidate.settings})
    method, nobody = candidate.method(3), np.zeros(400, bool)

    @quickly
    def setup(key, graph):
        task = Task(graph, jnp.full(400, -1), nobody, nobody, max_train=1)
        return method.setup(key, task._replace(fit=lambda *x: training.fit(*x, task.labels)))

    first, second = (setup(key, small.prepare()) for key in jax.random.split(KEY))
    assert method.prepare is None and not candidate.entry.recipe.deterministic
    assert (first != second).any()


@pytest.mark.parametrize("name", ["auto", "cpl", "cgnn", "forward"])
def test_a_method_that_sums_over_all_nodes_asks_for_the_padding_mask(name, small):
    method = sweeps.configure([name], sweeps.Protocol())[0].method(3)
    padded, labels = jraph.pad_with_graphs(small.graph, 410, 2000), np.pad(small.labels, (0, 10))
    split = data.Split(*np.pad(data.splits.by_budget(KEY, small.labels, 60), ((0, 0), (0, 10))))
    with pytest.raises(UserError, match="with_node_mask"):
        jax.eval_shape(lambda: training.train(KEY, method, padded, labels, split))


def test_gin_learns_where_nodes_have_many_neighbours():
    dataset = data.generate(nodes=600, classes=3, features=200, degree=60)
    # Counts, as in a bag of words.
    counts = dataclasses.replace(dataset, features=np.abs(dataset.features) * 5)
    grid, settings = sweeps.Grid(budgets=[100], splits=2), {"gin": {"epochs": 40}}
    runs = sweeps.sweep(counts, sweeps.Curves(), ["gin"], grid, settings=settings)
    assert runs["val_accuracy"].min() > 0.7


def test_dndnets_consistency_term_acts_by_default(small, quickly):
    def build(**settings):
        return methods.dndnet(models.MLP(3, hidden=16), methods.Training(60), steps=2, **settings)

    graph, split = small.prepare(), data.splits.by_budget(KEY, small.labels, 60)
    task = Task(graph, np.where(split.train, small.labels, -1), *split[:2], build().prepare(graph))

    @quickly
    def terms(task):
        state = training.fit(KEY, build(), task, jnp.full(400, -1)).state
        return [m.step(KEY, state, task, 60)[1] for m in (build(), build(confidence=1.0))]

    ours, as_its_authors_code = terms(task)
    assert ours["consistency"] > 0 == as_its_authors_code["consistency"]
