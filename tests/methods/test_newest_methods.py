"""ICGNN and DnD-Net against dense NumPy formulas, in values and gradients."""

import jax
import numpy as np
import optax
import pytest

from glnoise.methods import Training, dndnet, icgnn
from glnoise.methods.blocks.mixture import lower_component
from glnoise.models import GCN, MLP

KEY = jax.random.key(0, impl="rbg")
TRAINING = Training(weight_decay=0.0)


def softmax(z):
    powers = np.exp(z - z.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def soft_ce(z, targets):
    return -(targets * np.log(softmax(z))).sum(1)


def unit(x):
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)


def normalised(a):
    a = a + np.eye(len(a))
    return a / np.sqrt(np.outer(a.sum(1), a.sum(1)))


def two_layers(network, x, propagation):
    """The hidden vectors and the output."""
    first, second = network["params"]["layer0"], network["params"]["layer1"]
    h = np.maximum(propagation @ x @ first["kernel"] + first["bias"], 0)
    return h, propagation @ h @ second["kernel"] + second["bias"]


def top(scores, allowed, count):
    return allowed & (np.argsort(np.where(allowed, -scores, np.inf), 1, "stable").argsort() < count)


def diffusion(a):
    return 0.15 * np.linalg.inv(np.eye(len(a)) - 0.85 * normalised(a))


def contradiction(pi, nodes, y):
    reach = pi[nodes] @ np.stack([pi[nodes][y == c].mean(0) for c in range(3)], 1)
    return reach.sum(1) - reach[np.arange(len(y)), y]


def sklearn_chances(scores):
    """From the best cut in two."""
    mixture = pytest.importorskip("sklearn.mixture")
    if len(scores) == 1:
        return 0.99
    cuts = [scores <= cut for cut in np.sort(scores)[:-1]]
    low = min(cuts, key=lambda low: sum(scores[s].var() * s.sum() for s in (low, ~low)))
    fitted = mixture.GaussianMixture(
        2,
        init_params="random",
        weights_init=[low.mean(), 1 - low.mean()],
        means_init=[[scores[s].mean()] for s in (low, ~low)],
        precisions_init=[[[1 / (scores[s].var() + 1e-6)]] for s in (low, ~low)],
    ).fit(scores[:, None])
    return fitted.predict_proba(scores[:, None])[:, fitted.means_.argmin()]


def assert_step(state, stepped, terms, formula, clip=np.inf):
    """`formula(params)` holds its targets fixed, so that its differences give the gradient."""
    params = jax.tree.map(np.float64, state.params)
    assert {name: float(x) for name, x in terms.items()} == pytest.approx(formula(params), 5e-4)
    total, slopes = sum(formula(params).values()), []
    for leaf in jax.tree.leaves(params):
        for index in np.ndindex(leaf.shape):
            leaf[index] += 1e-7
            slopes.append((sum(formula(params).values()) - total) / 1e-7)
            leaf[index] -= 1e-7
    gradient = np.array(slopes)
    gradient *= min(1, clip / np.linalg.norm(gradient))
    # Adam's first moment starts as a tenth of the gradient.
    moments = jax.tree.leaves(optax.tree.get(stepped.opt_state, "mu"))
    found = 10 * np.concatenate([x.ravel() for x in moments])
    np.testing.assert_allclose(found, gradient, atol=1e-3 * np.abs(gradient).max())


def test_mixture_equals_scikit_learns(quickly):
    rng = np.random.default_rng(0)
    scores, groups = rng.gamma(2, size=90), np.r_[rng.integers(0, 3, 84), 3, 4, 4, -1, -1, -1]
    scores[85:87] = 0.5
    chances = quickly(lower_component)(scores, groups[:, None] == np.arange(6), 0.99)
    for group in range(3):
        among = groups == group
        np.testing.assert_allclose(chances[among], sklearn_chances(scores[among]), atol=1e-3)
    np.testing.assert_allclose(chances[84:], 0.99)


@pytest.mark.parametrize(
    ("layout", "count", "temperature", "mixed"),
    [("padded", 3, 0.4, False), ("plain", 12, 1.0, True)],
)
def test_icgnn_corrects_labels_on_its_augmented_graph(
    toy, toy_tasks, drawn, compiled, layout, count, temperature, mixed
):
    method = icgnn(
        GCN(3, hidden=5, dropout=0.0), TRAINING, edge_hidden=3, edge_threshold=0.8,
        candidates=count, negatives=2.0, reconstruction=0.2, iterations=24, neighbours=3, warmup=4,
        temperature=temperature, discount=not mixed, pseudo=0.6, mixed=mixed, confidence=0.9,
        attribute_weight=0.8,
    )  # fmt: skip
    state = drawn(jax.eval_shape(method.init, KEY, toy_tasks[layout]), 0.7, seed=4)

    def run(task, state):
        task = task._replace(derived=method.setup(KEY, task))
        return method.step(KEY, state, task, 6), method.predict(state, task), task.derived

    (stepped, terms), logits, derived = compiled(toy_tasks[layout], run)(state)

    a, x, train, eye = toy.a, np.float64(toy.x), toy.train, np.eye(24, dtype=bool)
    y, cosines = toy.labels[train], unit(x) @ unit(x).T
    if count > train.sum():
        hears = (top(cosines, ~train, count) & ~eye).T
    else:
        hears = top(cosines, train[:, None] != train, count).T

    def forward(params):
        e = unit(two_layers(params["encoder"], x, normalised(a))[1])
        w = e @ e.T * (e @ e.T >= 0.8)
        return e @ e.T, w, two_layers(params["classifier"], x, normalised(a + w * hears))[1]

    _, w, z = forward(state.params)
    assert 0.1 < (w[hears] > 0).mean() < 0.9
    h = unit(two_layers(state.params["classifier"], x, normalised(a * w))[0][train])
    attribute = contradiction(diffusion(top(h @ h.T, ~eye[:11, :11], 3)), np.arange(11), y)
    structural = contradiction(diffusion(a), train, y)
    np.testing.assert_allclose(derived.structural[:11], structural, atol=1e-6)
    scores = 0.95 * (attribute - attribute.min()) / np.ptp(attribute) + 0.05 * structural
    chances = np.zeros(11)
    for c in range(3):
        chances[y == c] = sklearn_chances(scores[y == c])
    clean, p, given = (chances > 0.5).mean(), softmax(z), np.eye(3)[y]
    assert 0 < clean < 1
    spread = diffusion(a) @ p if mixed else softmax(np.log(diffusion(a) @ p) / temperature)
    trust = chances[:, None] * (1 if mixed else clean)
    corrected = trust * given + (1 - trust) * spread[train]
    confident = ~train & (p.max(1) > 0.9)
    assert 0 < confident.sum() < (~train).sum()

    def formula(params):
        products, _, z = forward(params)
        on_edges, elsewhere = (products[a > 0] - 1) ** 2, (products[(a == 0) & ~eye] ** 2).mean()
        labels = (1 - clean) * soft_ce(z[train], corrected) + clean * soft_ce(z[train], given)
        own = (soft_ce(z, spread) + soft_ce(z, np.eye(3)[p.argmax(1)])) / 2
        return {
            "labels": labels.mean(),
            "pseudo": 0.6 * (own[confident] if mixed else soft_ce(z, spread)[~train]).mean(),
            "edges": 0.2 * 24 * (on_edges.sum() + 48 * elsewhere) / (len(on_edges) + 48),
        }

    np.testing.assert_allclose(logits[:24], z, atol=1e-4)
    assert_step(state, stepped, terms, formula)


@pytest.mark.parametrize(("layout", "perturb_all"), [("padded", True), ("plain", False)])
def test_dndnet_aligns_neighbours_and_perturbed_passes(
    toy, toy_tasks, drawn, compiled, layout, perturb_all
):
    method = dndnet(
        MLP(3, hidden=5, dropout=0.0, input_dropout=0.0), TRAINING, steps=3, restart=0.2,
        radius=0.7, perturbed_share=0.3, consistency=1.5, confidence=0.6, alignment=0.8,
        temperature=0.4, plain_vote=0.65, perturb_all=perturb_all,
    )  # fmt: skip
    task = toy_tasks[layout]
    task = task._replace(prepared=method.prepare(task.graph))
    state = drawn(jax.eval_shape(lambda: method.init(KEY, task)), 0.8)
    (stepped, terms), logits = compiled(
        task, lambda task, state: (method.step(KEY, state, task, 0), method.predict(state, task))
    )(state)

    a, g, train, degrees = toy.a, toy.x, toy.train, toy.a.sum(1)
    for _ in range(3):
        g = 0.8 * normalised(a) @ g + 0.2 * toy.x

    def forward(params):
        shift = np.zeros_like(g)
        shift[np.arange(24) if perturb_all else train] = unit(params["directions"][:24])
        inputs = g, g + 0.7 * np.sign(g) * shift
        return [two_layers(params["network"], x, np.eye(24))[1] for x in inputs]

    plain, shaken = forward(state.params)
    p, given, pupils = softmax(plain), np.eye(3)[toy.labels], ~train & (degrees > 0)
    similar = (a * np.maximum(unit(g) @ unit(g).T, 0))[pupils]
    around = softmax(np.log(similar @ p) / 0.4)
    votes = a @ np.exp(p) / degrees.max()
    weights = np.exp((votes * np.log2(votes + 1e-5)).sum(1) / np.log2(3)) * (p.max(1) >= 0.6)
    assert 0 < (weights[~train] > 0).mean() < 1

    def formula(params):
        plain, shaken = forward(params)
        own = weights * soft_ce(softmax(shaken), np.eye(3)[p.argmax(1)])
        return {
            "plain": 0.7 * soft_ce(plain, given)[train].mean(),
            "perturbed": 0.3 * soft_ce(shaken, given)[train].mean(),
            "alignment": 0.8 * soft_ce(plain[pupils], around).mean(),
        } | ({"consistency": 1.5 * own[~train].mean()} if perturb_all else {})

    voted = softmax(0.65 * np.log(p) + 0.35 * np.log(softmax(shaken))) if perturb_all else p
    np.testing.assert_allclose(softmax(logits[:24]), voted, atol=1e-4)
    assert_step(state, stepped, terms, formula, clip=1.0)
