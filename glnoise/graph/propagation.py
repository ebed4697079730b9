"""One step of message passing, and the matrices that models propagate with."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from flax import struct

from glnoise.graph.sparse import Sparse
from glnoise.graph.tiles import Array, expand

Scalar = float | jax.Array


class Hop(struct.PyTreeNode):
    """The edges of one propagation step, from source nodes to target nodes.

    On a whole graph both are all the nodes. On a pruned graph the targets are the first few
    sources, so that arrays shrink with each hop.

    Attributes:
      adjacency: A + I, targets × sources. Entry (i, j) is the weight of the edge from j to i.
      degrees: `[sources]`, the row sums of A in the whole graph.
      convolution: The entries of Â, the symmetric matrix for s = 1, tiled by row and by column.
    """

    adjacency: Sparse
    degrees: Array
    convolution: tuple[Array, Array] | None = None

    @classmethod
    def over(cls, adjacency: Sparse) -> "Hop":
        """The hop of a whole graph with this A + I, whose weights may be traced."""
        is_loop = adjacency.tiles.rows == adjacency.tiles.columns
        return cls(adjacency, adjacency.row_sums(jnp.where(is_loop, 0, adjacency.values)))

    @classmethod
    def on_host(cls, adjacency: Sparse, degrees: np.ndarray) -> "Hop":
        """A hop whose weights will not change, so that Â can be worked out once."""
        assert adjacency.transpose is not None
        if adjacency.dense is not None:
            return cls(adjacency, degrees)  # One dense matrix serves every normalisation.
        scale = inverse_root(degrees + 1)
        by_row, by_column = (
            side.values * scale[side.tiles.rows] * scale[side.tiles.columns]
            for side in (adjacency, adjacency.transpose)
        )
        return cls(adjacency, degrees, (by_row, by_column))

    def targets(self, x: Array) -> Array:
        """The rows of `x` that belong to the targets."""
        return x[: self.adjacency.shape[0]]

    def sum(self, x: Array, self_loops: Scalar = 0.0) -> Array:
        """(A + sI)x, for self-loops of weight s."""
        return self.adjacency.with_diagonal(self_loops) @ x

    def mean(self, x: Array, self_loops: Scalar = 0.0) -> Array:
        """D⁻¹(A + sI)x, where D holds the row sums. An isolated node gets zero."""
        scale = jnp.square(inverse_root(self.targets(self.degrees) + self_loops))
        return expand(scale, x.ndim) * self.sum(x, self_loops)

    def symmetric(self, x: Array, self_loops: Scalar = 0.0) -> Array:
        """D^(-1/2)(A + sI)D^(-1/2)x. An isolated node gets zero."""
        if self.convolution is None or not isinstance(self_loops, int | float) or self_loops != 1:
            return self.normalised(lambda x: self.sum(x, self_loops), x, self_loops)
        assert self.adjacency.transpose is not None
        by_row, by_column = self.convolution
        transpose = self.adjacency.transpose._replace(values=by_column)
        return Sparse(self.adjacency.tiles, by_row, transpose) @ x

    def normalised(self, product: Callable[[Array], Array], x: Array, self_loops: Scalar) -> Array:
        """D^(-1/2)·product(D^(-1/2)x), where D holds the row sums of A + sI."""
        scale = expand(inverse_root(self.degrees + self_loops), x.ndim)
        return self.targets(scale) * product(scale * x)


def inverse_root(degrees: Array) -> Array:
    """D^(-1/2), in NumPy or in JAX, with zero for a degree of zero."""
    # Guarding the argument too keeps NaN out of the gradient.
    is_linked = degrees > 0
    safe = is_linked * degrees + ~is_linked
    return is_linked * (safe**-0.5 if isinstance(degrees, np.ndarray) else jax.lax.rsqrt(safe))


def normalised_adjacency(adjacency: Array, self_loops: int = 1) -> scipy.sparse.csr_array:
    """The matrix of `Hop.symmetric`, from a SciPy matrix and on the host."""
    matrix = adjacency + self_loops * scipy.sparse.eye_array(adjacency.shape[0])
    scale = scipy.sparse.diags_array(inverse_root(matrix.sum(axis=1)))
    return scipy.sparse.csr_array(scale @ matrix @ scale, dtype=np.float32)
