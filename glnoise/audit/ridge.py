"""Ridge regression on the labels, with each one left out in turn at the cost of a single fit."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from glnoise import runtime

_PENALTIES = np.array([0.03, 0.1, 0.3, 1, 3, 10, 30, 100], np.float32)


@functools.partial(runtime.jit, static_argnames="num_classes")
@runtime.precision(full=True)
def left_out(
    rows: jax.Array,
    labels: jax.Array,
    num_classes: int,
    penalties: np.ndarray = _PENALTIES,
    groups: jax.Array | None = None,
) -> jax.Array:
    """`[N, C]` class scores. Those of a labelled node are what a fit without its label gives.

    Args:
      rows: `[N, d]`, centred, and about one long.
      labels: `int32[N]`, -1 where unknown.
      num_classes: C.
      penalties: The one whose left-out scores have the least squared error is used.
      groups: `int32[G, K]`, padded with -1: nodes whose labels are left out together.
    """
    rows = jnp.column_stack([rows, jnp.ones(len(rows))])
    is_given, targets = (labels >= 0)[:, None], jax.nn.one_hot(labels, num_classes)
    squares, axes = jnp.linalg.eigh((rows * is_given).T @ rows)
    rotated = rows @ axes
    moments = (targets.T @ rotated).T
    gains = 1 / (jnp.maximum(squares, 0) + penalties[:, None])
    leverages = jnp.square(rotated) @ gains.T * is_given

    def scores(number: jax.Array) -> jax.Array:
        fitted, own = rotated @ (gains[number, :, None] * moments), leverages[:, number, None]
        alone = (fitted - own * targets) / (1 - own)
        if groups is None or not len(groups):
            return alone
        is_member = is_given[groups] & (groups >= 0)[..., None]
        members = rotated[groups] * is_member
        hats = jnp.einsum("gid,d,gjd->gij", members, gains[number], members)
        misses = jnp.linalg.solve(jnp.eye(groups.shape[1]) - hats, (targets - fitted)[groups])
        places = jnp.where(is_member[..., 0], groups, len(rows))
        return alone.at[places].set(targets[groups] - misses, mode="drop")

    def error(number: jax.Array) -> jax.Array:
        return jnp.square((scores(number) - targets) * is_given).sum()

    return scores(jax.lax.map(error, jnp.arange(len(penalties))).argmin())
