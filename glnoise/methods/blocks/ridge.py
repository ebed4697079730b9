"""Ridge regression on the labels, with each one left out in turn at the cost of a single fit."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from glnoise import runtime

_PENALTIES = np.array([0.03, 0.1, 0.3, 1, 3, 10, 30, 100], np.float32)


class Ridge(NamedTuple):
    """The fits at P penalties, in the eigenbasis `axes` of the labelled rows.

    Attributes:
      rotated: `[N, d + 1]`, the rows and a constant in that basis.
      moments: `[d + 1, C]`, their products with the `[N, C]` one-hot `targets`.
      gains: `[P, d + 1]`, 1 / (eigenvalue + penalty).
      groups: `int32[G, K]`, padded with -1: rows whose labels are left out together.
    """

    axes: jax.Array
    rotated: jax.Array
    targets: jax.Array
    moments: jax.Array
    gains: jax.Array
    leverages: jax.Array
    groups: jax.Array | None

    def scores(self, number: jax.Array) -> jax.Array:
        """`[N, C]` at one penalty. A labelled row's are what a fit without its label gives."""
        rotated, targets, groups, gains = (
            self.rotated,
            self.targets,
            self.groups,
            self.gains[number],
        )
        fitted, own = rotated @ (gains[:, None] * self.moments), self.leverages[:, number, None]
        alone = (fitted - own * targets) / (1 - own)
        if groups is None or not len(groups):
            return alone
        is_member = targets.any(axis=1)[groups] & (groups >= 0)
        members = rotated[groups] * is_member[..., None]
        hats = jnp.einsum("gid,d,gjd->gij", members, gains, members)
        misses = jnp.linalg.solve(jnp.eye(groups.shape[1]) - hats, (targets - fitted)[groups])
        places = jnp.where(is_member, groups, len(rotated))
        return alone.at[places].set(targets[groups] - misses, mode="drop")

    def errors(self) -> jax.Array:
        """`[P]`, the summed squared errors of those scores on the labels."""

        def error(number: jax.Array) -> jax.Array:
            misses = self.scores(number) - self.targets
            return jnp.square(misses * self.targets.any(axis=1, keepdims=True)).sum()

        return jax.lax.map(error, jnp.arange(len(self.gains)))

    def kernel(self, shares: jax.Array) -> jax.Array:
        """`[d + 1, C]`, the weights and then the bias, over the penalties in these shares."""
        return self.axes @ ((shares @ self.gains)[:, None] * self.moments)


@runtime.precision(full=True)
def solve(
    rows: jax.Array,
    labels: jax.Array,
    num_classes: int,
    penalties: np.ndarray = _PENALTIES,
    groups: jax.Array | None = None,
) -> Ridge:
    """From `[N, d]` rows, centred and about one long, and labels or -1."""
    rows = jnp.column_stack([rows, jnp.ones(len(rows))])
    is_given, targets = (labels >= 0)[:, None], jax.nn.one_hot(labels, num_classes)
    squares, axes = jnp.linalg.eigh((rows * is_given).T @ rows)
    rotated, gains = rows @ axes, 1 / (jnp.maximum(squares, 0) + penalties[:, None])
    leverages = jnp.square(rotated) @ gains.T * is_given
    return Ridge(axes, rotated, targets, (targets.T @ rotated).T, gains, leverages, groups)


@functools.partial(runtime.jit, static_argnames="num_classes")
@runtime.precision(full=True)
def left_out(
    rows: jax.Array,
    labels: jax.Array,
    num_classes: int,
    penalties: np.ndarray = _PENALTIES,
    groups: jax.Array | None = None,
) -> jax.Array:
    """`Ridge.scores` at the penalty of least error."""
    ridge = solve(rows, labels, num_classes, penalties, groups)
    return ridge.scores(ridge.errors().argmin())


def as_log_probabilities(scores: jax.Array) -> jax.Array:
    """The scores estimate probabilities, but may be negative."""
    return jax.nn.log_softmax(jnp.log(jax.nn.softplus(20 * scores) + 1e-30))
