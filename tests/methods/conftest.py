"""A toy graph in two layouts, and the dense PyTorch formulas that methods are compared with."""

import types

import jax
import jraph
import numpy as np
import optax
import pytest

from glnoise import graph as graphs
from glnoise.methods import Task


@pytest.fixture(scope="session")
def toy():
    """Dense arrays. Nodes 3 and 22 are isolated, 5 and 22 featureless; 0 and 3 are labelled."""
    rng, nodes = np.random.default_rng(0), np.arange(24)
    a = np.triu(rng.random((24, 24)) < 0.2, 1) * 1.0
    a += a.T
    a[[3, 22]] = a[:, [3, 22]] = 0
    x = (rng.uniform(0.5, 2, (24, 50)) * (rng.random((24, 50)) < 0.18)).astype(np.float32)
    x[[5, 22]] = 0
    train = np.isin(nodes, [0, 2, 3, 6, 7, 9, 12, 15, 16, 19, 21])
    labels = np.where(train, rng.integers(0, 3, 24), -1).astype(np.int32)
    validation, test = np.isin(nodes, [1, 4, 8]), np.isin(nodes, [10, 11, 13])
    return types.SimpleNamespace(
        a=a, x=x, labels=labels, train=train, validation=validation, test=test
    )


@pytest.fixture(scope="session")
def toy_tasks(toy):
    """The toy as a `plain` graph, and `padded` and prepared, with a generous `max_train`."""
    receivers, senders = np.nonzero(toy.a)
    counts = np.array([24]), np.array([len(senders)])
    plain = jraph.GraphsTuple(toy.x, None, receivers, senders, None, *counts)
    padded = jraph.pad_with_graphs(plain, 29, len(senders) + 7)
    padded = graphs.prepare(padded, np.asarray(jraph.get_node_padding_mask(padded)))
    assert isinstance(padded.nodes, graphs.Sparse)
    labels = np.pad(toy.labels, (0, 5), constant_values=-1)
    train, validation, test = (np.pad(x, (0, 5)) for x in (toy.train, toy.validation, toy.test))
    return {
        "plain": Task(plain, toy.labels, toy.train, toy.validation, test=toy.test, max_train=11),
        "padded": Task(padded, labels, train, validation, test=test, max_train=16),
    }


@pytest.fixture(params=["plain", "padded"])
def toy_task(request, toy_tasks):
    return toy_tasks[request.param]


@pytest.fixture(scope="session")
def compiled(quickly):
    """Compiles `function(task, *arguments)` with a static `max_train`. Results are NumPy's."""

    def compile_for(task, function):
        jitted = quickly(lambda own, *xs: function(own._replace(max_train=task.max_train), *xs))
        return lambda *xs: jax.device_get(jitted(task._replace(max_train=None), *xs))

    return compile_for


@pytest.fixture(scope="session")
def drawn():
    """Normal parameters in the shapes of a `TrainState`, far from their timid initial values."""

    def draw(shapes, scale, seed=0):
        rng = np.random.default_rng(seed)
        state = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)
        params = jax.tree.map(lambda x: rng.normal(0, scale, x.shape).astype(x.dtype), state.params)
        return state._replace(params=params)

    return draw


@pytest.fixture(scope="session")
def dense():
    """Formulas on dense PyTorch tensors in double precision."""
    torch = pytest.importorskip("torch")

    def tensor(x):
        return torch.tensor(np.array(x, float))

    def leaves(params):
        return jax.tree.map(lambda x: tensor(x).requires_grad_(), params)

    def normalised(a):
        a = a + torch.eye(len(a))
        return a / (a.sum(1)[:, None] * a.sum(1)).sqrt()

    def linear(layer, x):
        return x @ layer["kernel"] + layer["bias"]

    def gcn(layers, a, h):
        for index in range(len(layers)):
            h = linear(layers[f"layer{index}"], normalised(a) @ (h.relu() if index else h))
        return h

    def unit(x):
        return torch.nn.functional.normalize(x, dim=1)

    def ce(logits, labels):
        return -logits.log_softmax(1)[np.arange(len(logits)), np.array(labels, int)]

    def assert_step(stepped, terms, expected, params):
        """Compares terms, and their gradient, of which Adam's first moment holds a tenth."""
        values = {name: term.item() for name, term in expected.items()}
        assert {name: float(x) for name, x in terms.items()} == pytest.approx(values, 2e-4, 1e-6)
        wanted = torch.autograd.grad(
            sum(expected.values()), jax.tree.leaves(params), materialize_grads=True
        )
        moments = jax.tree.leaves(optax.tree_utils.tree_get(stepped.opt_state, "mu"))
        for moment, gradient in zip(moments, wanted, strict=True):
            slack = 5e-4 * gradient.abs().max().item() + 1e-6
            np.testing.assert_allclose(10 * moment, gradient.numpy(), atol=slack)

    formulas = (tensor, leaves, normalised, linear, gcn, unit, ce, assert_step)
    return types.SimpleNamespace(**{formula.__name__: formula for formula in formulas})
