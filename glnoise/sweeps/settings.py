"""Each method's settings: its own defaults, then the protocol's, the dataset's and the user's."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from glnoise.errors import UserError, choose
from glnoise.methods import Settings
from glnoise.problems.base import BaseProtocol
from glnoise.problems.candidates import Candidate
from glnoise.sweeps.catalogue import Catalogue

FORMAT = 1
EVERY_METHOD = "*"

# Settings by method name. Those under EVERY_METHOD go to each method that has them.
Overrides = Mapping[str, Settings]


def configure(
    methods: Sequence[str],
    protocol: BaseProtocol,
    overrides: Sequence[Overrides] = (),
    catalogue: Catalogue | None = None,
) -> list[Candidate]:
    """Resolves names and settings. Later `overrides` win, and a misspelt one is an error."""
    catalogue = (catalogue or Catalogue()).under(protocol)
    if not methods:
        raise UserError("Name at least one method.")

    def defaults(label: str) -> Candidate:
        entry = catalogue.entry(label)
        candidate = Candidate(label, entry, entry.recipe.settings(entry.model))
        for scope in (EVERY_METHOD, entry.name.model, entry.name.method):
            candidate = candidate.where_known(protocol.settings.get(scope, {}))
        return candidate._replace(chosen=frozenset())

    # A method that is named twice, in any spelling, runs once.
    first_spellings: dict[str, Candidate] = {}
    for candidate in map(defaults, methods):
        first_spellings.setdefault(candidate.name, candidate)
    candidates = list(first_spellings.values())
    for layer in overrides:
        for name in layer.get(EVERY_METHOD, {}):
            choose("setting", name, {n: n for candidate in candidates for n in candidate.settings})
        candidates = [c.where_known(layer.get(EVERY_METHOD, {})) for c in candidates]
        for label in (label for label in layer if label != EVERY_METHOD):
            target = defaults(label).override(layer[label]).entry.name
            candidates = [
                c.override(layer[label]) if c.entry.name == target else c for c in candidates
            ]
    if any(c.settings["epochs"] >= 100_000 and not c.settings["patience"] for c in candidates):
        message = "Without early stopping, each run trains 100,000 epochs or more."
        logging.getLogger("glnoise").warning(message)
    return candidates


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
