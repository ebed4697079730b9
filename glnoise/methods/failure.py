"""Why a run failed."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
from flax import struct


class Failure(struct.PyTreeNode):
    """The first of the `causes` that happened. It passes through `jit` and `vmap`.

    Attributes:
      index: Its place among them, or -1 if the run is sound.
      epochs: The epochs that had been trained when it was seen.
    """

    index: jax.Array
    epochs: jax.Array
    causes: tuple[str, ...] = struct.field(pytree_node=False, default=())

    @classmethod
    def first_of(cls, happened: Mapping[str, jax.Array], epochs: jax.Array) -> "Failure":
        flags = jnp.array([False, *happened.values()])
        return cls(flags.argmax().astype(jnp.int32) - 1, epochs, tuple(happened))

    @property
    def happened(self) -> jax.Array:
        return self.index >= 0

    def or_else(self, other: "Failure") -> "Failure":
        """This failure if it happened, and otherwise the other."""
        is_other = ~self.happened & other.happened
        index = jnp.where(is_other, other.index + len(self.causes), self.index)
        epochs = jnp.where(is_other, other.epochs, self.epochs)
        return Failure(index, epochs, self.causes + other.causes)

    def describe(self) -> str:
        """A sentence for one run, which is empty if it is sound."""
        return (
            self.causes[self.index].replace("{epochs}", str(self.epochs)) if self.happened else ""
        )
