"""Searches each method's settings with the same budget, on validation labels alone."""

import hashlib
import itertools
import json
import logging
import math
import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glnoise.errors import UserError, choose
from glnoise.limits import Range
from glnoise.methods import Settings
from glnoise.problems.candidates import Candidate
from glnoise.sweeps import settings
from glnoise.sweeps.engine import Sweep
from glnoise.sweeps.folder import Folder

_OPTUNA_BATCH = 8


Space = Mapping[str, Range | list[Any]]
Judge = Callable[[Sequence[Settings]], list[float]]


class Tuned(NamedTuple):
    """The outcome of one method's search.

    Accuracies are means over all validation sets, of the score that selects the epoch there.
    """

    method: str
    settings: Settings
    trials: int
    accuracy: float
    accuracy_before: float


def tune(
    sweep: Sweep,
    candidates: Sequence[Candidate],
    out: str | Path,
    *,
    trials: int = 32,
    search: str = "grid",
    space: Space | None = None,
) -> list[Tuned]:
    """Tries `trials` settings of each method, and writes the best to `out/settings.json`.

    Args:
      sweep: What each trial runs. Build it with `score_test=False`.
      candidates: The methods. Their present settings are the first trial.
      out: The results folder, from which an interrupted search resumes.
      trials: The budget of each method.
      search: `grid` or `optuna`.
      space: What to search, for each method that has the setting. By default, the settings whose
        types carry a `Range` or a list, unless they are switched off.
    """
    strategy = choose("search", search, {"grid": _search_grid, "optuna": _search_optuna})
    if not 2 <= trials <= 10_000:
        raise UserError(f"A search takes from 2 to 10,000 trials, not {trials}.")
    for name in space or {}:
        choose("setting", name, {n: n for candidate in candidates for n in candidate.settings})
    spaces = [_space_of(candidate, space) for candidate in candidates]
    results = []
    for candidate, own_space in zip(candidates, spaces, strict=True):
        tried: list[tuple[float, Settings]] = []
        judge = _judge(sweep, candidate, out, tried)
        # A setting that differs between the graphs is left to each in the first trial.
        first, *others = (problem.settle(candidate).settings for problem in sweep.problems)
        present = {n: first[n] for n in own_space if all(x[n] == first[n] for x in others)}
        strategy(own_space, present, trials if own_space else 1, sweep.grid.seed, judge)
        accuracy, best = max(tried, key=lambda trial: trial[0])
        if accuracy == 0:
            raise UserError(f"Every trial of {candidate.name} failed, or scored zero.")
        # The protocol's own settings are left out, so that the file suits other protocols too.
        chosen = {n: x for n, x in candidate.settings.items() if n in candidate.chosen} | {**best}
        results.append(Tuned(candidate.name, chosen, len(tried), accuracy, tried[0][0]))
    _save(Folder(out), results)
    return results


def _space_of(candidate: Candidate, space: Space | None) -> Space:
    if space is None:
        declared = candidate.entry.recipe.declared(candidate.entry.model)
        return {n: x.space for n, x in declared.items() if x.space and candidate.settings[n] != 0}
    own = {name: values for name, values in space.items() if name in candidate.settings}
    for name, values in own.items():
        if isinstance(values, Range):
            if not isinstance(candidate.settings[name], float):
                raise UserError(f"{name} is not continuous: list its values, as in {name}=16/32.")
            if not values.low < values.high or (values.log and values.low <= 0):
                raise UserError(f"The range of {name} must rise, and on a log scale start above 0.")
        for value in values[:2] if isinstance(values, Range) else values:
            candidate.override({name: value})
    return own


def _judge(sweep: Sweep, method: Candidate, out: str | Path, tried: list) -> Judge:
    objectives = {x.dataset.name: x.objective(x.settle(method).settings) for x in sweep.problems}

    def trial(changes: Settings) -> Candidate:
        label = " ".join([method.label, *(f"{name}={x}" for name, x in changes.items())])
        return method.override(changes)._replace(label=label)

    def judge(proposals: Sequence[Settings]) -> list[float]:
        batch = [trial(changes) for changes in proposals]
        runs = sweep.run(list({candidate.label: candidate for candidate in batch}.values()), out)
        # A run that diverged counts as wholly wrong, so that unstable settings lose.
        merits = runs.apply(lambda run: run[objectives[run["dataset"]]], axis=1)
        means = merits.fillna(0).groupby(runs["method"]).mean()
        scores = [float(means[candidate.label]) for candidate in batch]
        tried.extend(zip(scores, proposals, strict=True))
        return scores

    return judge


def _search_grid(space: Space, present: Settings, trials: int, seed: int, judge: Judge) -> None:
    """The coarsest grid with enough points, thinned at random to the budget."""
    for points in range(2, max(trials, 2) + 1):
        axes = [_axis(values, points) for values in space.values()]
        if math.prod(map(len, axes)) >= trials:
            break
    grid = [dict(zip(space, point, strict=True)) for point in itertools.product(*axes)]
    others = [point for point in grid if point != present]
    judge([present, *random.Random(seed).sample(others, min(trials - 1, len(others)))])


def _axis(values: Range | list[Any], points: int) -> list[Any]:
    if not isinstance(values, Range):
        return values
    spaced = np.geomspace if values.log else np.linspace
    # The middles of equal cells, since a coarse grid of end points would try only extremes.
    middles = spaced(values.low, values.high, 2 * points + 1)[1::2]
    return list(dict.fromkeys(map(_rounded, middles)))


def _search_optuna(space: Space, present: Settings, trials: int, seed: int, judge: Judge) -> None:
    """Optuna's TPE, asked for several trials at a time so that they share chunks."""
    import optuna

    def propose(trial: optuna.Trial) -> Settings:
        return {
            name: _rounded(trial.suggest_float(name, values.low, values.high, log=values.log))
            if isinstance(values, Range)
            else trial.suggest_categorical(name, values)
            for name, values in space.items()
        }

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_OPTUNA_BATCH - 1)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for start in range(0, trials, _OPTUNA_BATCH):
        # The present settings may lie outside the space, so Optuna is not told of them.
        fixed = [] if start else [present]
        asked = [study.ask() for _ in range(min(_OPTUNA_BATCH, trials - start) - len(fixed))]
        scores = judge([*fixed, *map(propose, asked)])
        for trial, score in zip(asked, scores[len(fixed) :], strict=True):
            study.tell(trial, score)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _save(folder: Folder, results: Sequence[Tuned]) -> None:
    """Adds to the folder's settings file, which may hold other methods from an earlier search."""
    path = folder.path / "settings.json"
    with folder.lock("folder"):
        methods = dict(settings.read_settings(path)) if path.exists() else {}
        if any(
            methods.get(result.method, result.settings) != result.settings for result in results
        ):
            earlier = path.read_text(encoding="utf-8")
            copy = f"settings-{hashlib.sha256(earlier.encode()).hexdigest()[:8]}.json"
            folder.write(copy, earlier)
            logging.getLogger("glnoise").warning("The earlier settings are kept in %s.", copy)
        methods |= {result.method: result.settings for result in results}
        folder.write(
            path.name, json.dumps({"format": settings.FORMAT, "methods": methods}, indent=2)
        )
