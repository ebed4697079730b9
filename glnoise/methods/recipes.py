"""Recipes turn a flat dict of settings into a `Method`, so that scripts can name and tune them."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

from glnoise.errors import UserError
from glnoise.features.encodings import ENCODINGS, GIVEN
from glnoise.limits import Limit
from glnoise.losses import Loss
from glnoise.methods.base import Method, Schedule
from glnoise.methods.settings import Setting, Settings, declared
from glnoise.methods.supervised import Training, supervised
from glnoise.models import Model

# A recipe's defaults may hold these, although not every model has them.
_SIZES = {"hidden", "layers", "dropout"}
_INCIDENTAL = {"incidental": True}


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
      forwards_to: The class or function to which `build` passes its `**settings`, if it has any.
      ablations: By the words for it, the settings of each variant that leaves a part out.
        By default, each of its own floats and switches is turned off in turn, where it can be.
    """

    build: Callable
    model: str | type[Model] | None = "gcn"
    defaults: Settings = dataclasses.field(default_factory=dict)
    deterministic: bool = False
    version: int | str = 1
    balances: bool = False
    forwards_to: Callable | None = None
    # These change no result, so they are no part of a version.
    ablations: Mapping[str, Settings] | None = dataclasses.field(default=None, metadata=_INCIDENTAL)

    @classmethod
    def from_loss(cls, loss: type[Loss]) -> "Recipe":
        """Any model trained on this loss, whose fields become settings."""
        return cls(functools.partial(_on_loss, loss), balances=True, forwards_to=loss)

    @functools.cached_property
    def own(self) -> dict[str, Setting]:
        """The settings that are neither its model's nor its training's."""
        return declared(self.build) | (declared(self.forwards_to) if self.forwards_to else {})

    def declared(self, model: type[Model] | None) -> dict[str, Setting]:
        """Every setting, with the default that it has here."""
        shared = declared(Training) | declared(model) if model else declared(Schedule)
        shared["features"] = Setting(GIVEN, Limit.one_of(*ENCODINGS))
        if clashes := sorted(self.own.keys() & shared.keys()):
            raise UserError(
                f"The method's own setting {clashes[0]!r} is also one of its model or its training."
                " Rename it."
            )
        found = shared | self.own
        if not self.balances:
            del found["class_balance"]
        for name, default in {
            **(model.training_defaults if model else {}),
            **self.defaults,
        }.items():
            if name in found or name not in _SIZES:
                found[name] = found.get(name, Setting(None))._replace(default=default)
        return found

    def settings(self, model: type[Model] | None) -> dict[str, Any]:
        """Every setting's default."""
        return {name: setting.default for name, setting in self.declared(model).items()}

    def method(self, model: type[Model] | None, outputs: int, settings: Settings) -> Any:
        """Builds the method from a value for each of its `settings`, on a model of this width."""
        # Whoever makes the graph encodes its features.
        own = {name: value for name, value in settings.items() if name != "features"}

        def take(record: type) -> dict[str, Any]:
            own_names = declared(record).keys() & settings.keys()
            for name in own_names:
                own.pop(name, None)
            return {name: settings[name] for name in own_names}

        if model is None:
            return self.build(outputs, Schedule(**take(Schedule)), **own)
        return self.build(model(outputs, **take(model)), Training(**take(Training)), **own)


def without(*names: str) -> dict[str, Settings]:
    """Ablations that each set one of these settings to zero."""
    return {f"without {name}": {name: 0} for name in names}


def view_ablations(**views: str) -> dict[str, Settings]:
    """Each of these settings alone, by the words for it, and none of them."""
    alone = {f"with {words} alone": views.keys() - {name} for name, words in views.items()}
    switched_off = alone | {"without views": {*views}}
    return {words: dict.fromkeys(names, 0) for words, names in switched_off.items()}


def _on_loss(loss: Callable[..., Loss], model: Model, training: Training, **own: object) -> Method:
    return supervised(model, training, loss(**own))
