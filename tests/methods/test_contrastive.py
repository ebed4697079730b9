"""CGNN and CR-GNN against dense formulas on the views that they drew, and sampled InfoNCE."""

import jax
import numpy as np
import pytest

from glnoise.graph import Sparse, full_hop, views
from glnoise.methods import Training, cgnn, crgnn
from glnoise.methods.blocks.pairs import Sample, info_nce
from glnoise.models import GCN

KEY = jax.random.key(0)
MODEL = GCN(3, hidden=5, dropout=0.0)
TRAINING = Training(weight_decay=0.0)


@pytest.fixture
def watched(monkeypatch):
    """The settings with which views are drawn, and each view's dense adjacency and features."""
    settings, matrices = [], []

    def watch(draw):
        def watching(key, graph, rate, **manner):
            view = draw(key, graph, rate, **manner)
            a, x = full_hop(view).sum(np.eye(view.nodes.shape[0], dtype=np.float32)), view.nodes
            x = x @ np.eye(50, dtype=np.float32) if isinstance(x, Sparse) else x
            settings.append((rate, manner))
            matrices.append((a[:24, :24], x[:24]))
            return view

        monkeypatch.setattr(views, draw.__name__, watching)

    watch(views.drop_edges)
    watch(views.mask_features)
    return settings, matrices


def contrast(dense, u, v, temperature, within_view):
    def loss(own, other):
        across, within = (
            (dense.unit(own) @ dense.unit(x).T / temperature).exp() for x in (other, own)
        )
        total = across.sum(1) + within_view * (within.sum(1) - within.diag())
        return -(across.diag() / total).log().mean()

    return (loss(u, v) + loss(v, u)) / 2


def overruled(toy, z, logits, labels, threshold):
    """The corrected labels, and how many nodes a majority outvoted, whether like them or not."""
    classes, corrected, outvoted = np.where(toy.train, labels, logits.argmax(1)), labels.copy(), 0
    for node in np.flatnonzero(toy.train & toy.a.any(axis=1)):
        majority = np.bincount(classes[toy.a[node] > 0]).argmax()
        voters = z[(toy.a[node] > 0) & (classes == majority)]
        outvoted += majority != labels[node]
        if (voters @ z[node] > threshold).mean() > threshold:
            corrected[node] = majority
    return corrected, outvoted


def test_cgnn_contrasts_views_and_corrects_labels(toy, toy_task, dense, drawn, compiled, watched):
    method = cgnn(
        MODEL, TRAINING, contrast=0.6, temperature=0.4, threshold=0.9, warmup=5, embedding=4
    )
    shapes = jax.eval_shape(method.init, KEY, toy_task)
    # An earlier correction, which must last.
    working = toy_task.labels.copy()
    working[3] = (working[3] + 1) % 3
    state = shapes._replace(inner=drawn(shapes.inner, 0.6), memory=working)
    run = compiled(toy_task, lambda task, s, epoch: (method.step(KEY, s, task, epoch), watched[1]))

    layers = dense.leaves(state.inner.params)["params"]
    h = dense.gcn(layers["encoder"], dense.tensor(toy.a), dense.tensor(toy.x))
    z, logits = (x.detach().numpy() for x in (dense.unit(h), dense.linear(layers["head"], h)))
    corrected, outvoted = overruled(toy, z, logits, working[:24], 0.9)
    assert 0 < (corrected != working[:24]).sum() < outvoted
    for epoch, labels in ((4, working[:24]), (5, corrected)):
        (stepped, terms), matrices = run(state, epoch)
        np.testing.assert_array_equal(stepped.memory[:24], labels)
        np.testing.assert_array_equal(matrices[0][1], toy.x)
        np.testing.assert_array_equal(matrices[1][0], toy.a)
        u, v = (dense.gcn(layers["encoder"], *map(dense.tensor, view)) for view in matrices)
        expected = {
            "supervised": dense.ce(dense.linear(layers["head"], u), labels)[toy.train].mean(),
            "contrast": 0.6 * contrast(dense, u, v, 0.4, within_view=False),
        }
        dense.assert_step(stepped.inner, terms, expected, layers)
    assert watched[0] == [(0.5, {"both_ways": True}), (0.5, {"columns": False})]


@pytest.mark.parametrize("toy_task", ["padded"], indirect=True)
def test_crgnn_learns_where_its_views_agree(toy, toy_task, dense, drawn, compiled, watched):
    method = crgnn(MODEL, TRAINING, contrast=0.6, temperature=0.4, embedding=4, perturbation=0.35)
    state = drawn(jax.eval_shape(method.init, KEY, toy_task), 0.8, seed=1)

    def run(task, state):
        return method.step(KEY, state, task, 0), method.predict(state, task), watched[1]

    (stepped, terms), logits, matrices = compiled(toy_task, run)(state)
    assert watched[0] == [(0.35, {"both_ways": False}), (0.35, {"columns": True})] * 2
    assert all((one != other).any() for one, other in zip(*matrices[1::2], strict=True))
    np.testing.assert_array_equal(matrices[0][0], matrices[1][0])
    layers = dense.leaves(state.params)["params"]

    def network(a, x):
        h = dense.gcn(layers["encoder"], dense.tensor(a), dense.tensor(x))
        inner = dense.linear(layers["projection0"], h).relu()
        return dense.linear(layers["head"], h), dense.linear(layers["projection1"], inner)

    (first, u), (second, v) = (network(*view) for view in matrices[1::2])
    agreed = toy.train & (first.argmax(1) == second.argmax(1)).numpy()
    assert 0 < agreed.sum() < toy.train.sum()
    expected = {
        "supervised": dense.ce(first, toy.labels)[agreed].mean(),
        "contrast": 0.6 * contrast(dense, u, v, 0.4, within_view=True),
    }
    dense.assert_step(stepped, terms, expected, layers)
    np.testing.assert_allclose(logits[:24], network(toy.a, toy.x)[0].detach(), atol=1e-4)


def test_sampled_info_nce_is_near_the_exact_one_and_ignores_padding(dense, quickly):
    u, noise = np.random.default_rng(0).normal(size=(2, 200, 4)).astype(np.float32)
    v, nodes = u + noise, np.arange(200) < 160

    def estimate(key):
        return info_nce(u, v, nodes, Sample.of(key, nodes, 64), 0.5, within_view=True)

    estimates = np.asarray(quickly(lambda: jax.vmap(estimate)(jax.random.split(KEY, 100)))())
    exact = contrast(dense, dense.tensor(u[:160]), dense.tensor(v[:160]), 0.5, within_view=True)
    assert 0 < estimates.std() < 0.1
    assert estimates.mean() == pytest.approx(exact.item(), abs=0.04)
