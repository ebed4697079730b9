"""Variants of a method, which run beside it under names of their own."""

from collections.abc import Mapping, Sequence

from glnoise.errors import UserError
from glnoise.methods import Settings
from glnoise.problems.candidates import Candidate


def variant(candidate: Candidate, words: str, changes: Settings) -> Candidate:
    """The candidate with these settings changed, and these words after its name."""
    entry = candidate.entry._replace(name=candidate.entry.name._replace(variant=words))
    return candidate.override(changes)._replace(label=f"{candidate.label} {words}", entry=entry)


def ablations(candidates: Sequence[Candidate]) -> list[Candidate]:
    """A variant for each of the `ablations` of each candidate's recipe."""
    found = [
        variant(candidate, words, changes)
        for candidate in candidates
        for words, changes in _parts(candidate).items()
        if candidate.override(changes).settings != candidate.settings
    ]
    if not found:
        names = ", ".join(candidate.name for candidate in candidates)
        raise UserError(f"There is no part to leave out of {names}. Name the change in `variant`.")
    return found


def _parts(candidate: Candidate) -> Mapping[str, Settings]:
    recipe = candidate.entry.recipe
    if recipe.ablations is not None:
        return recipe.ablations
    return {
        f"without {name}": {name: type(setting.default)()}
        for name, setting in recipe.own.items()
        if isinstance(setting.default, bool | float)
        and (not setting.limit or setting.limit.holds(0))
    }
