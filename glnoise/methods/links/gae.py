"""Trains a graph auto-encoder on the edges and on fresh negatives."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from glnoise.graph import full_hop, with_hop
from glnoise.graph.pairs import Edges, codes
from glnoise.graph.sparse import Features
from glnoise.graph.tiles import Array, take
from glnoise.losses import masked_mean
from glnoise.methods.base import Checkpoint, Minibatches, Params, Terms
from glnoise.methods.blocks.node2vec import node2vec
from glnoise.methods.links.base import Fit, Fitted, Learner, jit
from glnoise.methods.links.candidates import scan_pairs
from glnoise.methods.links.views import Views, perturb
from glnoise.methods.supervised import Training, minimise, with_dropout
from glnoise.models import Model
from glnoise.models.gae import GAE, Node2vecGAE

_STARTS_PER_BATCH, _WALKS_PER_START = 128, 10


def dots(embeddings: Array, pairs: Array) -> Array:
    """The logits of `[..., 2]` pairs."""
    # Without the barrier XLA would recompute the embeddings for each pair that reads them.
    embeddings = jax.lax.optimization_barrier(embeddings)
    return (take(embeddings, pairs[..., 0]) * take(embeddings, pairs[..., 1])).sum(axis=-1)


def draw_negatives(key: Array, edges: Edges, known: Array, num_nodes: int) -> tuple[Array, Array]:
    """Two uniform pairs for each slot, and which count: no loop, and none of the `known` codes."""
    ends = jax.random.bits(key, (len(edges.slots), 2, 2), jnp.uint32) % np.uint32(num_nodes)
    one, other = jnp.moveaxis(ends.astype(jnp.int32), -1, 0)
    pairs = jnp.stack([jnp.minimum(one, other), jnp.maximum(one, other)], axis=-1)
    drawn = codes(pairs, num_nodes)
    is_known = known[jnp.searchsorted(known, drawn)] == drawn
    return pairs, edges.mask[:, None] & (one != other) & ~is_known


def reconstruction_loss(key: Array, embeddings: Array, edges: Edges, known: Array) -> Array:
    """Cross entropy on the edges, plus that on fresh negatives. `known`: the sorted edge codes."""
    negatives, counted = draw_negatives(key, edges, known, len(embeddings))
    logits = dots(embeddings, jnp.concatenate([edges.slots[:, None], negatives], axis=1))
    on_edges = masked_mean(jax.nn.softplus(-logits[:, 0]), edges.mask)
    return on_edges + masked_mean(jax.nn.softplus(logits[:, 1:]).ravel(), counted.ravel())


class EncoderLearner(Learner):
    """Trains any model to give embeddings whose dot products are the pairs' logits."""

    def __init__(self, model: Model, training: Training, fit: Fit) -> None:
        super().__init__(model, training, fit)
        self._train, self._embed, self._dots = jit(self._training), jit(self._view), jit(dots)
        self._scan = jit(scan_pairs, static_argnames=["count", "at_random"])

    def inputs(self, key: Array, features: Features, edges: Edges) -> Any:
        return jax.device_put(features)

    def fit(self, key: Array, inputs: Array, edges: Edges, validation: np.ndarray) -> Fitted:
        return Fitted(inputs, edges, self._train(key, inputs, edges, validation))

    def logits(self, key: Array, fitted: Fitted, pairs: np.ndarray, views: Views) -> np.ndarray:
        return np.stack([self._dots(z, pairs) for z in self._embeddings(key, fitted, views)])

    def propose(
        self, key: Array, fitted: Fitted, views: Views, count: int, at_random: bool
    ) -> np.ndarray:
        view_key, draw_key = jax.random.split(key)
        embeddings = np.stack(self._embeddings(view_key, fitted, views))
        found = self._scan(draw_key, embeddings, fitted.edges, count=count, at_random=at_random)
        pairs, priorities = jax.device_get(found)
        return pairs[priorities > -np.inf]

    def parameter_shapes(self, num_nodes: int, num_features: int) -> Params:
        def init() -> Params:
            graph = Edges.of(np.array([[0, 1]])).graph(jnp.zeros((num_nodes, num_features)))
            return self.model.init(jax.random.key(0), graph)

        return jax.eval_shape(init)

    def working_bytes(self, num_nodes: int, capacity: int) -> int:
        width = getattr(self.model, "width", self.model.num_classes)
        return 32 * (num_nodes + capacity) * (getattr(self.model, "hidden", width) + width)

    def _embeddings(self, key: Array, fitted: Fitted, views: Views) -> list[Array]:
        model = fitted.checkpoint.state, fitted.inputs, fitted.edges
        return [self._embed(key, nth, rates, *model) for nth, rates in enumerate(views.rates)]

    def _view(
        self, key: Array, nth: Array, rates: Array, params: Params, features: Features, edges: Edges
    ) -> Array:
        view = perturb(jax.random.fold_in(key, nth), edges.graph(features), rates)
        return self.model.apply(params, view)

    def _training(
        self, key: Array, features: Features, edges: Edges, validation: Array
    ) -> Checkpoint:
        model, graph = self.model, edges.graph(features)
        graph = with_hop(graph, full_hop(graph))
        known = jnp.sort(codes(edges.slots, features.shape[0]))

        def terms(key: Array, params: Params, *_: object) -> Terms:
            dropout_key, negative_key = jax.random.split(key)
            embeddings = with_dropout(model, dropout_key, params, graph)
            return {"links": reconstruction_loss(negative_key, embeddings, edges, known)}

        method = minimise(
            self.training,
            lambda key, _: model.init(key, graph),
            terms,
            lambda params, _: dots(model.apply(params, graph), validation),
            Minibatches(lambda *_: (1, None), getattr(model, "validate_every", GAE.validate_every)),
        )
        return self._select(key, method)


class WalkLearner(EncoderLearner):
    """Gives the encoder node2vec embeddings of the training edges, in place of the features."""

    model: Node2vecGAE

    def __init__(self, model: Model, training: Training, fit: Fit) -> None:
        super().__init__(model, training, fit)
        self._walk = jit(self._walking, static_argnames="num_nodes")

    def inputs(self, key: Array, features: Features, edges: Edges) -> Any:
        return self._walk(key, Edges.of(edges.pairs), num_nodes=features.shape[0])

    def parameter_shapes(self, num_nodes: int, num_features: int) -> Params:
        return super().parameter_shapes(num_nodes, self.model.walk_width)

    def working_bytes(self, num_nodes: int, capacity: int) -> int:
        visits = _STARTS_PER_BATCH * _WALKS_PER_START * self.model.walk_steps
        walking = 32 * (num_nodes + visits) * self.model.walk_width
        return walking + super().working_bytes(num_nodes, capacity)

    def _walking(self, key: Array, edges: Edges, num_nodes: int) -> Array:
        model = self.model
        return node2vec(
            key,
            edges.graph(jnp.zeros((num_nodes, 0))),
            width=model.walk_width,
            steps=model.walk_epochs * math.ceil(num_nodes / _STARTS_PER_BATCH),
            walks=_STARTS_PER_BATCH * _WALKS_PER_START,
            length=model.walk_steps + 1,
            context=model.walk_steps + 1,
        )
