"""The labels that each round adds, against NumPy. Training is replaced by a formula."""

import collections

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
import scipy.special
from scipy.special import softmax

from glnoise import data, training
from glnoise.graph import features, full_hop
from glnoise.methods import (
    Checkpoint,
    Round,
    Task,
    Training,
    cotraining,
    cpl,
    drgst,
    grafn_pseudo,
    m3s,
    m3s_logits,
    self_training,
)
from glnoise.methods.blocks.quotas import quotas
from glnoise.methods.blocks.rounds import Rounds, best_round
from glnoise.methods.pseudo.cotraining import absorbed, components
from glnoise.models import Model
from glnoise.training import fit

KEY = jax.random.key(0, impl="rbg")
TRAINING = Training(epochs=9, weight_decay=0.0)
N, NODES = 90, np.arange(90)
DATASET = data.generate(nodes=N, classes=3, features=6, degree=3, signal=2.0)
A = DATASET.adjacency.toarray().astype(float)
X = np.random.default_rng(0).normal(size=(N, 6)).astype(np.float32) + np.eye(6)[DATASET.labels]
GIVEN = np.full(N, -1, np.int32)
for _label, _count in enumerate((2, 3, 5)):
    GIVEN[np.flatnonzero(DATASET.labels == _label)[:_count]] = _label
VALIDATION = (GIVEN < 0) & (NODES % 4 == 0)
GRAPH = DATASET.prepare()._replace(nodes=X.astype(np.float32))
TASK = Task(GRAPH, GIVEN, GIVEN >= 0, VALIDATION, max_train=10)
QUOTAS = np.floor(3 * N / (A.sum() / N) ** 2 * np.array([2, 3, 5]) / 10).astype(int)


class Plane(Model):
    """Logits XW, on embeddings X."""

    def __call__(self, graph, train=False):
        return self.with_embeddings(graph)[0]

    @nn.compact
    def with_embeddings(self, graph):
        return graph.nodes @ self.param("w", nn.zeros, (6, 3)), graph.nodes


def learned(labels, start=0.0):
    """What stands in for training: the class means, on top of a little of the start."""
    members = labels[:, None] == np.arange(3)
    return 0.3 * start + (X.T @ members) / members.sum(axis=0)


def stub_fit(key, method, task):
    state = method.init(key, task)
    labels = task.labels if task.memory is None else task.memory
    params = jax.tree.map(lambda start: learned(labels, start), state.params)
    stub_fit.schedules.append((method.schedule.epochs, method.schedule.select))
    return Checkpoint(state._replace(params=params), 0, 0.0, 0, False)


@pytest.fixture
def derive(compiled):
    """A method's `setup`, with the stub in place of training."""
    stub_fit.schedules = []
    return lambda method: compiled(TASK, lambda t: method.setup(KEY, t._replace(fit=stub_fit)))()


@pytest.fixture
def pieces(monkeypatch):
    """Makes a method return its `begin`."""
    for module in ("cpl", "drgst"):
        monkeypatch.setattr(f"glnoise.methods.pseudo.{module}.best_round", lambda begin, *_: begin)
    # A test that watches the views must see them outside any inner trace.
    monkeypatch.setattr("glnoise.methods.pseudo.cpl.run_by_run", lambda compute: compute())


def surest(logits, among, count):
    ids = np.flatnonzero(among)
    return ids[np.argsort(-softmax(logits, axis=1).max(axis=1)[ids], kind="stable")[:count]]


def fixed_clusters(among):
    """Stands in for k-means. If it is asked about other nodes than `among`, it has one cluster."""

    def k_means(key, points, asked, count, iterations=50):
        return (X[:, 3:].argmax(axis=1) + 3 * (X[:, 0] > 0.3)) * (asked == among).all() % count

    return k_means


def nearest_class(points, pool, labels):
    groups = fixed_clusters(pool)(None, None, pool, 6)
    centres = np.stack([points[pool & (groups == group)].mean(axis=0) for group in range(6)])
    means = np.stack([points[labels == label].mean(axis=0) for label in range(3)])
    return np.linalg.norm(centres[:, None] - means, axis=2).argmin(axis=1)[groups]


@pytest.mark.parametrize("cautious", [True, False])
def test_each_round_of_cpl_adds_lasting_labels_by_the_latest_teacher(derive, cautious):
    no_views = dict.fromkeys(["view_features", "view_edges", "view_noise"], 0)
    history = derive(cpl(Plane(3), TRAINING, rounds=4, per_round=25, cautious=cautious, **no_views))
    assert stub_fit.schedules == [(101, "last"), (9, TRAINING.select)]
    assert (history.labels >= 0).sum(axis=1).tolist() == [10, 35, 60, 85, 90]
    labels, floor, snapshot, teachers = GIVEN.copy(), 1, learned(GIVEN), []
    for number in range(5):
        if number:
            added = np.flatnonzero((history.labels[number] >= 0) & (labels < 0))
            best = surest(teachers[-1], labels < 0, 25)
            assert (set(added) == set(best)) == (cautious or number == 4)
            labels[added] = teachers[-1].argmax(axis=1)[added]
            floor = min(floor, softmax(teachers[-1], axis=1).max(axis=1)[added].min())
        teachers.append(X @ learned(labels, snapshot))
        np.testing.assert_array_equal(history.labels[number], labels)
        np.testing.assert_allclose(history.logits[number], teachers[-1], atol=1e-4)
        assert history.floor[number] == pytest.approx(floor, 1e-4)
    # Both matter here: the teachers differ, and the last would revise some labels.
    assert (labels != teachers[0].argmax(axis=1))[GIVEN < 0].any()
    assert (labels != teachers[-1].argmax(axis=1))[GIVEN < 0].any()


def test_cpl_averages_the_logits_of_four_views(compiled, pieces):
    seen = []

    class Watched(Plane):
        def __call__(self, graph, train=False):
            seen.append((features.dense(full_hop(graph).adjacency) - np.eye(N), graph.nodes))
            return full_hop(graph).sum(super().__call__(graph), 1.0) / 3

    rates = {"view_features": 0.2, "view_edges": 0.4, "view_noise": 0.6}
    begin = cpl(Watched(3), TRAINING, per_round=30, **rates)

    def run(task):
        stub_fit.schedules = []
        first, relabel, learn = begin(KEY, task._replace(fit=stub_fit))
        return relabel(KEY, learn(KEY, first)).round, seen[-4:]

    record, views = compiled(TASK, run)()
    clean, dropped, thinned, noisy = views
    for a, _ in (clean, dropped, noisy):
        np.testing.assert_array_equal(a, A)
    np.testing.assert_allclose(dropped[1], np.where(dropped[1] == 0, 0, X / 0.8), 1e-5)
    assert (dropped[1] == 0).mean() == pytest.approx(0.2, abs=0.06)
    assert thinned[0].sum() / A.sum() == pytest.approx(0.6, abs=0.1)
    assert (thinned[0] != thinned[0].T).any() and (thinned[1] == clean[1]).all()
    noise = (noisy[1] - X) / (0.3 * X.std())
    np.testing.assert_allclose(np.quantile(noise, [0, 1]), [0, 1], atol=0.02)

    every = np.stack([(a + np.eye(N)) @ x @ learned(GIVEN, learned(GIVEN)) / 3 for a, x in views])
    added = surest(every.mean(axis=0), GIVEN < 0, 30)
    assert set(added) != set(surest(every[0], GIVEN < 0, 30))
    expected = np.where(np.isin(NODES, added), every.mean(axis=0).argmax(axis=1), GIVEN)
    np.testing.assert_array_equal(record.labels, expected)
    np.testing.assert_array_equal(record.dissent, np.ptp(every.argmax(axis=2), axis=0) > 0)


@pytest.mark.parametrize(
    "build",
    [
        lambda: cpl(Plane(3), TRAINING, rounds=3, per_round=80, view_features=0, view_edges=0),
        lambda: m3s_logits(Plane(3), TRAINING, rounds=3, threshold=0.0),
    ],
    ids=["cpl", "m3s_logits"],
)
def test_a_round_with_no_node_left_changes_nothing(compiled, monkeypatch, build):
    def by_chance(key, method, task):
        state = method.init(key, task)
        params = {"params": {"w": jax.random.normal(key, (6, 3))}}
        return Checkpoint(state._replace(params=params), 0, 0.0, 0, False)

    module = "glnoise.methods.pseudo.m3s_logits"
    monkeypatch.setattr(f"{module}.k_means", lambda *_: None)
    monkeypatch.setattr(f"{module}.classes_of_clusters", lambda logits, *_: logits.argmax(axis=1))
    history = compiled(TASK, lambda task: build().setup(KEY, task._replace(fit=by_chance)))()
    assert (history.labels[1] >= 0)[~VALIDATION].all()
    assert (history.logits[0] != history.logits[1]).all()
    assert (history.logits[1:] == history.logits[1]).all()


def test_validation_chooses_the_earliest_best_round_from_round_0_on(quickly):
    truth, split = DATASET.labels, data.Split(GIVEN >= 0, VALIDATION, (GIVEN < 0) & ~VALIDATION)

    def run(wrong):
        def learn(key, state):
            # Test accuracy rises with each round, whatever validation says.
            number = state.number
            is_wrong = jnp.where(VALIDATION, wrong[number] > NODES, 20 * number <= NODES)
            logits = (number + 1.0) * jax.nn.one_hot((truth + is_wrong) % 3, 3)
            return state._replace(round=Round(GIVEN, logits))

        start = collections.namedtuple("State", "round number")(Round(GIVEN, jnp.zeros((N, 3))), 0)
        rounds = Rounds(start, lambda key, state: state._replace(number=state.number + 1), learn)
        method = best_round(lambda key, task: rounds, 3, "accuracy")
        logits, best = training.train(KEY, method, GRAPH, truth, split)
        return best.epoch, logits.max() - 1

    run = quickly(run)
    for wrong, best in (([0, 50, 70, 0], 0), ([70, 30, 30, 50], 1), ([70, 50, 70, 30], 3)):
        assert run(np.array(wrong)) == (best, best)


def test_m3s_on_logits_adds_the_sure_nodes_that_their_cluster_confirms(derive, monkeypatch):
    pool = (GIVEN < 0) & ~VALIDATION
    monkeypatch.setattr("glnoise.methods.pseudo.m3s_logits.k_means", fixed_clusters(pool))
    history = derive(m3s_logits(Plane(3), TRAINING, rounds=1, clusters=6, threshold=0.6))
    logits = X @ learned(GIVEN, learned(GIVEN))
    is_sure = softmax(logits, axis=1).max(axis=1) > 0.6
    agrees = logits.argmax(axis=1) == nearest_class(logits, pool, GIVEN)
    assert (pool & is_sure & ~agrees).any() and (pool & agrees & ~is_sure).any()
    expected = np.where(pool & is_sure & agrees, logits.argmax(axis=1), GIVEN)
    np.testing.assert_array_equal(history.labels, [GIVEN, expected])


@pytest.mark.parametrize("build", [self_training, m3s, grafn_pseudo])
def test_stages_add_a_share_of_each_quota(derive, compiled, monkeypatch, build):
    monkeypatch.setattr("glnoise.methods.pseudo.self_training.k_means", fixed_clusters(True))
    method = build(
        Plane(3), TRAINING, stages=2, pre_epochs=7, **{"clusters": 6} if build is m3s else {}
    )
    derived = derive(method)
    assert stub_fit.schedules == [(7, "last")] and method.schedule == TRAINING
    labels, vetoed = GIVEN, 0
    for stage in range(2):
        logits, is_free = X @ learned(labels), labels < 0
        predicted = logits.argmax(axis=1)
        best = [surest(logits, is_free & (predicted == c), -(-QUOTAS[c] // 2)) for c in range(3)]
        added = np.isin(NODES, np.concatenate(best))
        if build is m3s:
            unit = X / np.linalg.norm(X, axis=1, keepdims=True)
            agrees = predicted == nearest_class(unit, is_free, labels)
            vetoed, added = vetoed + (added & ~agrees).sum(), added & agrees
        labels = np.where(added, predicted, labels)
        np.testing.assert_array_equal(method.rounds(derived).labels[stage], labels)
    assert (vetoed > 0) == (build is m3s) and 15 < (labels >= 0).sum() < N

    def go_on(task):
        return method.step(KEY, method.init(KEY, task), task, 0)[1]

    if build is self_training:
        terms = compiled(TASK._replace(derived=derived), go_on)()
        losses = -np.log(softmax(logits, axis=1))[NODES, labels]
        assert terms["supervised"] == pytest.approx(losses[labels >= 0].mean(), 1e-4)


def test_drgst_rebuilds_its_labels_and_weights_them(compiled, pieces, monkeypatch):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    logits, w = rng.normal(0, 1.5, (N, 3)).astype("f"), rng.normal(size=(6, 3)).astype("f")
    start = (np.eye(3) + rng.uniform(0, 0.2, (3, 3))).astype("f")

    def noise(key):
        return jax.random.normal(key, (N, 3))

    monkeypatch.setattr(
        "glnoise.methods.pseudo.drgst.with_dropout",
        lambda model, key, params, graph: model.apply(params, graph) + noise(key),
    )
    begin = drgst(Plane(3), TRAINING, threshold=0.7, passes=5)
    earlier = np.where((GIVEN < 0) & (NODES % 2 == 0), 1, GIVEN)

    def run(task):
        terms = {}

        def one_step(key, method, task):
            state = method.init(key, task)
            terms.update(method.step(KEY, state._replace(params=teacher.round.params), task, 0)[1])
            return Checkpoint(state, 0, 0.0, 0, False)

        fits = iter([lambda *own: fit(*own, GIVEN), one_step])
        first, relabel, learn = begin(KEY, task._replace(fit=lambda *own: next(fits)(*own)))
        latest = Round(earlier, logits, {"params": {"w": w}})
        teacher = relabel(KEY, first._replace(round=latest, transitions=start))
        learn(KEY, teacher)
        return teacher, terms, jax.lax.map(noise, jax.random.split(KEY, 5)), noise(KEY)

    (record, gains, matrix), terms, noises, last = compiled(TASK, run)()
    p, is_given = softmax(logits, axis=1), GIVEN >= 0
    labels = np.where(~is_given & (p.max(axis=1) > 0.7), p.argmax(axis=1), GIVEN)
    assert (is_given & (p.max(axis=1) > 0.7) & (p.argmax(axis=1) != GIVEN)).any()
    np.testing.assert_array_equal(record.labels, labels)

    passes, entropy = softmax(X @ w + noises, axis=2), scipy.special.entr
    expected = entropy(passes.mean(axis=0)).sum(axis=1) - entropy(passes).sum(axis=2).mean(axis=0)
    np.testing.assert_allclose(gains, expected, atol=1e-5)

    t = torch.tensor(start, requires_grad=True)
    adam = torch.optim.Adam([t], 0.01, weight_decay=5e-4)
    for _ in range(200):
        adam.zero_grad()
        misfit = torch.tensor(p[is_given]) - t[GIVEN[is_given]]
        (misfit.square().mean() + (t - torch.eye(3)).square().mean()).backward()
        adam.step()
    np.testing.assert_allclose(matrix, t.detach(), atol=1e-4)

    losses = -np.log(softmax(X @ w + last, axis=1) @ matrix)[NODES, labels]
    mean = np.average(losses[labels >= 0], weights=expected[labels >= 0] + 1e-6)
    assert terms["weighted"] == pytest.approx(mean, 1e-4)


def test_cotraining_learns_each_class_s_most_absorbed_nodes(compiled, monkeypatch):
    # With twice the quotas, some nodes are chosen twice.
    monkeypatch.setattr("glnoise.methods.pseudo.cotraining.quotas", lambda *x: 2 * quotas(*x))
    method = cotraining(Plane(3), TRAINING)
    w = np.random.default_rng(0).normal(size=(6, 3)).astype("f")

    def run(task):
        task = task._replace(derived=method.setup(KEY, task))
        state = method.init(KEY, task)._replace(params={"params": {"w": w}})
        return task.derived, method.step(KEY, state, task, 0)[1]

    targets, terms = compiled(TASK._replace(prepared=method.prepare(GRAPH)), run)()
    given = GIVEN[:, None] == np.arange(3)
    scores = np.linalg.solve(np.diag(A.sum(axis=1) + 1e-6) - A, given) * (GIVEN < 0)[:, None]
    expected = given | (scores > -np.sort(-scores, axis=0)[2 * QUOTAS, range(3)])
    assert expected.sum() > 30 and expected.sum(axis=1).max() > 1
    np.testing.assert_array_equal(targets, expected)
    total = -(expected * np.log(softmax(X @ w, axis=1))).sum()
    assert terms["supervised"] == pytest.approx(total / expected.any(axis=1).sum(), 1e-4)


def test_absorption_equals_a_float64_solve(quickly):
    # A clique with a long tail, a star that no label reaches, and an isolated node.
    a = np.eye(N, k=1) * (NODES < 70)
    a[:30, :30], a[70, 71:89] = np.triu(np.ones((30, 30)), 1), 1
    a += a.T
    graph = data.Dataset.from_arrays("tail", X, scipy.sparse.csr_array(a), GIVEN).prepare()
    y, parts = np.eye(N, dtype="f")[:, [0, 69, 89]], components(graph)
    solve = quickly(lambda alpha: absorbed(full_hop(graph), parts, y, alpha, 300))
    for alpha in (1e-6, 0.1):
        expected, scores = np.linalg.solve(np.diag(a.sum(axis=1) + alpha) - a, y), solve(alpha)
        np.testing.assert_allclose(scores, expected, 1e-5, 1e-4)
        # The component's mean dwarfs the differences, on which the ranking rests.
        np.testing.assert_allclose(
            (scores - scores[0])[:70], (expected - expected[0])[:70], 0, 5e-3
        )
        assert not scores[70:89].any()
