"""Finds nodes that were stored more than once, whose labels would vouch for each other."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from glnoise.data.arrays import Matrix

# Features that more nodes share are a common kind of node, not one node's.
MOST_COPIES = 8


class Copies(NamedTuple):
    """`groups` is `int32[G, most copies]`, padded with -1: sets of nodes with equal features."""

    groups: np.ndarray
    size: int

    @classmethod
    def among(cls, features: Matrix) -> "Copies":
        size, width = features.shape
        probe = np.random.default_rng(0).standard_normal(width)
        # SciPy sums each row alike, so equal rows get equal marks.
        marks = scipy.sparse.csr_array(features).sorted_indices() @ probe
        order = np.argsort(marks, kind="stable")
        values, starts, counts = np.unique(marks[order], return_index=True, return_counts=True)
        is_group = (counts > 1) & (counts <= MOST_COPIES) & (values != 0)
        # Where most nodes are of a common kind, equal features are a coincidence.
        is_group &= 2 * counts[counts <= MOST_COPIES].sum() > size
        places = np.arange(counts[is_group].max(initial=1))
        members = order[(starts[is_group, None] + places).clip(max=size - 1)]
        return cls(np.where(places < counts[is_group, None], members, -1).astype(np.int32), size)

    @property
    def total(self) -> int:
        """How many nodes have a copy."""
        return int((self.groups >= 0).sum())

    @property
    def first(self) -> np.ndarray:
        """`[N]`, each node's first copy, which may be itself."""
        first, is_member = np.arange(self.size), self.groups >= 0
        first[self.groups[is_member]] = self.groups[is_member.nonzero()[0], 0]
        return first

    def pairs(self) -> scipy.sparse.csr_array:
        """`[N, N]`, one between a node and each other copy of it."""
        places, shape = (np.arange(self.size), self.first), (self.size, self.size)
        members = scipy.sparse.csr_array((np.ones(self.size, np.float32), places), shape)
        return members @ members.T - scipy.sparse.eye_array(self.size, dtype=np.float32)
