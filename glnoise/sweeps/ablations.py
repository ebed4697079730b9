"""Variants of a method, which run beside it under names of their own."""

from collections.abc import Sequence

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
        for words, changes in (candidate.entry.recipe.ablations or {}).items()
    ]
    if not found:
        names = ", ".join(candidate.name for candidate in candidates)
        raise UserError(f"There is no part to leave out of {names}.")
    return found
