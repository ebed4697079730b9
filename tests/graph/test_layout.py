import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads

from glnoise.errors import UserError
from glnoise.graph import full_hop, prepare


@pytest.mark.parametrize("self_loops", [0.0, 1.0, 2.0])
@pytest.mark.parametrize("prepared", [False, True])
def test_propagation_equals_the_dense_formulas(awkward, prepared, self_loops, quickly):
    rng = np.random.default_rng(0)
    weights = (rng.random(len(awkward.senders)) * (rng.random(len(awkward.senders)) < 0.8)).astype(
        "f"
    )
    dense = np.zeros((30, 30))
    np.add.at(dense, (awkward.receivers, awkward.senders), weights)
    np.fill_diagonal(dense, self_loops)
    inverse = np.linalg.pinv(np.diag(dense.sum(axis=1)))
    x = awkward.nodes

    @quickly
    def propagate(graph):
        hop = full_hop(graph)
        return [step(x, self_loops) for step in (hop.sum, hop.mean, hop.symmetric)]

    results = propagate((prepare(awkward) if prepared else awkward)._replace(edges=weights))
    matrices = dense, inverse @ dense, np.sqrt(inverse) @ dense @ np.sqrt(inverse)
    for result, matrix in zip(results, matrices, strict=True):
        np.testing.assert_allclose(result, matrix @ x, atol=1e-5)


@pytest.mark.parametrize("prepared", [False, True])
def test_gradients_reach_edge_weights_through_the_normalisation(awkward, prepared):
    graph, rng = prepare(awkward) if prepared else awkward, np.random.default_rng(0)
    with jax.enable_x64():
        arguments = rng.uniform(0.5, 2, len(graph.senders)), rng.normal(size=(30, 3))
        propagate = jax.jit(lambda weights, x: full_hop(graph._replace(edges=weights)).symmetric(x))
        check_grads(propagate, arguments, order=1, modes=["rev"] if prepared else ["rev", "fwd"])


def test_a_graph_without_edges_keeps_its_self_loops(awkward):
    none = np.zeros(0, int)
    graph = prepare(awkward._replace(senders=none, receivers=none))
    np.testing.assert_allclose(full_hop(graph).symmetric(awkward.nodes, 1.0), awkward.nodes, 1e-6)


def test_edge_features_and_unknown_nodes_are_refused(awkward):
    with pytest.raises(UserError, match="one weight for each"):
        full_hop(awkward._replace(edges=jnp.ones((len(awkward.senders), 3))))
    with pytest.raises(UserError, match="from 0 to 29"):
        prepare(awkward._replace(senders=awkward.senders + 5))
