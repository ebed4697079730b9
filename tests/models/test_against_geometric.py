"""Given the same weights, logits and gradients equal those of PyTorch Geometric's layers."""

import chex
import jax
import numpy as np
import pytest

from glnoise import models

torch = pytest.importorskip("torch")
layers = pytest.importorskip("torch_geometric.nn")
relu, elu = torch.nn.functional.relu, torch.nn.functional.elu


def call(layer, weights, *inputs):
    return torch.func.functional_call(layer, weights, inputs, strict=True)


def gcn(p, x, edges):
    layer = layers.GCNConv(*p["kernel"].shape)
    return call(layer, {"lin.weight": p["kernel"].T, "bias": p["bias"]}, x, edges)


def cheb(p, x, edges, terms=3, lambda_max=None):
    weights = {f"lins.{k}.weight": w.T for k, w in enumerate(p["kernel"].chunk(terms, dim=1))}
    layer = layers.ChebConv(x.shape[1], len(p["bias"]), terms)
    return call(layer, weights | {"bias": p["bias"]}, x, edges, None, None, lambda_max)


def gat(p, x, edges):
    heads = len(p["score_bias"])
    target, source = p["attention"].reshape(2, 1, heads, -1)
    weights = {"lin.weight": p["kernel"].T, "att_src": source, "att_dst": target, "bias": p["bias"]}
    return call(layers.GATConv(x.shape[1], source.shape[2], heads), weights, x, edges)


def linear(p, x, edges=None):
    return x @ p["kernel"] + p.get("bias", 0)


def two(layer, activation=relu, **options):
    def network(p, x, edges):
        hidden = activation(layer(p["layer0"], x, edges, **options))
        return layer(p["layer1"], hidden, edges, **options)

    return network


def appnp(p, x, edges):
    return layers.APPNP(10, 0.1)(two(linear)(p, x, edges), edges)


def sgc(p, x, edges):
    weights = {"lin.weight": p["layer0"]["kernel"].T, "lin.bias": p["layer0"]["bias"]}
    return call(layers.SGConv(x.shape[1], 3, K=2), weights, x, edges)


def gin(p, x, edges):
    for index in range(2):
        x = relu(x) if index else x
        x = call(layers.GINConv(torch.nn.Identity()), {"eps": p[f"eps{index}"]}, x, edges)
        x = linear(p[f"layer{index}"], x)
    return x


def authors_gin(p, x, edges):
    def normalised(weights, h):
        batch_norm = torch.nn.functional.batch_norm
        return relu(batch_norm(h, None, None, weights["scale"], weights["bias"], training=True))

    logits = linear(p["head0"], x)
    for index in range(2):
        x = call(layers.GINConv(torch.nn.Identity()), {"eps": p[f"eps{index}"]}, x, edges)
        x = normalised(p[f"inner_norm{index}"], x @ p[f"layer{index}"]["kernel"])
        x = normalised(p[f"norm{index}"], x @ p[f"inner{index}"]["kernel"])
        logits = logits + linear(p[f"head{index + 1}"], x)
    return logits


PAIRS = {
    "gcn": (models.GCN(3, hidden=8), two(gcn)),
    "chebnet": (models.ChebNet(3, hidden=8), two(cheb)),
    "chebnet_k4": (
        models.ChebNet(3, hidden=8, terms=4, lambda_max=1.7),
        two(cheb, terms=4, lambda_max=1.7),
    ),
    "gat": (models.GAT(3, hidden=8, heads=4), two(gat, elu)),
    "appnp": (models.APPNP(3, hidden=8), appnp),
    "sgc": (models.SGC(3), sgc),
    "gin": (models.GIN(3, hidden=8), authors_gin),
    "gin_linear": (models.GIN(3, hidden=8, linear=True), gin),
}


@pytest.mark.parametrize("name", PAIRS)
def test_logits_and_gradients(name, small, quickly):
    (model, peer), graph, rng = PAIRS[name], small.graph, np.random.default_rng(0)
    shapes = jax.eval_shape(model.init, jax.random.key(0), graph)["params"]

    def draw(path, shape):
        # PyTorch Geometric's GAT has no bias in its scores.
        return np.asarray(rng.normal(0, 0.4, shape.shape) * (path[-1].key != "score_bias"), "f")

    params = jax.tree.map_with_path(draw, shapes)
    cotangent = rng.normal(size=(400, 3)).astype("f")

    @quickly
    def ours(params, graph):
        logits, pull_back = jax.vjp(lambda params: model.apply({"params": params}, graph), params)
        return logits, pull_back(cotangent)[0]

    logits, gradients = ours(params, small.prepare())
    tensors = jax.tree.map(lambda x: torch.tensor(x, requires_grad=True), params)
    edges = torch.tensor(np.stack([graph.senders, graph.receivers])).long()
    expected = peer(tensors, torch.tensor(graph.nodes), edges)
    expected.backward(torch.tensor(cotangent))
    np.testing.assert_allclose(logits, expected.detach(), rtol=1e-4, atol=1e-4)
    for (path, gradient), tensor in zip(
        jax.tree.leaves_with_path(gradients), jax.tree.leaves(tensors), strict=True
    ):
        if path[-1].key != "score_bias":
            chex.assert_trees_all_close(gradient, tensor.grad.numpy(), rtol=1e-3, atol=1e-3)
