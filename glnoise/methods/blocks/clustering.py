"""k-means."""

import jax
import jax.numpy as jnp

from glnoise.graph.segments import add_at
from glnoise.methods.base import Array


def squared_distances(points: Array, centres: Array) -> Array:
    norms = jnp.square(points).sum(axis=1)[:, None] + jnp.square(centres).sum(axis=1)
    return jnp.maximum(norms - 2 * points @ centres.T, 0)


def group_means(points: Array, groups: Array, count: int) -> tuple[Array, Array]:
    """The mean of each group, and whether it has a member. A point of group -1 is in none."""
    sums = add_at(jnp.zeros((count, points.shape[1]), points.dtype), groups, points)
    sizes = add_at(jnp.zeros(count), groups, jnp.ones(len(points)))
    return sums / jnp.maximum(sizes, 1)[:, None], sizes > 0


def k_means(key: Array, points: Array, among: Array, count: int, iterations: int = 50) -> Array:
    """Each point's cluster, by Lloyd's iterations from a k-means++ start on the points `among`."""

    def seed(nearest: Array, chance: Array) -> tuple[Array, Array]:
        mass = jnp.cumsum(jnp.where(among, jnp.minimum(nearest, 1e30) + 1e-30, 0))
        centre = points[jnp.argmax(mass > chance * mass[-1])]
        return jnp.minimum(nearest, jnp.square(points - centre).sum(axis=1)), centre

    def assign(centres: Array) -> Array:
        return squared_distances(points, centres).argmin(axis=1)

    def move(_: Array, centres: Array) -> Array:
        means, is_used = group_means(points, jnp.where(among, assign(centres), -1), count)
        return jnp.where(is_used[:, None], means, centres)

    unseeded = jnp.full(len(points), jnp.inf, points.dtype)
    _, centres = jax.lax.scan(seed, unseeded, jax.random.uniform(key, (count,)))
    return assign(jax.lax.fori_loop(0, iterations, move, centres))


def classes_of_clusters(
    points: Array, clusters: Array, pool: Array, labels: Array, count: int, num_classes: int
) -> Array:
    """For each point, the class whose mean lies nearest to that of its cluster within `pool`."""
    centres, _ = group_means(points, jnp.where(pool, clusters, -1), count)
    means, is_present = group_means(points, labels, num_classes)
    return jnp.where(is_present, squared_distances(centres, means), jnp.inf).argmin(axis=1)[
        clusters
    ]
