"""Each method's settings: its own defaults, then the protocol's, the dataset's and the user's."""

import json
import logging
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from glnoise.errors import UserError, choose
from glnoise.limits import Limit
from glnoise.methods import Method, Schedule, Settings
from glnoise.methods.blocks.phases import Phase, fitted
from glnoise.sweeps.catalogue import Catalogue, Entry
from glnoise.sweeps.protocols import Protocol
from glnoise.training.selection import RULES

FORMAT = 1
EVERY_METHOD = "*"

# Settings by method name. Those under EVERY_METHOD go to each method that has them.
Overrides = Mapping[str, Settings]


def _is_pattern(text: str) -> bool:
    try:
        return bool(re.compile(text))
    except re.error:
        return False


_LIMITS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    r".*dropout": ("at least 0 and below 1", lambda x: 0 <= x < 1),
    r"teleport|q": ("from 0 to 1", lambda x: 0 <= x <= 1),
    r"epochs": ("from 1 to 10 million", lambda x: 1 <= x <= 10**7),
    r"patience": ("from 0 to 10 million", lambda x: 0 <= x <= 10**7),
    r"layers|terms|steps|kernels|coordinates": ("from 1 to 128", lambda x: 1 <= x <= 128),
    r"hidden|heads|pool": ("from 1 to a million", lambda x: 1 <= x <= 10**6),
    r"lr|lambda_max": ("above 0", lambda x: x > 0),
    r"weight_decay|self_loops": ("at least 0", lambda x: x >= 0),
    r"decay_on": ("a regular expression", _is_pattern),
    r"select": (f"one of {', '.join(RULES)}", lambda x: x in RULES),
}
_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text"}


class Candidate(NamedTuple):
    """A method with a value for each of its settings.

    Attributes:
      label: Its name in the results.
      chosen: The settings that the user has set, which no dataset's settings replace.
    """

    label: str
    entry: Entry
    settings: Settings
    chosen: frozenset[str] = frozenset()

    @property
    def traced(self) -> dict[str, float]:
        """The settings that can change without compiling again. A zero may switch work off."""
        return {name: x for name, x in self.settings.items() if isinstance(x, float) and x}

    @property
    def program(self) -> tuple:
        """Equal for candidates that can share a compiled program."""
        traced = self.traced
        return self.entry.name, *(None if n in traced else x for n, x in self.settings.items())

    def method(self, num_classes: int, traced: Settings | None = None) -> Method:
        settings = {**self.settings, **(traced or {})}
        return self.entry.recipe.method(self.entry.model, num_classes, settings)

    def override(self, settings: Settings) -> "Candidate":
        """The same method with these settings changed, once they are checked."""
        changed, limits = {}, self.entry.recipe.limits(self.entry.model)
        for typed, value in settings.items():
            name = choose(f"setting of {self.entry.name}", typed, {n: n for n in self.settings})
            changed[name] = _checked(name, value, self.settings[name], limits.get(name))
        return self._replace(settings={**self.settings, **changed}, chosen=self.chosen | {*changed})

    def on(self, dataset: str, protocol: Protocol, lopsided: bool = False) -> "Candidate":
        """With the settings that will act on a dataset.

        Args:
          dataset: Its published name, for which the protocol may have settings below the user's.
          protocol: The rules of the study.
          lopsided: Whether one class has over two thirds of its labels.
        """
        tuned = protocol.tuned(self.entry.name.partition(" ")[0], dataset)
        unchosen = {name: x for name, x in tuned.items() if name not in self.chosen}
        settings = dict(_where_known(self, unchosen).settings)
        if settings["select"] == "adaptive":
            settings["select"] = "macro_f1" if lopsided else "accuracy"
        run = Schedule(settings["epochs"])
        phases = {name: fitted(x, run) for name, x in settings.items() if isinstance(x, Phase)}
        return self._replace(settings=settings | phases)


def configure(
    methods: Sequence[str],
    protocol: Protocol,
    overrides: Sequence[Overrides] = (),
    catalogue: Catalogue | None = None,
) -> list[Candidate]:
    """Resolves names and settings. Later `overrides` win, and a misspelt one is an error."""
    catalogue = catalogue or Catalogue()
    if not methods:
        raise UserError("Name at least one method.")

    def defaults(label: str) -> Candidate:
        entry = catalogue.entry(label)
        candidate = Candidate(label, entry, entry.recipe.settings(entry.model))
        for scope in (EVERY_METHOD, *reversed(entry.name.split(":"))):
            candidate = _where_known(candidate, protocol.settings.get(scope, {}))
        return candidate._replace(chosen=frozenset())

    # A method that is named twice, in any spelling, runs once.
    first_spellings: dict[str, Candidate] = {}
    for candidate in map(defaults, methods):
        first_spellings.setdefault(candidate.entry.name, candidate)
    candidates = list(first_spellings.values())
    for layer in overrides:
        for name in layer.get(EVERY_METHOD, {}):
            choose("setting", name, {n: n for candidate in candidates for n in candidate.settings})
        candidates = [_where_known(c, layer.get(EVERY_METHOD, {})) for c in candidates]
        for label in (label for label in layer if label != EVERY_METHOD):
            target = defaults(label).override(layer[label]).entry.name
            candidates = [
                c.override(layer[label]) if c.entry.name == target else c for c in candidates
            ]
    if any(c.settings["epochs"] >= 100_000 and not c.settings["patience"] for c in candidates):
        message = "Without early stopping, each run trains 100,000 epochs or more. See --epochs."
        logging.getLogger("glnoise").warning(message)
    return candidates


def described(candidates: Sequence[Candidate]) -> dict[str, Any]:
    """The candidates as a manifest lists them."""
    return {
        c.label: {"name": c.entry.name, "version": c.entry.version, "settings": c.settings}
        for c in candidates
    }


def ablations(views: Mapping[str, str]) -> dict[str, Settings]:
    """For `variants`: each of these settings alone, by the words for it, and none of them."""
    alone = {f"with {words} alone": views.keys() - {name} for name, words in views.items()}
    return {
        name: dict.fromkeys(off, 0) for name, off in (alone | {"without views": {*views}}).items()
    }


def variants(
    candidates: Sequence[Candidate], method: str, changes: Mapping[str, Settings]
) -> list[Candidate]:
    """For each candidate of this method, one more for each set of `changes`, named after it."""
    found = [c for c in candidates if c.entry.name.partition(":")[0] == method]
    if not found:
        raise UserError(f"The ablation varies {method}, so name that among the methods.")
    return [
        c.override(settings)._replace(
            label=f"{c.label} {name}", entry=c.entry._replace(name=f"{c.entry.name} {name}")
        )
        for c in found
        for name, settings in changes.items()
    ]


def _where_known(candidate: Candidate, settings: Settings) -> Candidate:
    known = {name.lower() for name in candidate.settings}
    return candidate.override({n: x for n, x in settings.items() if n.strip().lower() in known})


def _checked(name: str, value: Any, default: Any, own_limit: Limit | None) -> Any:
    if isinstance(value, Phase):
        return value
    kind = int if isinstance(default, Phase) else type(default)
    if kind in (int, float) and type(value) in (int, float) and math.isfinite(value):
        value = kind(value) if kind(value) == value else value
    if kind in _KINDS and (type(value) is not kind or (kind is float and not math.isfinite(value))):
        raise UserError(f"The setting {name} must be {_KINDS[kind]}, not {value!r}.")
    by_name = [limit for names, limit in _LIMITS.items() if re.fullmatch(names, name)]
    for limit, holds in [own_limit] if own_limit else by_name:
        if kind in (int, float, str) and not holds(value):
            raise UserError(f"The setting {name} must be {limit}, not {value!r}.")
    return value


def read_settings(path: str | Path) -> Overrides:
    """Reads a settings file: `{"format": 1, "methods": {"gcn": {"lr": 0.01}}}`."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if name.lower() in found:
                raise ValueError(f"{name!r} stands twice")
            found[name.lower()] = value
        return found

    try:
        content = json.loads(Path(path).read_bytes(), object_pairs_hook=without_repeats)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read the settings file {path} as JSON: {error}.") from error
    methods = content.get("methods") if isinstance(content, dict) else None
    if not isinstance(methods, dict) or not all(isinstance(x, dict) for x in methods.values()):
        raise UserError(f'{path} must look like {{"methods": {{"gcn": {{"lr": 0.01}}}}}}.')
    if content.get("format", FORMAT) != FORMAT:
        raise UserError(f"{path} has format {content['format']!r}; this glnoise reads {FORMAT}.")
    for name in content:
        choose(f"entry of {path}:", name, dict.fromkeys(["format", "methods"]))
    return methods
