"""Types for settings. Each says which values are allowed, and some which are worth a search."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import jax

_Number = float | jax.Array


class Limit(NamedTuple):
    """Put one in a setting's `Annotated` type. `text` completes "The setting must be"."""

    text: str
    holds: Callable[[Any], bool]

    @classmethod
    def one_of(cls, *choices: str) -> "Limit":
        return cls(f"one of {', '.join(choices)}", lambda x: x in choices)


class Range(NamedTuple):
    """Where `tune` searches a continuous setting. Put one in its `Annotated` type, or a list."""

    low: float
    high: float
    log: bool = False


Share = Annotated[_Number, Limit("from 0 to 1", lambda x: 0 <= x <= 1)]
Rate = Annotated[_Number, Limit("at least 0 and below 1", lambda x: 0 <= x < 1)]
Weight = Annotated[_Number, Limit("at least 0", lambda x: x >= 0)]
Positive = Annotated[_Number, Limit("above 0", lambda x: x > 0)]
Count = Annotated[int, Limit("from 1 to 10 million", lambda x: 1 <= x <= 10**7)]
Epoch = Annotated[int, Limit("from 0 to 10 million", lambda x: 0 <= x <= 10**7)]
Width = Annotated[int, Limit("from 1 to a million", lambda x: 1 <= x <= 10**6)]
# For loops that are unrolled, and so cost compilation time.
Depth = Annotated[int, Limit("from 1 to 128", lambda x: 1 <= x <= 128)]

Dropout = Annotated[Rate, Range(0.2, 0.8)]
Teleport = Annotated[Share, Range(0.01, 0.8, log=True)]
LossWeight = Annotated[Weight, Range(0.01, 10.0, log=True)]
Temperature = Annotated[Positive, Range(0.1, 1.0, log=True)]
Confidence = Annotated[Share, Range(0.5, 0.99)]
Mix = Annotated[Share, Range(0.1, 0.9)]
DropRate = Annotated[Rate, Range(0.05, 0.5)]
