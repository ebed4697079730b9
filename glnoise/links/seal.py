"""SEAL (Zhang and Chen, NeurIPS 2018): classifies the subgraph that encloses a pair."""

import functools
import math
from typing import Annotated, Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from glnoise import runtime
from glnoise.graph import dropout
from glnoise.graph.thinning import survives
from glnoise.graph.tiles import Array, take
from glnoise.limits import Count, Limit, Rate, Share
from glnoise.links.candidates import priority
from glnoise.links.learner import Fitted, Jit, Learner, LinkModel, descend_and_select
from glnoise.links.pairs import Edges, draw_non_edges, generator
from glnoise.links.subgraphs import LABELS, Extractor, Subgraphs
from glnoise.links.views import Views, perturb_rows
from glnoise.losses import masked_mean
from glnoise.methods.base import Checkpoint
from glnoise.methods.supervised import Params, Training
from glnoise.models.base import Linear

# The convolution needs five rows, after pooling by two.
_FEWEST_ROWS = 10
_WINDOW = 5
# Most subgraphs of a sparse graph are tiny, so they are scored at the least width that holds them.
_NARROW_WIDTHS = (8, 16)
_SCORED_AT_ONCE, _EXTRACTED_AT_ONCE = 128, 4096


class SEAL(LinkModel):
    """Four graph convolutions on structural labels, sort pooling, and a convolutional head.

    Attributes:
      hidden: The width of the labels' embedding and of the first three layers.
      dropout: The rate before the last layer.
      max_nodes: Larger subgraphs are cut short.
      batch: The pairs in a step.
      selection_share: The share of the validation pairs that selects the epoch.
    """

    hidden: int = 32
    dropout: Rate = 0.5
    max_nodes: Annotated[int, Limit("from 10 to 128", lambda x: _FEWEST_ROWS <= x <= 128)] = 32
    batch: Count = 32
    selection_share: Share = 0.2

    training_defaults: ClassVar = {"epochs": 2, "lr": 1e-4, "weight_decay": 0.0}

    @nn.compact
    def __call__(
        self, subgraphs: Subgraphs, rows: int, train: bool = False, view: Array | None = None
    ) -> Array:
        """Each subgraph's logit, from its top `rows` nodes. `view` is a row of `Views.rates`."""
        adjacency, labels = subgraphs
        count, width = labels.shape
        table = self.param("labels", nn.initializers.normal(1.0), (LABELS, self.hidden))
        h, ids = take(table, jnp.maximum(labels, 0).ravel()), jnp.arange(count * width)
        if view is not None:
            row_key, edge_key = jax.random.split(self.make_rng("dropout"))
            h = perturb_rows(row_key, h, ids, view)
            adjacency &= survives(edge_key, ids.reshape(count, -1, 1), ids[:width], view[1])
        looped = adjacency + jnp.eye(width, dtype=jnp.float32)
        scale = jax.lax.rsqrt(looped.sum(axis=2))
        convolution = scale[:, :, None] * looped * scale[:, None]

        def propagate(x: Array) -> Array:
            return (convolution @ x.reshape(count, width, -1)).reshape(x.shape)

        layers = []
        for index, size in enumerate([self.hidden] * 3 + [1]):
            h = jnp.tanh(Linear(size, name=f"layer{index}")(h, propagate))
            layers.append(h.reshape(count, width, size))
        top = sort_pool(jnp.concatenate(layers, axis=2), labels >= 0, rows - rows % 2)

        dense = functools.partial(Linear, fan_in=True)
        h = nn.relu(dense(16, name="rows")(top.reshape(-1, top.shape[2]))).reshape(count, -1, 16)
        h = jnp.maximum(h[:, ::2], h[:, 1::2])
        windows = jnp.stack([h[:, at : at + _WINDOW] for at in range(rows // 2 - _WINDOW + 1)], 1)
        h = nn.relu(dense(32, name="windows")(windows.reshape(-1, 16 * _WINDOW)))
        h = nn.relu(dense(128, name="dense")(h.reshape(count, -1)))
        if train:
            h = dropout(self.make_rng("dropout"), h, self.dropout, ids)
        return dense(1, name="logit")(h)[:, 0]

    @nn.nowrap
    def learner(self, training: Training, jit: Jit = runtime.jit) -> Learner:
        return _Enclosing(self, training, jit)


def sort_pool(x: Array, is_node: Array, rows: int) -> Array:
    """`[P, rows, channels]`: the nodes by falling last channel, and then zeros."""
    keys, places = jnp.where(is_node, x[..., -1], -jnp.inf), jnp.arange(x.shape[1])
    own, other = keys[:, :, None], keys[:, None]
    # Counting and multiplying needs neither a sort nor, in the gradient, a scatter.
    ranks = ((other > own) | ((other == own) & (places < places[:, None]))).sum(axis=2)
    return (jax.nn.one_hot(ranks, rows, axis=1, dtype=x.dtype) * is_node[:, None]) @ x


class _Inputs(NamedTuple):
    precedence: np.ndarray
    rows: int


class _Enclosing(Learner):
    def __init__(self, model: SEAL, training: Training, jit: Jit) -> None:
        super().__init__(model, training, jit)
        self._train = jit(self._training, static_argnames="rows")
        self._score = jit(self._view, static_argnames="rows")
        self._priority = jit(priority, static_argnames="at_random")

    def inputs(self, key: Array, features: Any, edges: Edges) -> _Inputs:
        order_key, example_key = jax.random.split(key)
        precedence = generator(order_key).permutation(features.shape[0])
        examples = _examples(example_key, edges, len(precedence))
        sizes = Extractor(edges.pairs, precedence).sizes(
            examples[:250, [0, 0, 1, 2]].reshape(-1, 2)
        )
        rows = np.clip(np.percentile(sizes, 60), _FEWEST_ROWS, self.model.max_nodes)
        # Pooling by two ignores an odd last row.
        return _Inputs(precedence, int(rows) // 2 * 2)

    def fit(self, key: Array, inputs: _Inputs, edges: Edges, validation: np.ndarray) -> Fitted:
        example_key, train_key = jax.random.split(key)
        extractor, width = Extractor(edges.pairs, inputs.precedence), self.model.max_nodes
        pairs = _examples(example_key, edges, len(inputs.precedence)).reshape(-1, 2)
        examples = extractor.extract(pairs, width).padded(3 * len(edges.slots))
        selecting = validation[:, : max(int(self.model.selection_share * validation.shape[1]), 1)]
        held_out = extractor.extract(selecting.reshape(-1, 2), width)
        checkpoint = self._train(train_key, examples, edges.used, held_out, rows=inputs.rows)
        return Fitted(inputs, edges, checkpoint, float(np.mean(extractor.sizes(pairs) > width)))

    def logits(self, key: Array, fitted: Fitted, pairs: np.ndarray, views: Views) -> np.ndarray:
        (precedence, rows), params = fitted.inputs, fitted.checkpoint.state
        extractor, listed = Extractor(fitted.edges.pairs, precedence), pairs.reshape(-1, 2)
        widest, rates = self.model.max_nodes, views.rates
        widths = [width for width in _NARROW_WIDTHS if width < widest]
        groups = np.searchsorted(widths, extractor.size_bounds(listed))
        logits = np.zeros((len(rates), len(listed)), np.float32)
        for group, width in enumerate([*widths, widest]):
            members = np.flatnonzero(groups == group)
            for part in (members[at] for at in _slices(len(members), _EXTRACTED_AT_ONCE)):
                subgraphs = extractor.extract(listed[part], width)
                for at in _slices(len(part), _SCORED_AT_ONCE):
                    batch, numbers = subgraphs.at(at).padded(_SCORED_AT_ONCE), part[at]
                    scored = [
                        self._score(key, (nth, numbers[0]), view, params, batch, rows=rows)
                        for nth, view in enumerate(rates)
                    ]
                    logits[:, numbers] = np.stack(scored)[:, : len(numbers)]
        return logits.reshape(len(rates), *pairs.shape[:-1])

    def propose(
        self, key: Array, fitted: Fitted, views: Views, count: int, at_random: bool
    ) -> np.ndarray:
        pool_key, view_key, draw_key = jax.random.split(key, 3)
        edges, num_nodes = fitted.edges, len(fitted.inputs.precedence)
        pool = draw_non_edges(pool_key, edges.pairs, num_nodes, 2 * int(edges.used))
        spare = (0, 0), (0, 2 * len(edges.slots) - len(pool))
        logits = np.pad(self.logits(view_key, fitted, pool, views), spare)
        priorities = np.asarray(self._priority(draw_key, logits, at_random=at_random))[: len(pool)]
        best = np.argsort(-priorities, kind="stable")[:count]
        return pool[best[priorities[best] > -np.inf]]

    def parameter_shapes(self, num_features: int) -> Params:
        lone_pair = Subgraphs(np.zeros((1, 2, 2), bool), np.ones((1, 2), np.int32))
        return jax.eval_shape(lambda: self.model.init(jax.random.key(0), lone_pair, _FEWEST_ROWS))

    def working_bytes(self, num_nodes: int, capacity: int) -> int:
        width, batch = self.model.max_nodes, max(self.model.batch, _SCORED_AT_ONCE)
        return 9 * capacity * width * (width + 32) + 64 * batch * width * self.model.hidden

    def _view(
        self, key: Array, path: tuple, view: Array, params: Params, batch: Subgraphs, rows: int
    ) -> Array:
        rngs = {"dropout": functools.reduce(jax.random.fold_in, path, key)}
        return self.model.apply(params, batch, rows, view=view, rngs=rngs)

    def _training(
        self, key: Array, examples: Subgraphs, used: Array, held_out: Subgraphs, rows: int
    ) -> Checkpoint:
        # An edge trains twice an epoch, once for each direction, beside its two negatives.
        model, total = self.model, 4 * used
        places = jnp.arange(math.ceil(4 * (len(examples.labels) // 3) / model.batch) * model.batch)

        def batches(key: Array) -> tuple[Array, Array]:
            lots = jnp.where(places < total, jax.random.uniform(key, places.shape), 2)
            return -(-total // model.batch), jnp.argsort(lots).reshape(-1, model.batch)

        def loss(key: Array, params: Params, order: Array, step: Array) -> Array:
            slot, role = jnp.divmod(order[step], 4)
            batch = examples.at(3 * slot + jnp.maximum(role - 1, 0))
            logits = model.apply(params, batch, rows, train=True, rngs={"dropout": key})
            return masked_mean(optax.sigmoid_binary_cross_entropy(logits, role < 2), slot < used)

        def validate(params: Params) -> Array:
            count = len(held_out.labels)
            chunks = jnp.arange(count + -count % _SCORED_AT_ONCE).reshape(-1, _SCORED_AT_ONCE)
            logits = jax.lax.map(lambda at: model.apply(params, held_out.at(at), rows), chunks)
            return logits.ravel()[:count].reshape(2, -1)

        return descend_and_select(
            key,
            self.training,
            init=lambda key: model.init(key, examples.at(slice(1)), rows),
            batches=batches,
            loss=loss,
            validate=validate,
        )


def _examples(key: Array, edges: Edges, num_nodes: int) -> np.ndarray:
    """`[n, 3, 2]`: each edge, and two pairs outside the graph."""
    pairs = edges.pairs
    negatives = draw_non_edges(key, pairs, num_nodes, 2 * len(pairs))
    return np.concatenate([pairs[:, None], np.resize(negatives, (len(pairs), 2, 2))], axis=1)


def _slices(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]
