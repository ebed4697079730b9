"""What a protocol for node labels decides: how to split, and which labels to corrupt."""

import dataclasses
from typing import ClassVar

import jax
import numpy as np
from jraph import GraphsTuple

from glnoise.data import Dataset, Split
from glnoise.problems.base import BaseProtocol
from glnoise.problems.grid import key_for


@dataclasses.dataclass(frozen=True)
class Rules(BaseProtocol):
    """The rules of a study of node labels.

    Attributes:
      noisy_validation: Whether noise and given labels replace the validation labels too.
      independent_noise: Whether noise strikes the whole graph at once, each label on its own.
        Otherwise each set is corrupted apart, with an exact count.
      one_split: Whether all runs share the first split. Its number then only tells runs apart.
      budgets: The default numbers of training labels. Empty if the split fixes that number.
    """

    noisy_validation: ClassVar[bool] = False
    independent_noise: ClassVar[bool] = False
    one_split: ClassVar[bool] = False
    budgets: ClassVar[tuple[int, ...]] = ()

    def default_budgets(self, dataset: Dataset) -> list[int]:
        return list(self.budgets)

    def check_budget(self, dataset: Dataset, budget: int) -> None:
        """Refuses too few training labels."""

    def diagnose(
        self,
        graph: GraphsTuple,
        predictions: jax.Array,
        truth: jax.Array,
        given: jax.Array,
        split: Split,
    ) -> dict[str, jax.Array]:
        """Further columns of a run's row. It runs under `jit`, after training."""
        return {}

    def check(self, dataset: Dataset, trainable: np.ndarray) -> None:
        """Refuses a dataset whose `trainable` nodes cannot be split."""

    def check_split(self, dataset: Dataset, split: Split) -> None:
        """Refuses a split on which no method could be judged."""

    def check_given(self, rows: int) -> None:
        """Refuses so many rows of given labels, if it cannot use them."""

    def numbered_split(
        self, seed: jax.Array, number: jax.Array, dataset: Dataset, *rest: jax.Array
    ) -> Split:
        """The `split` with this number. Folds, which depend on each other, override this."""
        return self.split(key_for(seed, 0 * number if self.one_split else number), dataset, *rest)

    def split(
        self, key: jax.Array, dataset: Dataset, budget: jax.Array, trainable: jax.Array
    ) -> Split:
        """Runs under `jit`. A budget above the pool gives the whole pool, whatever the key."""
        raise NotImplementedError
