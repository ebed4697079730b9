"""Every way of storing a graph gives the same logits and gradients, dropout included."""

import dataclasses

import chex
import jax
import jax.numpy as jnp
import jraph
import numpy as np
import pytest

from glnoise.errors import UserError
from glnoise.graph import Pruner, output_ids, prepare, with_node_mask
from glnoise.models import GAT, GCN, MODELS


def tiny(name):
    smaller = {"hidden": 8, "heads": 2, "steps": 2, "pool": 4}
    fields = {field.name for field in dataclasses.fields(MODELS[name])}
    return MODELS[name](3, **{setting: x for setting, x in smaller.items() if setting in fields})


@pytest.mark.parametrize("name", MODELS)
def test_plain_padded_prepared_and_pruned_graphs_agree(name, small, quickly):
    model, plain, key = tiny(name), small.graph, jax.random.key(0)
    params = quickly(model.init)(key, plain)
    trained, outputs = np.arange(400) % 40 == 0, np.arange(400) % 20 == 0
    isolated = np.flatnonzero(small.adjacency.sum(axis=1) == 0)[0]
    trained[isolated] = outputs[isolated] = True

    @quickly
    def evaluate(params, graph):
        ids = output_ids(graph)

        def loss(params):
            logits = model.apply(params, graph, train=True, rngs={"dropout": key})
            return (jnp.sin(logits).sum(axis=1) * jnp.pad(trained, (0, 20))[ids]).sum(), logits

        gradients, logits = jax.grad(loss, has_aux=True)(params)
        return gradients, jnp.zeros((420, 3)).at[ids].set(logits)[np.flatnonzero(outputs)]

    expected = evaluate(params, plain)
    chex.assert_tree_all_finite(expected)
    padded = jraph.pad_with_graphs(plain, 420, len(plain.senders) + 30)
    others = [prepare(padded, jraph.get_node_padding_mask(padded))]
    if model.reach is not None:
        pruner = Pruner(prepare(plain))
        field = pruner.field(outputs, trained, model.reach)
        assert field.sizes[-1, 0] < small.num_nodes - 7
        others.append(pruner.prune(field, field.sizes + 7))
    if name in ("gcn", "chebnet", "gat", "appnp"):
        others += [padded, prepare(plain, scatter_free=True)]
    for graph in others:
        chex.assert_trees_all_close(evaluate(params, graph), expected, rtol=1e-3, atol=2e-4)


@pytest.mark.parametrize("name", [*MODELS, "batch_norm"])
def test_padding_changes_no_logit_or_else_the_mask_is_asked_for(name, awkward, quickly):
    model = tiny(name) if name in MODELS else tiny("mlp").clone(batch_norm=True)
    expected, params = quickly(model.init_with_output)(jax.random.key(0), awkward)
    padded = jraph.pad_with_graphs(awkward, 64, 128)
    if name in ("batch_norm", "gcn_normalised", "gin"):
        for unmasked in (padded, prepare(padded)):
            with pytest.raises(UserError, match="with_node_mask"):
                jax.eval_shape(model.apply, params, unmasked)
        padded = with_node_mask(padded, jraph.get_node_padding_mask(padded))
    np.testing.assert_allclose(quickly(model.apply)(params, padded)[:30], expected, atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_a_masked_edge_is_a_removed_edge(name, awkward, quickly):
    model, keep = tiny(name), np.arange(len(awkward.senders)) % 3 > 0
    removed = awkward._replace(senders=awkward.senders[keep], receivers=awkward.receivers[keep])
    expected, params = quickly(model.init_with_output)(jax.random.key(0), removed)
    masked = prepare(awkward)._replace(edges=keep.astype(np.float32))
    np.testing.assert_allclose(quickly(model.apply)(params, masked), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["gcn", "chebnet", "gat", "appnp", "mlp"])
def test_forward_and_reverse_mode_agree_under_a_users_vmap(name, awkward, quickly):
    model = tiny(name)

    def slopes(key):
        params = model.init(key, awkward)

        def total(scale):
            return jnp.sin(model.apply(params, awkward._replace(nodes=scale * awkward.nodes))).sum()

        return jax.grad(total)(1.0), jax.jvp(total, (1.0,), (1.0,))[1]

    reverse, forward = quickly(jax.vmap(slopes))(jax.random.split(jax.random.key(0), 2))
    np.testing.assert_allclose(reverse, forward, rtol=1e-3, atol=1e-4)
    assert reverse[0] != reverse[1]


def test_each_head_is_glorot_initialised_on_its_own(small, quickly):
    layer = quickly(GAT(3).init)(jax.random.key(0), small.graph)["params"]["layer0"]
    assert abs(layer["kernel"]).max() == pytest.approx(np.sqrt(6 / (72 + 8)), rel=0.01)


def test_a_graph_pruned_for_another_depth_is_refused(small):
    pruner, mask = Pruner(small.prepare()), np.arange(400) < 5
    with pytest.raises(ValueError, match="pruned for 1 hops"):
        GCN(3).init(jax.random.key(0), pruner.prune(pruner.field(mask, mask, 1)))
