"""The names that a sweep understands: the built-in ones, and those in a user's own files."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import flax.linen as nn

from glnoise.errors import UserError, choose
from glnoise.methods import METHODS, Recipe
from glnoise.models import MODELS, Model
from glnoise.models.adapter import Wrapped, as_model_type, is_flax
from glnoise.noise import NOISES, Noise
from glnoise.problems.base import BaseProtocol, Names
from glnoise.problems.candidates import PLAIN, Entry, Name
from glnoise.problems.grid import FIXED
from glnoise.sweeps.fingerprint import fingerprint
from glnoise.sweeps.plugins import load_plugin

_ACCEPTS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "methods": ("a Recipe", lambda entry: isinstance(entry, Recipe)),
    "models": ("a Flax module", is_flax),
    "noises": ("a function", callable),
}


@dataclasses.dataclass(frozen=True)
class Catalogue:
    """Methods, models and noises by name.

    Attributes:
      sources: For each name from a user's file, the checksum of that file.
    """

    methods: Mapping[str, Recipe] = dataclasses.field(default_factory=METHODS.copy)
    models: Mapping[str, type[Model]] = dataclasses.field(default_factory=MODELS.copy)
    noises: Mapping[str, Noise] = dataclasses.field(default_factory=NOISES.copy)
    sources: Mapping[str, str] = dataclasses.field(default_factory=dict)
    built_in: Names = Names(METHODS, MODELS, NOISES)  # noqa: RUF009

    def under(self, protocol: BaseProtocol) -> "Catalogue":
        """The user's own entries, beside the built-in ones that suit this protocol."""
        if (names := protocol.built_in) == self.built_in:
            return self
        own = {
            kind: {name: x for name, x in getattr(self, kind).items() if name not in table}
            for kind, table in self.built_in._asdict().items()
        }
        return Catalogue(*names, self.sources, names).add(**own)

    def add(self, **tables: Mapping[str, Any]) -> "Catalogue":
        """A catalogue with more `methods`, `models` or `noises`."""
        taken = {*self.methods, *self.models, *self.noises, *FIXED}
        merged: dict[str, Any] = {}
        for kind, table in tables.items():
            expected, accepts = choose("table", kind, _ACCEPTS)
            merged[kind] = dict(getattr(self, kind))
            for name, entry in table.items():
                if name.lower() in taken or set(name) & set(":,.= "):
                    raise UserError(
                        f"The name {name!r} is taken, or holds one of `:,.=` or a space."
                    )
                if not accepts(entry):
                    raise UserError(f"{name!r} must be {expected}, to be among the {kind}.")
                taken.add(name.lower())
                merged[kind][name.lower()] = _as_model(name, entry) if kind == "models" else entry
        return dataclasses.replace(self, **merged)

    def add_file(self, path: str | Path) -> "Catalogue":
        """Runs a Python file or package, and adds its `METHODS`, `MODELS` and `NOISES`."""
        module = load_plugin(path)
        tables = {kind: getattr(module, kind.upper(), {}) for kind in _ACCEPTS}
        if not any(tables.values()):
            raise UserError(f"{path} defines none of the dicts METHODS, MODELS and NOISES.")
        checksum = hashlib.sha256(Path(str(module.__file__)).read_bytes()).hexdigest()[:12]
        sources = {name.lower(): checksum for table in tables.values() for name in table}
        return dataclasses.replace(self.add(**tables), sources={**self.sources, **sources})

    def entry(self, typed: str) -> Entry:
        """Looks up a model (trained plainly), a method, or `method:model`."""
        method, model_name, words = Name.parse(typed)
        known = self.methods if model_name else {**self.methods, **self.models}
        choose("method", typed if words else method, known)
        if method not in self.methods:
            method, model_name = PLAIN, method
        recipe = self.methods[method]
        version = self.version(method, recipe)
        if isinstance(recipe.model, str):
            model_name = model_name or recipe.model
            model = choose("model", model_name, self.models)
            version = f"{version}:{self.version(model_name, model)}"
            return Entry(Name(method, model_name), recipe, model, version)
        if model_name:
            kind = "no model" if recipe.model is None else "no other model than its own"
            raise UserError(f"{method} takes {kind}: write it without `:{model_name}`.")
        if recipe.model is not None:
            version = f"{version}:{recipe.model.version}"
        return Entry(Name(method), recipe, recipe.model, str(version))

    def version(self, name: str, thing: Any) -> int | str | None:
        """A built-in's own version. For a user's, a checksum of its code and all that it uses."""
        if thing is None or any(thing is table.get(name) for table in self.built_in):
            return getattr(thing, "version", None)
        is_wrapped = isinstance(thing, type) and issubclass(thing, Wrapped)
        return self.sources.get(name, "") + fingerprint(thing.source if is_wrapped else thing)


def _as_model(name: str, module: object) -> type[Model]:
    if isinstance(module, Wrapped):
        module = module.source
    if not isinstance(module, type | functools.partial | nn.Module):
        raise UserError(
            f"{name!r} is an NNX instance. Give its type, so that each run starts anew."
        )
    return as_model_type(module)
