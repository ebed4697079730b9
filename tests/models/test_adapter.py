"""Flax modules that were written without glnoise in mind."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np
import pytest

from glnoise import checks, data, methods, models, sweeps, training
from glnoise.errors import UserError
from glnoise.graph import prepare, views, with_node_mask
from glnoise.models.embeddings import last_hidden

# NNX reads private parts of JAX, so it may fail to import beside a newer one.
nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
KEY = jax.random.key(0)


class Linen(nn.Module):
    num_classes: int
    hidden: int = 16
    dropout: float = 0.5

    @nn.compact
    def __call__(self, graph, train):
        graph = jraph.GraphConvolution(nn.Dense(self.hidden), add_self_edges=True)(graph)
        h = nn.relu(nn.BatchNorm(use_running_average=not train)(graph.nodes))
        h = nn.Dropout(self.dropout, deterministic=not train)(h)
        last = jraph.GraphConvolution(nn.Dense(self.num_classes), add_self_edges=True)
        return last(graph._replace(nodes=h))


class Nnx(nnx.Module):
    def __init__(self, in_features, num_classes, hidden=16, dropout=0.5, *, rngs):
        self.num_classes = num_classes
        self.first = nnx.Linear(in_features, hidden, rngs=rngs)
        self.norm = nnx.BatchNorm(hidden, rngs=rngs)
        self.drop = nnx.Dropout(dropout, rngs=rngs)
        self.last = nnx.Linear(hidden, num_classes, rngs=rngs)

    def __call__(self, graph, train):
        h = jraph.GraphConvolution(self.first, add_self_edges=True)(graph).nodes
        h = self.drop(nnx.relu(self.norm(h, use_running_average=not train)))
        return jraph.GraphConvolution(self.last, add_self_edges=True)(graph._replace(nodes=h)).nodes


CATALOGUE = sweeps.Catalogue().add(models={"linen": Linen, "nnx": Nnx})
BOTH = pytest.mark.parametrize("kind", [Linen, Nnx])


def formula(params, a, x):
    """Both modules in evaluation, where `a[i, j]` counts the edges from j to i."""
    leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(params)]
    order = [2, 3, 0, 1, 4, 5] if "Dense_0" in params["params"] else [0, 1, 4, 5, 2, 3]
    b0, w0, shift, scale, b1, w1 = (leaves[i] for i in order)
    a = a + np.eye(len(a))
    a = a / np.sqrt(np.outer(a.sum(1), a.sum(0)))
    h = a @ (x @ w0 + b0)
    h = np.maximum((h - h.mean(0)) / np.sqrt(h.var(0) + 1e-5) * scale + shift, 0)
    return a @ (h @ w1 + b1), h


def counted(graph, kept=True):
    a = np.zeros((30, 30))
    np.add.at(a, (graph.receivers, graph.senders), kept)
    return a


@BOTH
def test_a_module_equals_its_formula_however_the_graph_is_held(kind, awkward, quickly):
    model = models.wrap(kind)(3)
    params = jax.tree.map(lambda x: x + 0.1, quickly(model.init)(KEY, awkward))
    apply, edges = quickly(model.apply), len(awkward.senders)
    expected = formula(params, counted(awkward), awkward.nodes)[0]
    padded = jraph.pad_with_graphs(awkward, 36, edges + 4)
    padded.nodes[30:] = 50
    for graph in (awkward, prepare(awkward), with_node_mask(padded, np.arange(36) < 30)):
        np.testing.assert_allclose(apply(params, graph)[:30], expected, atol=1e-4)
    kept = np.arange(edges) % 3 > 0
    expected = formula(params, counted(awkward, kept), awkward.nodes)[0]
    np.testing.assert_allclose(
        apply(params, awkward._replace(edges=kept * 1.0)), expected, atol=1e-4
    )


@pytest.mark.parametrize("form", [lambda graph: graph, prepare], ids=["plain", "prepared"])
def test_jraphs_convolution_sees_no_dropped_edge(form, awkward, quickly):
    model, graph = models.wrap(Linen(3)), form(awkward)
    params = quickly(model.init)(KEY, graph)

    @quickly
    def on_a_view(graph):
        view = views.drop_edges(KEY, graph, 0.5, both_ways=False)
        return model.apply(params, view), view.globals.hops[0].sum(jnp.eye(30))

    logits, a = on_a_view(graph)
    assert 0.3 < a.sum() / len(awkward.senders) < 0.7
    # The graph's own self-loop stays.
    a += np.diag(counted(awkward).diagonal())
    np.testing.assert_allclose(logits, formula(params, a, awkward.nodes)[0], atol=1e-4)


@BOTH
def test_keys_decide_the_start_and_dropout_and_sparse_features_stay_sparse(kind, awkward, quickly):
    model, graph = models.wrap(kind)(3), prepare(awkward)

    def run(graph, start, drop):
        return model.apply(model.init(start, graph), graph, train=True, rngs={"dropout": drop})

    compiled, other = quickly(run).lower(graph, KEY, KEY).compile(), jax.random.key(1)
    first = compiled(graph, KEY, KEY)
    assert (first != compiled(graph, other, KEY)).any() and (
        first != compiled(graph, KEY, other)
    ).any()
    assert "f32[30,20]" not in compiled.as_text()


@pytest.mark.parametrize("method", ["", "coteaching:", "cpl:"])
@pytest.mark.parametrize("model", ["linen", "nnx"])
def test_a_module_learns_cora_unedited(method, model, real_graph):
    settings = {"epochs": 15} | ({"rounds": 1, "pre_epochs": 5} if method == "cpl:" else {})
    grid, options = sweeps.Grid(budgets=[320], splits=1), {"settings": {"*": settings}}
    cora = real_graph("cora")
    runs = sweeps.sweep(
        cora, sweeps.Curves(), [method + model], grid, catalogue=CATALOGUE, **options
    )
    assert runs["test_accuracy"].min() > 0.65


def test_a_module_passes_the_battery_as_an_encoder():
    checks.check_method("crgnn:linen", catalogue=CATALOGUE)


@pytest.mark.parametrize("kind", ["linen", "nnx"])
def test_an_instance_trains_without_being_wrapped(kind, small, quickly):
    module = Linen(3) if kind == "linen" else Nnx(72, 3, rngs=nnx.Rngs(0))
    before = jax.tree.leaves(module if kind == "nnx" else ())
    method = methods.supervised(module, methods.Training(30))
    split = data.splits.by_budget(KEY, small.labels, 60)
    outcome = quickly(lambda graph: training.train(KEY, method, graph, small.labels, split))(
        small.prepare()
    )
    assert outcome.checkpoint.accuracy > 0.6
    expected = formula(
        outcome.checkpoint.state.params, small.adjacency.toarray(), small.graph.nodes
    )
    np.testing.assert_allclose(outcome.logits, expected[0], atol=1e-3)
    hidden = last_hidden(
        lambda: models.wrap(module).apply(outcome.checkpoint.state.params, small.graph)
    )
    np.testing.assert_allclose(hidden, expected[1], atol=1e-3)
    if kind == "nnx":
        assert type(module.norm) is nnx.BatchNorm
        assert all(x is y for x, y in zip(jax.tree.leaves(module), before, strict=True))


def test_fields_are_settings_and_an_edit_is_a_new_version():
    modules = {"a": Linen, "b": Linen(3, hidden=4), "c": functools.partial(Nnx, hidden=5)}
    catalogue = sweeps.Catalogue().add(models=modules | {"d": models.wrap(Linen(3, dropout=0.1))})
    candidates = sweeps.configure(list("abcd"), sweeps.Protocol(), catalogue=catalogue)
    assert [c.settings["hidden"] for c in candidates] == [16, 4, 5, 16]
    assert "dropout" not in candidates[0].traced and "lr" in candidates[0].traced
    assert len({c.entry.version for c in candidates}) == 4


class TooNarrow(nn.Module):
    num_classes: int

    def __call__(self, graph, train):
        return graph.nodes[:, :2]


class Vague(nn.Module):
    num_classes: int
    inputs: int
    hidden: int


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda graph: models.wrap(TooNarrow(3)).init(KEY, graph), r"a row of 3 .* not \(30, 2\)"),
        (lambda _: models.wrap(nn.Dense), "with a `num_classes`"),
        (lambda _: models.wrap(Vague), "Give defaults to inputs or hidden"),
        (lambda _: CATALOGUE.add(models={"x": dict}), "must be a Flax module"),
        (lambda _: CATALOGUE.add(models={"x": Nnx(2, 2, rngs=nnx.Rngs(0))}), "Give its type"),
    ],
)
def test_a_module_that_cannot_serve_is_refused(attempt, message, awkward):
    with pytest.raises(UserError, match=message):
        attempt(awkward)
