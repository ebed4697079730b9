"""Recipes turn a flat dict of settings into a `Method`, so that scripts can name and tune them."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from glnoise.errors import UserError
from glnoise.limits import Limit
from glnoise.losses import Loss
from glnoise.methods.base import Method, Schedule
from glnoise.methods.supervised import Training, supervised
from glnoise.models import Model

Settings = Mapping[str, Any]
# A recipe's defaults may hold these, although not every model has them.
_SIZES = {"hidden", "layers", "dropout"}


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How to build a method. Its settings are those of its model, its training and `build`.

    Attributes:
      build: `(model, training, **own_settings) -> Method`, or for a method without a model,
        `(num_classes, schedule, **own_settings)`. Its keyword-only parameters are its own settings.
        It is called inside `jit`, where non-zero floats are traced.
      model: The name of its default model; or a class, if it takes no other; or None.
      defaults: Settings that differ from those of the model and of `Training`.
      deterministic: Whether it ignores its key, so that one initialisation is enough.
      version: Change it when a change alters results, so that old runs are not mixed with new.
      balances: Whether its loss obeys `class_balance`, by `task.mean` or `task.weights`. If not, it
        lacks that setting.
    """

    build: Callable[..., Method]
    model: str | type[Model] | None = "gcn"
    defaults: Settings = dataclasses.field(default_factory=dict)
    deterministic: bool = False
    version: int | str = 1
    balances: bool = False

    @classmethod
    def from_loss(cls, loss: type[Loss]) -> "Recipe":
        """Any model trained on this loss, whose fields become settings."""

        def build(model: Model, training: Training, **own: Any) -> Method:
            return supervised(model, training, loss(**own))

        fields = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in _field_defaults(loss).items()
        ]
        vars(build)["__signature__"] = inspect.Signature(fields)
        return cls(build, balances=True)

    def settings(self, model: type[Model] | None) -> dict[str, Any]:
        """Every setting, with its default."""
        parameters = inspect.signature(self.build).parameters.values()
        own = _plain({p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY})
        shared = _shared_defaults(model)
        if clashes := sorted(own.keys() & shared.keys()):
            raise UserError(
                f"The method's own setting {clashes[0]!r} is also one of its model or its training."
                " Rename it."
            )
        if not self.balances:
            del shared["class_balance"]
        lacking = _SIZES - shared.keys() - own.keys()
        return {**shared, **own, **{n: x for n, x in self.defaults.items() if n not in lacking}}

    def limits(self, model: type[Model] | None) -> dict[str, Limit]:
        """The limits that the types of its own settings and its model's carry."""
        types = {p.name: p.annotation for p in inspect.signature(self.build).parameters.values()}
        types |= {f.name: f.type for f in dataclasses.fields(model)} if model else {}
        marks = ((name, getattr(kind, "__metadata__", ())) for name, kind in types.items())
        return {name: mark for name, found in marks for mark in found if isinstance(mark, Limit)}

    def method(self, model: type[Model] | None, num_classes: int, settings: Settings) -> Method:
        """Builds the method from a value for each of its `settings`."""

        def pick(record: type) -> dict[str, Any]:
            return {name: settings[name] for name in _field_defaults(record) if name in settings}

        own = {name: settings[name] for name in settings.keys() - _shared_defaults(model).keys()}
        if model is None:
            return self.build(num_classes, Schedule(**pick(Schedule)), **own)
        return self.build(model(num_classes, **pick(model)), Training(**pick(Training)), **own)


def _shared_defaults(model: type[Model] | None) -> dict[str, Any]:
    if model is None:
        return _field_defaults(Schedule)
    return {**_field_defaults(Training), **_field_defaults(model), **model.training_defaults}


def _field_defaults(record: type) -> dict[str, Any]:
    fields = dataclasses.fields(record)
    return _plain({f.name: f.default for f in fields if f.name not in ("parent", "name")})


def _plain(defaults: Settings) -> dict[str, Any]:
    """Only numbers, text and switches are settings. A function, say, keeps its default."""
    return {name: x for name, x in defaults.items() if isinstance(x, int | float | str | None)}
