"""Edges as their source listed them: with direction, repeats, weights and further numbers."""

import numpy as np
import scipy.sparse
from flax import struct


class EdgeRecords(struct.PyTreeNode):
    """Models propagate on an undirected graph. These keep what that leaves out, on the host.

    Attributes:
      senders: `int32[E]`.
      receivers: `int32[E]`.
      values: `float32[E, len(names)]`, with NaN where one is missing.
      names: Those of the numeric columns. The one named `weight` weighs the messages.
      is_directed: Whether the order of an edge's ends means anything.
    """

    senders: np.ndarray
    receivers: np.ndarray
    values: np.ndarray
    names: tuple[str, ...] = struct.field(pytree_node=False, default=())
    is_directed: bool = struct.field(pytree_node=False, default=False)

    @property
    def weights(self) -> np.ndarray | None:
        """Each record's absolute weight, with one for a missing one. None if there are none."""
        if "weight" not in self.names:
            return None
        return np.nan_to_num(abs(np.asarray(self.values)[:, self.names.index("weight")]), nan=1.0)

    def matrix(self, size: int) -> scipy.sparse.csr_array:
        """Entry (i, j) is the total weight of the records from j to i."""
        weights = np.ones(len(self.senders), np.float32) if self.weights is None else self.weights
        ends = np.asarray(self.receivers), np.asarray(self.senders)
        return scipy.sparse.csr_array((weights, ends), (size, size))

    def among(self, keep: np.ndarray) -> "EdgeRecords":
        """Those between the nodes of a mask, which are numbered anew."""
        senders, receivers, values = map(np.asarray, (self.senders, self.receivers, self.values))
        inside, numbers = keep[senders] & keep[receivers], np.cumsum(keep, dtype=np.int32) - 1
        return self.replace(
            senders=numbers[senders[inside]],
            receivers=numbers[receivers[inside]],
            values=values[inside],
        )
