"""The graph auto-encoder (Kipf and Welling, 2016), on features or on node2vec embeddings."""

import math
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jraph import GraphsTuple

from glnoise import runtime
from glnoise.graph import whole, with_hop
from glnoise.graph.tiles import Array, take
from glnoise.limits import Count, Depth, Rate
from glnoise.links.candidates import scan_pairs
from glnoise.links.learner import Fitted, Jit, Learner, LinkModel, descend_and_select
from glnoise.links.pairs import Edges, codes
from glnoise.links.views import Views, perturb
from glnoise.losses import masked_mean
from glnoise.methods.base import Checkpoint
from glnoise.methods.blocks.node2vec import node2vec
from glnoise.methods.supervised import Params, Training, with_dropout
from glnoise.models.gcn import GCN

_STARTS_PER_BATCH, _WALKS_PER_START = 128, 10


class GAE(LinkModel):
    """Embeds the nodes by a two-layer GCN. A pair's logit is the dot product of its embeddings.

    Attributes:
      hidden: The width of the first layer.
      width: The width of the embeddings.
      dropout: The rate on the input.
      validate_every: The epochs between validations, each of which costs a sort.
    """

    hidden: int = 32
    width: Count = 32
    dropout: Rate = 0.9
    validate_every: Count = 10

    training_defaults: ClassVar = {"epochs": 400, "weight_decay": 0.0}

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> Array:
        encoder = GCN(self.width, self.hidden, dropout=0, input_dropout=self.dropout)
        return encoder(graph, train)

    @nn.nowrap
    def learner(self, training: Training, jit: Jit = runtime.jit) -> Learner:
        return _Encoding(self, training, jit)


class Node2vecGAE(GAE):
    """The auto-encoder on frozen node2vec embeddings of the training edges, in place of features.

    Attributes:
      walk_width: The width of those embeddings.
      walk_epochs: Each draws about ten walks from every node.
      walk_steps: The steps of a walk. Its start is paired with the node after each.
    """

    width: Count = 16
    walk_width: Count = 128
    walk_epochs: Count = 150
    walk_steps: Depth = 9

    @nn.nowrap
    def learner(self, training: Training, jit: Jit = runtime.jit) -> Learner:
        return _Walking(self, training, jit)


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


class _Encoding(Learner):
    def __init__(self, model: GAE, training: Training, jit: Jit) -> None:
        super().__init__(model, training, jit)
        self._train, self._embed, self._dots = jit(self._training), jit(self._view), jit(dots)
        self._scan = jit(scan_pairs, static_argnames=["count", "at_random"])

    def inputs(self, key: Array, features: Any, edges: Edges) -> Any:
        return jax.device_put(features)

    def fit(self, key: Array, inputs: Any, edges: Edges, validation: np.ndarray) -> Fitted:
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

    def parameter_shapes(self, num_features: int) -> Params:
        def init() -> Params:
            graph = Edges.of(np.array([[0, 1]])).graph(jnp.zeros((2, num_features)))
            return self.model.init(jax.random.key(0), graph)

        return jax.eval_shape(init)

    def working_bytes(self, num_nodes: int, capacity: int) -> int:
        return 32 * (num_nodes + capacity) * (self.model.hidden + self.model.width)

    def _embeddings(self, key: Array, fitted: Fitted, views: Views) -> list[Array]:
        model = fitted.checkpoint.state, fitted.inputs, fitted.edges
        return [self._embed(key, nth, rates, *model) for nth, rates in enumerate(views.rates)]

    def _view(
        self, key: Array, nth: Array, rates: Array, params: Params, features: Any, edges: Edges
    ) -> Array:
        view = perturb(jax.random.fold_in(key, nth), edges.graph(features), rates)
        return self.model.apply(params, view)

    def _training(self, key: Array, features: Any, edges: Edges, validation: Array) -> Checkpoint:
        model, graph = self.model, edges.graph(features)
        graph = with_hop(graph, whole(graph))
        known = jnp.sort(codes(edges.slots, features.shape[0]))

        def loss(key: Array, params: Params, *_: Any) -> Array:
            dropout_key, negative_key = jax.random.split(key)
            embeddings = with_dropout(model, dropout_key, params, graph)
            return reconstruction_loss(negative_key, embeddings, edges, known)

        return descend_and_select(
            key,
            self.training,
            init=lambda key: model.init(key, graph),
            batches=lambda _: (1, None),
            loss=loss,
            validate=lambda params: dots(model.apply(params, graph), validation),
            every=model.validate_every,
        )


class _Walking(_Encoding):
    def __init__(self, model: Node2vecGAE, training: Training, jit: Jit) -> None:
        super().__init__(model, training, jit)
        self._walk = jit(self._walking, static_argnames="num_nodes")

    def inputs(self, key: Array, features: Any, edges: Edges) -> Any:
        return self._walk(key, Edges.of(edges.pairs), num_nodes=features.shape[0])

    def parameter_shapes(self, num_features: int) -> Params:
        return super().parameter_shapes(self.model.walk_width)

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
