"""Noise that strikes the nodes which are hard to label. Exactly round(rate · n) labels change.

Both follow the poster of Markov (TU Delft, 2026), for which we know no public link.
"""

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise import runtime
from glnoise.graph import Scalar, Sparse, full_hop
from glnoise.graph.features import row_totals
from glnoise.noise.choice import choose, eligible, other_class


def structure(
    key: jax.Array,
    labels: jax.Array,
    rate: Scalar,
    *,
    graph: GraphsTuple,
    num_classes: int,
    mask: jax.Array | None = None,
) -> jax.Array:
    """Structure-symmetric noise: labels change at the borders between classes.

    A node is chosen in proportion to 0.001 plus the share of its labelled neighbours that are of
    another class. Its new label is uniform over the other classes.

    Shapes: labels `int32[N]` and mask `bool[N]` → labels `int32[N]`.
    """
    who, where = jax.random.split(key)
    one_hot = jax.nn.one_hot(labels, num_classes)
    counts = full_hop(graph).sum(one_hot)
    differing = (counts * (1 - one_hot)).sum(axis=1) / jnp.maximum(counts.sum(axis=1), 1e-30)
    changed = choose(who, eligible(labels, mask), rate, weights=0.001 + differing)
    return jnp.where(changed, other_class(where, labels, num_classes), labels)


def feature(
    key: jax.Array,
    labels: jax.Array,
    rate: Scalar,
    *,
    graph: GraphsTuple,
    num_classes: int,
    mask: jax.Array | None = None,
) -> jax.Array:
    """Feature-asymmetric noise: untypical nodes get the class that they resemble.

    A node is chosen in proportion to its distance from its class's centroid, and gets the class of
    the nearest other centroid. Centroids are those of the nodes in `mask`. If no other class has
    one, the new label is uniform.

    Shapes: labels `int32[N]` and mask `bool[N]` → labels `int32[N]`.
    """
    who, where = jax.random.split(key)
    among = eligible(labels, mask)
    is_own = labels[:, None] == jnp.arange(num_classes)
    members = is_own & among[:, None]
    distances = _distances(graph.nodes, members / jnp.maximum(members.sum(axis=0), 1))
    changed = choose(who, among, rate, weights=jnp.where(is_own, distances, 0).sum(axis=1))
    is_destination = members.any(axis=0) & ~is_own
    nearest = jnp.where(is_destination, distances, jnp.inf).argmin(axis=1)
    new = jnp.where(is_destination.any(axis=1), nearest, other_class(where, labels, num_classes))
    return jnp.where(changed, new, labels)


def _distances(x: jax.Array | Sparse, shares: jax.Array) -> jax.Array:
    """`[N, C]` distances to the centroids xᵀ·shares, without an `[N, C, F]` array."""
    if not isinstance(x, Sparse):
        x = x - x.mean(axis=0)  # A large common offset would swamp the differences below.
    norms = row_totals(x, jnp.square)
    with runtime.precision(full=True):
        centroids = x.T @ shares
        squared = norms[:, None] - 2 * (x @ centroids) + jnp.square(centroids).sum(axis=0)
    return jnp.sqrt(jnp.maximum(squared, 0))
