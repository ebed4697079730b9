"""GraFN and its baselines against dense formulas, on the views that they drew."""

import jax
import numpy as np
import pytest

from glnoise import training
from glnoise.graph import features, full_hop, views
from glnoise.methods import (
    Method,
    Schedule,
    Training,
    TrainState,
    bgrl,
    cgpn,
    glp,
    grace,
    grafn,
    grand,
)
from glnoise.methods.blocks.pairs import Sample, info_nce
from glnoise.methods.blocks.probe import probe
from glnoise.methods.few.cgpn import PoissonPair
from glnoise.methods.few.grafn import support
from glnoise.models import MLP, NormalisedGCN
from glnoise.models.grand import RandomPropagation

KEY = jax.random.key(0, impl="rbg")
TRAINING = Training(weight_decay=0.0)


@pytest.fixture
def task(toy_tasks):
    return toy_tasks["padded"]


@pytest.fixture
def watched(monkeypatch):
    """The rates at which views are drawn, and each view's dense adjacency and features."""
    rates, matrices, perturb = [], [], views.perturb

    def watching(key, graph, *own):
        view = perturb(key, graph, *own)
        a = features.dense(full_hop(view).adjacency)[:24, :24] - np.eye(24)
        rates.append(own)
        matrices.append((a, features.dense(view.nodes)[:24]))
        return view

    monkeypatch.setattr(views, "perturb", watching)
    return rates, matrices


def prelu(layer, h):
    return h.relu() - layer["negative_slope"] * (-h).relu()


def encode(dense, layers, view):
    a, h = map(dense.tensor, view)
    for index in range(2):
        h, norm = dense.normalised(a) @ h @ layers[f"layer{index}"]["kernel"], f"norm{index}"
        h = (h - h.mean(0)) / (h.var(0, correction=0) + 1e-5).sqrt()
        h = prelu(layers[f"slope{index}"], h * layers[norm]["scale"] + layers[norm]["bias"])
    return h


def contrast(dense, u, v, temperature):
    def loss(own, other):
        across, within = (
            (dense.unit(own) @ dense.unit(x).T / temperature).exp() for x in (other, own)
        )
        return -(across.diag() / (across.sum(1) + within.sum(1) - within.diag())).log().mean()

    return (loss(u, v) + loss(v, u)) / 2


def test_grafn(toy, task, dense, drawn, compiled, watched, monkeypatch):
    supports = []

    def watching(*arguments):
        supports.append(support(*arguments))
        return supports[-1]

    monkeypatch.setattr("glnoise.methods.few.grafn.support", watching)
    # No label has the fourth class.
    method = grafn(NormalisedGCN(4, hidden=5), TRAINING, label_consistency=0.7, confidence=0.5)
    state = drawn(jax.eval_shape(method.init, KEY, task), 0.8)

    def run(task, state, memory):
        stepped = method.step(KEY, state, task._replace(memory=memory), 0)
        return stepped, method.predict(state, task), watched[1], supports

    run, layers = compiled(task, run), dense.leaves(state.params)["params"]
    pseudo = np.where(np.isin(np.arange(29), [1, 10, 14]), 2, task.labels)
    for memory in (task.labels, pseudo):
        (stepped, terms), logits, matrices, [(ids, members)] = run(state, memory)
        sizes = np.bincount(toy.labels[toy.train])
        assert members.sum(0).tolist() == [sizes.min()] * 3 + [0] and sizes.max() > sizes.min()
        ids = ids[members.any(1)]
        assert len(set(ids)) == len(ids) and toy.train[ids].all()

        strong, weak = (encode(dense, layers["encoder"], view) for view in matrices)
        z, weak_z = dense.unit(strong), dense.unit(weak)
        given = dense.tensor(toy.labels[:, None] == np.arange(3))
        p, q = ((h @ h[ids].T / 0.1).softmax(1) @ given[ids] for h in (z, weak_z.detach()))
        is_sure = toy.train | (q.max(1).values > 0.5).numpy()
        assert toy.train.sum() < is_sure.sum() < 24
        targets = given + dense.tensor(~toy.train)[:, None] * q * (q >= 1e-4)
        fits = sum(dense.ce(dense.linear(layers["head"], h), memory[:24]) for h in (strong, weak))
        expected = {
            "supervised": fits[memory[:24] >= 0].mean() / 2,
            "label_consistency": -0.7 * (targets * p.log()).sum(1)[is_sure].mean(),
            "node_consistency": 0.5 * (2 - 2 * (z * weak_z).sum(1).mean()),
        }
        dense.assert_step(stepped, terms, expected, layers)

    assert watched[0] == [(0.5, 0.5), (0.2, 0.2)]
    for a, x in matrices:
        kept = x.any(axis=0)
        np.testing.assert_array_equal(x, toy.x * kept)
        assert kept.sum() < toy.x.any(axis=0).sum() and (a <= toy.a).all() and (a != a.T).any()
    clean = dense.linear(layers["head"], encode(dense, layers["encoder"], (toy.a, toy.x)))
    np.testing.assert_allclose(logits[:24], clean.detach(), atol=1e-4)


def test_grafn_draws_its_supports_evenly_within_each_class(toy, task, compiled):
    def draw(task):
        keys = jax.random.split(KEY, 1000)
        return jax.vmap(lambda key: support(key, task.listed(), task.labels, 3))(keys)

    ids, members = compiled(task, draw)()
    sizes = np.bincount(toy.labels[toy.train])
    expected = toy.train * sizes.min() / sizes[toy.labels]
    shares = np.bincount(ids[members.any(axis=2)], minlength=24) / 1000
    np.testing.assert_allclose(shares, expected, atol=0.06)


def test_grand_learns_the_sharpened_mean_of_its_passes(toy, task, dense, compiled, monkeypatch):
    def noise(key):
        return jax.random.normal(key, (29, 3))

    monkeypatch.setattr(
        "glnoise.methods.few.grand.with_dropout", lambda _, key, z, graph: z["z"] + noise(key)
    )
    method = grand(RandomPropagation(3), TRAINING, samples=3, consistency=0.7, temperature=0.3)
    params = {"z": np.random.default_rng(0).normal(size=(29, 3)).astype(np.float32)}

    def run(task):
        state = TrainState(params, TRAINING.optimiser().init(params))
        return method.step(KEY, state, task, 0), jax.lax.map(noise, jax.random.split(KEY, 3))

    (stepped, terms), noises = compiled(task, run)()
    leaves = dense.leaves(params)
    passes = (leaves["z"] + dense.tensor(noises))[:, :24]
    target = passes.softmax(2).mean(0).detach() ** (1 / 0.3)
    target /= target.sum(1, keepdim=True)
    expected = {
        "supervised": sum(dense.ce(z, toy.labels)[toy.train].mean() for z in passes) / 3,
        "consistency": 0.7 * (passes.softmax(2) - target).square().sum(2).mean(),
    }
    dense.assert_step(stepped, terms, expected, leaves)


def test_glp_trains_an_mlp_on_filtered_features(toy, task, dense, drawn, compiled):
    model = MLP(3, hidden=5, dropout=0.0, input_dropout=0.0)
    method = glp(model, TRAINING, strength=3)

    def ready(task):
        return task._replace(prepared=method.prepare(task.graph))

    def run(task, state):
        return method.step(KEY, state, ready(task), 0), method.predict(state, ready(task))

    state = drawn(jax.eval_shape(lambda: method.init(KEY, ready(task))), 0.8)
    (stepped, terms), logits = compiled(task, run)(state)
    layers = dense.leaves(state.params)["params"]
    x = dense.normalised(dense.tensor(toy.a)).matrix_power(3) @ dense.tensor(toy.x)
    z = dense.linear(layers["layer1"], dense.linear(layers["layer0"], x).relu())
    expected = {"supervised": dense.ce(z, toy.labels)[toy.train].mean()}
    dense.assert_step(stepped, terms, expected, layers)
    np.testing.assert_allclose(logits[:24], z.detach(), atol=1e-4)


def test_cgpn(toy, task, dense, drawn, compiled):
    method = cgpn(PoissonPair(3, hidden=4, dropout=0.0), TRAINING)
    state = drawn(jax.eval_shape(method.init, KEY, task), 0.4)

    def run(task, state):
        return method.step(KEY, state, task, 0), method.predict(state, task)

    (stepped, terms), logits = compiled(task, run)(state)
    layers, x = dense.leaves(state.params)["params"], dense.tensor(toy.x)
    h, scorer = x @ layers["attention_kernel"], layers["attention"]
    scores = h @ scorer[:4] + (h @ scorer[4:]).T
    is_heard = dense.tensor(toy.a + np.diag(~toy.a.any(axis=1)))
    m = (scores.maximum(0.1 * scores) + is_heard.log()).softmax(1)
    y = toy.labels[:, None] == np.arange(3)
    sources = dense.tensor((y - y[toy.train].mean(axis=0)) * toy.train[:, None])
    u = 0 * sources
    for repeat in range(1, 11):
        u = m.T @ u + sources + (repeat == 7) * x @ layers["feature_map"]["kernel"]
    g = dense.linear(layers["layer1"], m @ dense.linear(layers["layer0"], m @ x).relu())
    divergence = (u.softmax(1) * (u.log_softmax(1) - g.log_softmax(1))).sum(1)
    # The cosine has no gradient at the zero row of an isolated, featureless node.
    live = u * (u != 0).any(1, keepdim=True)
    expected = {
        "poisson": 0.9 * dense.ce(u, toy.labels)[toy.train].mean(),
        "convolution": dense.ce(g, toy.labels)[toy.train].mean(),
        "agreement": divergence[~toy.train].mean(),
        "contrast": 1.3 * contrast(dense, live[~toy.train], g[~toy.train], 0.5),
    }
    dense.assert_step(stepped, terms, expected, layers)
    np.testing.assert_allclose(logits[:24], u.detach(), atol=1e-4)


def test_grace_contrasts_projections(toy, task, dense, drawn, compiled, watched, monkeypatch):
    monkeypatch.setattr("glnoise.methods.few.grace.probe", lambda encoder, *_: encoder)
    method = grace(3, Schedule(), embedding=3, prelu=True, pre_decay=0.0, second_edges=0.1)
    state = drawn(jax.eval_shape(method.init, KEY, task), 0.6)

    def run(task, state):
        return method.step(KEY, state, task, 0), method.predict(state, task), watched[1]

    (stepped, terms), embeddings, matrices = compiled(task, run)(state)
    assert watched[0] == [(0.3, 0.2), (0.4, 0.1)] and method.schedule.epochs == 200
    layers = dense.leaves(state.params)["params"]
    assert layers["layer0"]["kernel"].shape == (50, 6)

    def embed(view):
        a, h = map(dense.tensor, view)
        for name in ("layer0", "layer1"):
            h = prelu(layers["PReLU_0"], dense.linear(layers[name], dense.normalised(a) @ h))
        return h

    def project(h):
        inner = dense.linear(layers["projection0"], h)
        return dense.linear(layers["projection1"], inner.where(inner > 0, inner.expm1()))

    u, v = (project(embed(view)) for view in matrices)
    dense.assert_step(stepped, terms, {"contrast": contrast(dense, u, v, 0.4)}, layers)
    np.testing.assert_allclose(embeddings[:24], embed((toy.a, toy.x)).detach(), atol=1e-4)


def test_bgrl_predicts_a_target_that_follows_it(toy, task, dense, compiled, watched, monkeypatch):
    monkeypatch.setattr("glnoise.methods.few.bgrl.probe", lambda encoder, *_: encoder)
    method = bgrl(3, Schedule(), embedding=3, momentum=0.6, pre_epochs=100, pre_lr=0.1)
    shapes, rng = jax.eval_shape(method.init, KEY, task), np.random.default_rng(0)
    learned, target = jax.tree.map(lambda x: rng.normal(0, 0.8, x.shape).astype("f"), shapes[:2])

    def run(task, state, epoch):
        return method.step(KEY, state, task, epoch), method.predict(state, task), watched[1]

    run, (online, predictor) = compiled(task, run), (x["params"] for x in dense.leaves(learned))

    def cosine(own, other):
        h = dense.linear(predictor["Linear_0"], encode(dense, online, own))
        h = dense.linear(predictor["Linear_1"], prelu(predictor["PReLU_0"], h))
        aim = encode(dense, jax.tree.map(dense.tensor, target["params"]), other)
        return (dense.unit(h) * dense.unit(aim)).sum(1).mean()

    for epoch, rate in ((4, 0.04), (70, 0.025)):
        adam, decay, schedule = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes.opt_state)
        optimiser = adam, decay, schedule._replace(count=np.int32(epoch))
        state = type(shapes)(learned, target, optimiser)
        (stepped, terms), embeddings, matrices = run(state, epoch)
        expected = {"bootstrap": 2 - cosine(*matrices) - cosine(*matrices[::-1])}
        dense.assert_step(stepped, terms, expected, (online, predictor))

        # Adam's first step moves each parameter by the learning rate.
        moves = jax.tree.map(lambda x, y: np.abs(x - y).ravel(), stepped.learned, learned)
        assert np.median(np.concatenate(jax.tree.leaves(moves))) == pytest.approx(rate, 1e-3)
        kept = 1 - 0.2 * (1 + np.cos(np.pi * epoch / 100))
        trees = stepped.target, target, stepped.learned[0]
        for new, old, aim in zip(*map(jax.tree.leaves, trees), strict=True):
            np.testing.assert_allclose(new, kept * old + (1 - kept) * aim, atol=1e-5)
    assert watched[0] == [(0.3, 0.2), (0.4, 0.4)]
    clean = encode(dense, online, (toy.a, toy.x))
    np.testing.assert_allclose(embeddings[:24], clean.detach(), atol=1e-4)


def test_the_probe_equals_liblinear_at_each_cost(toy, task, compiled):
    linear_model = pytest.importorskip("sklearn.linear_model")
    start = np.random.default_rng(0).normal(size=(29, 6)).astype(np.float32)
    # Four epochs add 0 + 1 + 2 + 3 tenths.
    encoder = Method(
        lambda key, task: start,
        lambda key, z, task, epoch: (z + epoch / 10, {}),
        lambda z, task: z,
        Schedule(4),
    )
    method = probe(encoder, 3, Schedule(select="accuracy"))
    assert method.schedule == Schedule(21, 0, "accuracy")

    def run(task):
        task = task._replace(fit=lambda *stage: training.fit(*stage, task.labels))
        task = task._replace(derived=method.setup(KEY, task))

        def epoch(state, number):
            state, _ = method.step(KEY, state, task, number)
            return state, method.predict(state, task)

        return jax.lax.scan(epoch, method.init(KEY, task), np.arange(21))[1]

    z = (start + 0.6)[:24].astype(float)
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    for power, scores in zip(range(-10, 11), compiled(task, run)(), strict=True):
        for label in range(3):
            solver = linear_model.LogisticRegression(C=2.0**power, solver="liblinear", tol=1e-9)
            expected = solver.fit(z[toy.train], toy.labels[toy.train] == label).decision_function(z)
            np.testing.assert_allclose(scores[:24, label], expected, atol=2e-3 * np.ptp(expected))


def test_info_nce_in_blocks_is_exact(dense, quickly):
    u, v = np.random.default_rng(0).normal(size=(2, 300, 4)).astype(np.float32)
    nodes = np.arange(300) % 7 != 3

    def loss(pair):
        return info_nce(*pair, nodes, Sample.of(KEY, nodes, 300), 0.5, within_view=True)

    value, gradients = quickly(jax.value_and_grad(loss))((u, v))
    pair = dense.leaves((u, v))
    expected = contrast(dense, pair[0][nodes], pair[1][nodes], 0.5)
    expected.backward()
    assert value == pytest.approx(expected.item(), 1e-5)
    np.testing.assert_allclose(gradients, [x.grad.numpy() for x in pair], atol=1e-6)
