"""Trains a stored run again, to look inside it."""

import logging
from pathlib import Path

import numpy as np

from glnoise import data, runtime
from glnoise.errors import UserError
from glnoise.problems.base import BaseProtocol, Extras, Replay
from glnoise.problems.candidates import Candidate, Name
from glnoise.problems.grid import GIVEN, Grid, Run
from glnoise.sweeps.catalogue import Catalogue
from glnoise.sweeps.engine import Sweep
from glnoise.sweeps.folder import Folder
from glnoise.sweeps.protocols import PROTOCOLS
from glnoise.sweeps.records import RowLike, identity_of
from glnoise.sweeps.rows import columns


@runtime.usual_numerics()
def replay(
    folder: str | Path,
    row: RowLike,
    *,
    dataset: data.Dataset | None = None,
    catalogue: Catalogue | None = None,
    protocol: BaseProtocol | None = None,
    labels: np.ndarray | None = None,
) -> Replay:
    """Trains one run of a results folder again, with its stored settings. Nothing is written.

    Args:
      folder: The results folder.
      row: A row of its runs, or that row's position in `load_runs`.
      dataset: The graph, unless `data.load` knows its name.
      catalogue: Your own methods, models and noises. A folder never makes any code run.
      protocol: The protocol, if it is your own.
      labels: The given labels, if the folder has not kept them.
    """
    source = Folder(folder)
    study = source.manifest()["study"]
    name, label, *numbers = identity = identity_of(source, row)
    run, stored = Run(*numbers), study["datasets"][name]
    protocol = protocol or _protocol(study["protocol"])
    if dataset is None:
        try:
            dataset = protocol.load(name)
        except UserError as error:
            raise UserError(f"{error} If {name} is your own graph, pass it as `dataset`.") from None
    if labels is None and (digest := stored.get("given_labels")):
        labels = source.kept(f"labels-{digest[:16]}", "Pass the given labels as `labels`.")

    # A method's shapes follow the largest training set of its sweep.
    rows = [x for x in source.finished().values() if x["dataset"] == name]
    grid = Grid(
        [run.noise] if labels is None else [run.noise, GIVEN],
        [run.rate],
        splits=max(x["split"] for x in rows) + 1,
        seed=study["seed"],
        **protocol.sizes(dataset, rows),
    )
    with runtime.using(precision=study["precision"]):
        sweep = Sweep([dataset], protocol, grid, labels=labels, catalogue=catalogue)
        candidate = _candidate(label, stored["methods"][label], sweep.catalogue)
        described = sweep.identity([candidate]) | {"tuning": study["tuning"]}
        if dataset.name != name:
            raise UserError(f"That run was on {name}, not on {dataset.name}.")
        source.check(described, "A replay needs the same data and code.")
        [problem] = sweep.problems
        for compile_noise in problem.compilations([run]):
            compile_noise()
        problem.begin(lambda name, make: source.kept(name) if source.has(name) else make())
        program = problem.program([candidate], runtime.backend().prune, Extras())
        job = program.job(candidate, run)
        train, score = program.train, program.score
        if program.is_pure:
            train, score = (runtime.jit(step, threads=False) for step in (train, score))
        outcome = train(program.shared, job)
        found = columns(score(program.shared, job, outcome), problem, True)
    objective = problem.objective(candidate.settings)
    if (before := source.finished()[identity].get(objective)) != found[objective]:
        message = "The replay has a %s of %s, and the stored run %s. Rounding differs by device."
        logging.getLogger("glnoise").warning(message, objective, found[objective], before)
    return program.replayed(job, outcome)


def _protocol(stored: dict) -> BaseProtocol:
    if stored["name"] not in PROTOCOLS:
        raise UserError(f"The protocol {stored['name']} is your own: pass it as `protocol`.")
    fields = {name: x for name, x in stored.items() if name not in ("name", "version")}
    return PROTOCOLS[stored["name"]](**fields)


def _candidate(label: str, stored: dict, catalogue: Catalogue) -> Candidate:
    name = Name.parse(stored["name"])
    try:
        entry = catalogue.entry(str(name._replace(variant="")))
    except UserError:
        raise UserError(f"{stored['name']} is your own: pass its `catalogue`.") from None
    entry = entry._replace(name=entry.name._replace(variant=name.variant))
    candidate = Candidate(label, entry, entry.recipe.settings(entry.model))
    return candidate.where_known(stored["settings"])
