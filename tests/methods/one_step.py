"""One step of a method on a tiny task, and the NumPy to check it with.

The method always gets a padded graph, a class that no label has, and a generous `max_train`. The
formulas see none of the padding, so each comparison also shows that these do no harm.
"""

import types

import jax
import jraph
import numpy as np
import optax
import scipy.special

from glnoise.graph import prepare
from glnoise.methods import Checkpoint, Task, Training

N, PADDED, C, ISOLATED = 36, 44, 4, 35
PLAIN = Training(weight_decay=0.0)

_rng = np.random.default_rng(0)
X = 2 * _rng.normal(size=(N, 6))
A = np.triu(_rng.random((N, N)) < 0.05, 1) | np.eye(N, k=1, dtype=bool)
A[:, ISOLATED] = False
A = (A | A.T).astype(float)
L = np.sort(np.append(1 + _rng.permutation(N - 2)[:19], ISOLATED))
Y = _rng.integers(0, C - 1, len(L))


def padded_task(adjacency=A):
    receivers, senders = np.nonzero(adjacency)
    counts = np.array([N]), np.array([len(senders)])
    graph = jraph.GraphsTuple(X.astype(np.float32), None, receivers, senders, None, *counts)
    graph = jraph.pad_with_graphs(graph, PADDED, len(senders) + 5)
    # Padding this loud would win every comparison that it was let into.
    graph.nodes[N:] = 30 * np.random.default_rng(1).normal(size=(PADDED - N, 6))
    labels = np.full(PADDED, -1, np.int32)
    labels[L] = Y
    return Task(prepare(graph, np.arange(PADDED) < N), labels, labels >= 0, labels < -1)


def generous(task):
    return task._replace(max_train=len(L) + 7)


def step_at(quickly, method, epochs=(0,), task=None):
    """Steps from the initial state at each of these epochs. Pre-training gives random weights."""
    schedules = []

    def run(task, epochs):
        stages = []

        def fit(key, stage, task):
            shapes, rng = jax.eval_shape(lambda: stage.init(key, task)), np.random.default_rng(1)
            state = jax.tree.map(lambda x: rng.normal(size=x.shape).astype(x.dtype), shapes)
            schedules.append(stage.schedule)
            stages.append(state.params)
            return Checkpoint(state, 0, 0.0, 0, False)

        task = generous(task)._replace(fit=fit)
        if method.setup:
            task = task._replace(derived=method.setup(jax.random.key(1, impl="rbg"), task))
        state = method.init(jax.random.key(2, impl="rbg"), task)
        stepped, terms = jax.lax.map(lambda t: method.step(step_key(), state, task, t), epochs)
        return {
            "params": state.params,
            "stages": stages,
            "derived": task.derived,
            "terms": terms,
            "logits": method.predict(state, task)[:N],
            "moment": optax.tree.get(stepped.opt_state, "mu"),
        }

    outcome = jax.device_get(quickly(run)(task or padded_task(), np.array(epochs)))
    return types.SimpleNamespace(**outcome, schedules=schedules)


def step_key():
    """Of the kind that compiles quickest."""
    return jax.random.key(3, impl="rbg")


def assert_step(outcome, index, formula, decay=0.0):
    """Compares the terms with `formula(params)`, and the gradient with its finite differences."""
    params = jax.tree.map(np.float64, outcome.params)
    expected = formula(params)
    assert outcome.terms.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(outcome.terms[name][index], value, 2e-4, 1e-6, err_msg=name)

    rng, (leaves, tree) = np.random.default_rng(0), jax.tree.flatten(params)
    for leaf, moment in zip(leaves, jax.tree.leaves(outcome.moment), strict=True):
        direction = rng.normal(size=leaf.shape)
        ends = [
            sum(
                formula(
                    tree.unflatten(x + h * direction if x is leaf else x for x in leaves)
                ).values()
            )
            for h in (1e-6, -1e-6)
        ]
        # Adam's first moment starts as a tenth of the gradient.
        slope = np.vdot(10 * moment[index] - decay * leaf, direction)
        np.testing.assert_allclose(slope, (ends[0] - ends[1]) / 2e-6, rtol=2e-3, atol=1e-4)


def softmax(z):
    return scipy.special.softmax(z, axis=-1)


def ce(z, labels):
    return -scipy.special.log_softmax(z, axis=-1)[np.arange(len(z)), labels]


def linear(p, x):
    return x @ p["kernel"] + p["bias"]


def normalised(adjacency):
    looped = adjacency + np.eye(N)
    return looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1)))


def gcn_hidden(p):
    return np.maximum(linear(p["layer0"], normalised(A) @ X), 0)


def gcn(p):
    return linear(p["layer1"], normalised(A) @ gcn_hidden(p))


def logreg(p):
    return linear(p["layer0"], X)


def lowest(scores, count):
    return np.argsort(scores, kind="stable")[:count]
