"""Edge-dependent noise (EDN, arXiv:2506.11368): a node's chance to change depends on its degree.

Each edge is noisy with probability ρ, and a rule turns a node's noisy edges into a change. ρ is the
smallest at which a share `rate` of all labelled nodes would change on average, whatever the `mask`.
If no ρ reaches `rate`, the one that comes closest is used. Isolated nodes never change.

As in the authors' code, no edge is marked: each node is drawn on its own, with the probability that
its degree gives it. The pair variants go to class c + 1, where `pair` goes to c − 1.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph import Scalar
from glnoise.noise import edge_rules
from glnoise.noise.choice import choose, eligible, other_class
from glnoise.noise.edge_rules import Rule

# From a key, the labels, their nodes' degrees, ρ and the number of classes.
_Destination = Callable[[jax.Array, jax.Array, jax.Array, jax.Array, int], jax.Array]
_SHAPES_AND_PAPER = """Shapes: labels `int32[N]` and mask `bool[N]` → labels `int32[N]`.
Paper: https://arxiv.org/abs/2506.11368"""


def _any_other(
    key: jax.Array, labels: jax.Array, degrees: jax.Array, rho: jax.Array, num_classes: int
) -> jax.Array:
    return other_class(key, labels, num_classes)


def _next(
    key: jax.Array, labels: jax.Array, degrees: jax.Array, rho: jax.Array, num_classes: int
) -> jax.Array:
    return (labels + 1) % num_classes


def _one_on_for_each_edge(
    key: jax.Array, labels: jax.Array, degrees: jax.Array, rho: jax.Array, num_classes: int
) -> jax.Array:
    away = edge_rules.remainders(degrees, rho, num_classes)[:, 1:]
    return (labels + 1 + jax.random.categorical(key, jnp.log(away))) % num_classes


def _noise(name: str, rule: Rule, destination: _Destination, doc: str) -> Callable[..., jax.Array]:
    def noise(
        key: jax.Array,
        labels: jax.Array,
        rate: Scalar,
        *,
        graph: GraphsTuple,
        num_classes: int,
        mask: jax.Array | None = None,
    ) -> jax.Array:
        who, where = jax.random.split(key)
        degrees = edge_rules.edge_counts(graph)
        rho = edge_rules.calibrate(
            rule, rate, graph=graph, num_classes=num_classes, among=labels >= 0
        )
        # Rounding may leave a rule just above zero at ρ = 0.
        chances = jnp.where(rate > 0, rule(degrees, rho, num_classes), 0)
        changed = choose(who, eligible(labels, mask) & (degrees > 0), chances, exact=False)
        return jnp.where(changed, destination(where, labels, degrees, rho, num_classes), labels)

    noise.__name__ = noise.__qualname__ = name
    noise.__doc__ = f"{doc}\n\n{_SHAPES_AND_PAPER}"
    return noise


edge_majority = _noise(
    "edge_majority",
    edge_rules.majority,
    _any_other,
    "If at least half of a node's edges are noisy, it gets any other class.",
)
edge_majority_pair = _noise(
    "edge_majority_pair",
    edge_rules.majority,
    _next,
    "If at least half of a node's edges are noisy, it gets the next class.",
)
edge_veto = _noise(
    "edge_veto",
    edge_rules.veto,
    _any_other,
    "If any of a node's edges is noisy, it gets any other class.",
)
edge_veto_pair = _noise(
    "edge_veto_pair",
    edge_rules.veto,
    _next,
    "If any of a node's edges is noisy, it gets the next class.",
)
edge_sequential = _noise(
    "edge_sequential",
    edge_rules.sequential,
    _any_other,
    "Each noisy edge in turn moves the label to any other class.",
)
edge_sequential_pair = _noise(
    "edge_sequential_pair",
    edge_rules.sequential_pair,
    _one_on_for_each_edge,
    "Each noisy edge in turn moves the label to the next class.",
)
