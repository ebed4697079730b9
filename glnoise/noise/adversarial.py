"""LafAK (Zhang et al., 2020): the label flips that most harm a linear stand-in for a GCN."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise import runtime
from glnoise.errors import UserError
from glnoise.graph import Scalar, full_hop
from glnoise.graph.features import row_totals
from glnoise.noise.choice import check_rate, eligible, highest

_PENALTY = 0.005
_STEPS = 100
_LEARNING_RATE = 1e-4
# The sharpest comes first, because it wins ties.
_SHARPNESSES = (128.0, 64.0, 32.0, 16.0, 8.0, 4.0, 2.0, 1.0)

_Linear = Callable[[jax.Array], jax.Array]


def attack(
    key: jax.Array,
    labels: jax.Array,
    rate: Scalar,
    *,
    graph: GraphsTuple,
    num_classes: int,
    train: jax.Array,
    max_train: int,
    mask: jax.Array | None = None,
) -> jax.Array:
    """Swaps training labels between the two largest classes, where it harms their other nodes most.

    At most round(rate · training nodes) labels change: only those of the two classes, in
    `train & mask`, whose flip is expected to harm. The attacker reads all `labels`, those of test
    nodes too, so this is a worst case and no model of an annotator.

    `max_train` is a static bound on `train.sum()`. Memory grows with its square, and the result
    does not depend on it beyond float rounding. Under `jit`, too low a bound cannot be refused:
    the attacker then overlooks the last training nodes.

    Shapes: labels `int32[N]` and mask `bool[N]` → labels `int32[N]`.
    Paper: https://ieeexplore.ieee.org/document/9338299
    """
    check_rate(rate)
    if not isinstance(train, jax.core.Tracer) and (count := sum(train.tolist())) > max_train:
        raise UserError(f"max_train is {max_train}, but there are {count} training nodes.")
    size, train = len(labels), eligible(labels, train)
    a, b = jax.lax.top_k(jax.nn.one_hot(labels, num_classes, dtype=int).sum(axis=0), 2)[1]
    signs = (b == labels) * 1.0 - (a == labels)
    targets = jnp.where(train, 0, signs)[:, None]

    # The training nodes of the two classes, then spare places that point past the last node.
    (nodes,) = jnp.nonzero(train & (signs != 0), size=min(max_train, size), fill_value=size)
    given = signs.at[nodes].get(mode="fill", fill_value=0)[:, None]
    is_free = jnp.asarray(eligible(labels, mask)).at[nodes].get(mode="fill", fill_value=False)

    with runtime.precision(full=True):
        predict = _surrogate(graph, signs != 0, nodes)
        leanings = _leanings(key, predict, nodes, given, is_free, targets)
        budget = jnp.round(rate * train.sum())
        flips = jax.vmap(highest, (1, 1, None), 1)(leanings, leanings > 0, budget)
        correct = (predict(jnp.where(flips, -given, given)) * targets > 0).sum(axis=0)
    changed = jnp.zeros(size, bool).at[nodes].set(flips[:, correct.argmin()], mode="drop")
    return jnp.where(changed, a + b - labels, labels)


def _surrogate(graph: GraphsTuple, inside: jax.Array, nodes: jax.Array) -> _Linear:
    """Ridge regression on H = Â²X of the subgraph `inside`, as a map from labels to predictions."""
    hop, x = full_hop(graph), graph.nodes
    scale = (inside * jax.lax.rsqrt(hop.sum(inside * 1.0) + 1))[:, None]
    # Absolute values, since a row of signed features may sum to nearly zero.
    totals = row_totals(x, jnp.abs)

    def times_h(weights: jax.Array) -> jax.Array:
        h = (x @ weights) / jnp.where(totals > 0, totals, 1)[:, None]
        for _ in range(2):
            h = scale * hop.sum(scale * h, self_loops=1.0)
        return h

    # H is dense and `[N, F]`, so take only the training nodes' rows, a few at a time.
    _, transposed = jax.vjp(times_h, jnp.zeros((x.shape[1], 1)))
    rows = jax.lax.map(
        lambda node: transposed(jax.nn.one_hot(node, len(inside))[:, None])[0][:, 0],
        nodes,
        batch_size=32,
    )
    fit = jnp.linalg.solve(rows @ rows.T + _PENALTY * jnp.eye(len(nodes)), rows).T
    return lambda given: times_h(fit @ given)


def _leanings(
    key: jax.Array,
    predict: _Linear,
    nodes: jax.Array,
    given: jax.Array,
    is_free: jax.Array,
    targets: jax.Array,
) -> jax.Array:
    """`[nodes, sharpnesses]`, each flip probability less a half, after gradient descent.

    The probabilities barely move, so beside the half float32 would round their differences away.
    """
    sharpnesses = jnp.array(_SHARPNESSES)

    def agreement(leanings: jax.Array, jitter: jax.Array) -> jax.Array:
        relaxed = -jnp.tanh(2 * jnp.arctanh(2 * leanings) + jitter)
        predictions = predict(given * jnp.where(is_free[:, None], relaxed, 1))
        total = (targets * jnp.tanh(sharpnesses * predictions)).sum()
        return total / jnp.maximum(jnp.abs(targets).sum(), 1)

    def descend(leanings: jax.Array, jitter: jax.Array) -> tuple[jax.Array, None]:
        leanings -= _LEARNING_RATE * jax.grad(agreement)(leanings, jitter)
        return leanings.clip(-0.499, 0.499), None

    # Keyed by the node's number, so that spare places change nothing.
    def draw(node: jax.Array) -> jax.Array:
        return jax.random.logistic(jax.random.fold_in(key, node), (_STEPS, len(sharpnesses)))

    jitters = jax.vmap(draw, out_axes=1)(nodes)
    return jax.lax.scan(descend, jnp.zeros(jitters.shape[1:]), jitters)[0]
