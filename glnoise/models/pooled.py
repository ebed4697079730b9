"""Any backbone under a pooling head, as a classifier of whole graphs."""

from collections.abc import Callable
from typing import Annotated

import flax.linen as nn
import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph import Listed
from glnoise.graph.packing import Batch, Packed
from glnoise.graph.segments import add_at
from glnoise.graph.tiles import Array, take
from glnoise.limits import Limit
from glnoise.models.base import STATISTICS, Linear, Model, Network
from glnoise.models.gin import GIN

POOLINGS = ("sum", "mean")
Pooling = Annotated[str, Limit.one_of(*POOLINGS)]
_WIDTH, _AT_ONCE = 64, 128


class Readout(Network):
    """A linear head on each graph's pooled node states. Its input is a `Batch`.

      z = Σₗ dropout(Wₗ · pool(Hₗ) + bₗ)

    For GIN, as in its paper, Hₗ are the features and each layer. Any other backbone gives one H,
    its output after a ReLU, as wide as its hidden layers.

    Shapes: a batch of B graphs → logits `[B, C]`, and the pooled hidden states `[B, width]`.
    Paper: https://arxiv.org/abs/1810.00826
    """

    backbone: Model
    num_classes: int
    pooling: Pooling

    @nn.compact
    def __call__(self, batch: Batch, train: bool = False) -> tuple[Array, Array]:
        def pool(x: Array) -> Array:
            sums = add_at(jnp.zeros((len(batch.sizes), x.shape[1])), batch.places, x)
            return sums / batch.sizes.clip(1)[:, None] if self.pooling == "mean" else sums

        if isinstance(self.backbone, GIN) and not self.backbone.linear:
            states, rate = self.backbone.states(batch.graph), self.backbone.dropout
        else:
            states, rate = [nn.relu(self.backbone(batch.graph, train))], 0.0
        # The head comes first, since the logits are far narrower than the states.
        heads = [
            Linear(self.num_classes, False, True, name=f"head{n}")(h) for n, h in enumerate(states)
        ]
        biases = self.param("bias", nn.zeros, (len(heads), self.num_classes))
        logits = pool(jnp.hstack(heads)).reshape(-1, *biases.shape) + biases
        if train:
            kept = jax.random.uniform(self.make_rng("dropout"), logits.shape) >= rate
            logits = logits * kept / (1 - rate)
        return logits.sum(axis=1), jnp.hstack([pool(h) for h in states[1:] or states])


class Pooled(Model):
    """A `Readout` for the graphs that `graph.pack` holds: `[G, C]` logits, a row for each.

    In evaluation, batch normalisation uses the statistics of the `reference` graphs, so a graph's
    logits do not depend on those beside it.
    """

    backbone: Model
    pooling: Pooling = "sum"

    def __call__(self, graphs: GraphsTuple, train: bool = False) -> Array:
        return self.with_embeddings(graphs, train)[0]

    @nn.compact
    def with_embeddings(self, graphs: GraphsTuple, train: bool = False) -> tuple[Array, Array]:
        """The logits, and the pooled hidden states."""
        width = getattr(self.backbone, "hidden", _WIDTH)
        backbone = self.backbone.clone(num_classes=width, parent=None, name=None)
        readout = Readout(backbone, self.num_classes, self.pooling, parent=None)
        packed, ids = graphs.globals, jnp.asarray(graphs.nodes)[:, 0]
        reference = jnp.asarray(packed.reference)
        examples = packed.batch(reference, packed.fit(reference, reference >= 0))
        # As plain functions of these, the batches can be taken in a loop.
        variables = {"params": self.param("net", lambda key: readout.init(key, examples)["params"])}
        if packed.is_batch:
            rngs = {"dropout": self.make_rng("dropout")} if train else {}
            return readout.apply(variables, packed.batch(ids, packed.node_mask), train, rngs=rngs)
        variables |= readout.apply(variables, examples, mutable=STATISTICS)[1]
        return _in_turn(lambda batch: readout.apply(variables, batch), packed, ids)


def _in_turn(
    apply: Callable[[Batch], tuple[Array, Array]], packed: Packed, ids: Array
) -> tuple[Array, Array]:
    """Takes as many wanted graphs at a time as fit. The others get zeros."""
    size, mask = min(_AT_ONCE, len(ids)), jnp.asarray(packed.node_mask)
    listed = Listed.of(mask, len(ids) + size)

    def next_batch(done: Array) -> tuple[Array, Batch]:
        places, used = (jax.lax.dynamic_slice_in_dim(x, done, size) for x in listed)
        fits = packed.fit(take(ids, places), used)
        return fits.sum(dtype=jnp.int32), packed.batch(take(ids, places), fits)

    def step(state: tuple) -> tuple:
        done, outputs = state
        count, batch = next_batch(done)
        return done + count, tuple(
            jax.lax.dynamic_update_slice_in_dim(old, new, done, 0)
            for old, new in zip(outputs, apply(batch), strict=True)
        )

    shapes = jax.eval_shape(lambda: apply(next_batch(jnp.int32(0))[1]))
    blank = tuple(jnp.zeros((len(listed.ids), x.shape[1]), x.dtype) for x in shapes)
    _, outputs = jax.lax.while_loop(lambda x: x[0] < mask.sum(), step, (jnp.int32(0), blank))
    logits, states = (take(x, (jnp.cumsum(mask) - 1).clip(0)) * mask[:, None] for x in outputs)
    return logits, states
