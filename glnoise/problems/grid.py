"""Which runs a sweep consists of, and the keys that decide each."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax

from glnoise.data.real_labels import GPT35
from glnoise.errors import UserError, check_seed
from glnoise.noise import check_rate

CLEAN, GIVEN = "clean", "given"
# These have no rate, and nothing is drawn for them.
FIXED = CLEAN, GIVEN, GPT35
MOST_RUNS = 2_000_000


class Run(NamedTuple):
    """One training. With the dataset and the method, these fields identify a row of results."""

    noise: str
    rate: float
    budget: int
    split: int
    draw: int
    init: int


@dataclasses.dataclass(frozen=True)
class Grid:
    """Every combination of these is run.

    Attributes:
      noise: Names of noises. `clean` runs once, whatever the rates, as do `given` and `gpt35`.
      rates: Fractions. A rate of 0 is the clean run.
      budgets: Numbers of training labels. By default, the protocol's.
      splits: How many data splits.
      draws: How many draws of the noise on each split.
      inits: How many initialisations on each draw.
      seed: With a run's numbers, it decides all of that run's randomness.
      label_rates: In place of `budgets`, percentages of each graph's nodes, rounded down.
        For links, they are percentages of its edges.
    """

    noise: Sequence[str] = (CLEAN,)
    rates: Sequence[float] = (0.3,)
    budgets: Sequence[int] | None = None
    splits: int = 20
    draws: int = 1
    inits: int = 1
    seed: int = 0
    label_rates: Sequence[float] | None = None

    def __post_init__(self) -> None:
        for rate in self.rates:
            check_rate(float(rate))
        if isinstance(self.noise, str) or not self.conditions or self.budgets in ((), []):
            raise UserError("Give the noises, rates and budgets as lists of at least one value.")
        if min(self.splits, self.draws, self.inits) < 1:
            raise UserError("The numbers of runs, splits, draws and inits must be at least 1.")
        if self.budgets is not None and any(n < 1 or n != int(n) for n in self.budgets):
            raise UserError("A budget is a number of training labels, at least 1.")
        if self.label_rates is not None:
            if self.budgets is not None:
                raise UserError("Give budgets or label rates, not both.")
            if not self.label_rates or not all(0 < rate < 100 for rate in self.label_rates):
                raise UserError(
                    "A label rate is a percentage of the nodes or edges, above 0 and below 100."
                )
        check_seed(self.seed)

    @property
    def conditions(self) -> list[tuple[str, float]]:
        """Each noise and rate, once."""
        found = []
        for noise in (name.strip().lower() for name in self.noise):
            if noise in FIXED:
                found.append((noise, 0.0))
            else:
                found += [(noise if rate else CLEAN, abs(float(rate))) for rate in self.rates]
        return list(dict.fromkeys(found))

    def budgets_on(self, nodes: int) -> Sequence[int] | None:
        return self.budgets if self.label_rates is None else labels_at(self.label_rates, nodes)

    def check_size(self, copies: int) -> None:
        """Refuses a sweep too large to list, given how many methods and budgets multiply it."""
        size = copies * len(self.conditions) * self.splits * self.draws * self.inits
        if size > MOST_RUNS:
            raise UserError(f"That is {size:,} runs, and a sweep takes at most {MOST_RUNS:,}.")

    def runs(self, budgets: Sequence[int], deterministic: bool) -> Iterator[Run]:
        inits = range(1 if deterministic else self.inits)
        for budget, split, (noise, rate) in itertools.product(
            budgets, range(self.splits), self.conditions
        ):
            draws = range(1 if noise in FIXED else self.draws)
            for draw, init in itertools.product(draws, inits):
                yield Run(noise, rate, budget, split, draw, init)


def labels_at(percentages: Sequence[float], nodes: int) -> list[int]:
    """How many labels each percentage of the nodes is, rounded down, but at least one."""
    return [max(math.floor(round(nodes * rate / 100, 6)), 1) for rate in percentages]


def key_for(seed: jax.Array, *numbers: jax.Array) -> jax.Array:
    """The key of a split, of a draw within it, or of an initialisation within that.

    Nothing else enters, so all methods meet the same splits and noise, and a run does not depend on
    the rest of the grid. The count of numbers is folded in first, to keep the three purposes apart.
    """
    path = jax.numpy.array([len(numbers), *numbers], "uint32")
    root = jax.random.key(seed, impl="threefry2x32")
    return jax.lax.scan(lambda key, number: (jax.random.fold_in(key, number), None), root, path)[0]
