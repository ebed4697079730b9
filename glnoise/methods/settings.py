"""A setting is declared once: as a parameter or field, with its default and its type."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from glnoise.errors import UserError
from glnoise.limits import Limit, Range
from glnoise.methods.blocks.phases import Phase

Settings = Mapping[str, Any]
_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text"}
# Those that came after release 0.1: the value that earlier runs had, and a setting beside it.
ADDED = {
    "batch_norm": (False, "use_bias"),
    "fan_in": (False, "use_bias"),
    "class_balance": (False, "select"),
    "features": ("given", "select"),
    "layers": (2, "validate_every"),
    "criterion": ("confidence", "cautious"),
}


class Setting(NamedTuple):
    """A default, with the `Limit` and the values to search that its `Annotated` type carries."""

    default: object
    limit: Limit | None = None
    space: Range | list | None = None

    def checked(self, name: str, value: Any) -> object:
        """The value in the type of the default, unless it is refused."""
        if isinstance(value, Phase):
            return value
        kind: type = int if isinstance(self.default, Phase) else type(self.default)
        is_number = isinstance(value, int | float) and type(value) is not bool
        is_finite = not isinstance(value, float) or math.isfinite(value)
        if kind in (int, float) and is_number and is_finite and kind(value) == value:
            value = kind(value)
        if kind in _KINDS and (type(value) is not kind or not is_finite):
            raise UserError(f"The setting {name} must be {_KINDS[kind]}, not {value!r}.")
        if kind in _KINDS and self.limit and not self.limit.holds(value):
            raise UserError(f"The setting {name} must be {self.limit.text}, not {value!r}.")
        return value


def declared(source: Callable) -> dict[str, Setting]:
    """The fields of a class, or the keyword-only parameters of a function.

    Only numbers, text and switches are settings. A function, say, keeps its default.
    """
    found = {}
    for name, parameter in inspect.signature(source).parameters.items():
        is_own = isinstance(source, type) or parameter.kind is parameter.KEYWORD_ONLY
        is_plain = isinstance(parameter.default, int | float | str | None)
        if is_own and is_plain and name not in ("parent", "name", "num_classes"):
            marks = {type(x): x for x in getattr(parameter.annotation, "__metadata__", ())}
            space = marks.get(Range, marks.get(list))
            found[name] = Setting(parameter.default, marks.get(Limit), space)
    return found
