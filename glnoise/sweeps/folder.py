"""The results folder: a manifest, and one small file for each finished chunk.

Files are only ever added or replaced whole, so any number of processes can share a folder and any
of them can die at any moment. `runs.csv` and the report are derived, and can be made again.
"""

import contextlib
import hashlib
import io
import json
import logging
import math
import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import filelock
import numpy as np
import pandas as pd

from glnoise.errors import UserError
from glnoise.problems.grid import Run
from glnoise.sweeps.migrations import migrated

FORMAT = 1
IDENTITY = ["dataset", "method", *Run._fields]
_LEADING = [
    "dataset",
    "method",
    "noise",
    "rate",
    "budget",
    "run",
    "split",
    "draw",
    "init",
    "status",
]
_TYPES = {"best_epoch": "Int64", "failure": object}
Row = dict[str, Any]
# A row may hold further numbers, and under this key a dict of lists with one value a round.
ROUNDS = "rounds"
HISTORY = "history"
_RESTORE = "Restore it from a copy."
_KEPT_APART = "Results that differ in settings or data are kept apart: choose another `out`."
_OWN_FILES = (
    "runs.csv",
    "rounds.csv",
    "history.csv",
    "predictions",
    "report.html",
    "settings.json",
    "parts",
    "figures",
    "tables",
)


class Folder:
    """Reads and adds to the results under `path`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._manifest = self.path / "manifest.json"
        self._parts_read: set[str] = set()
        self._rows: dict[str, dict[tuple, Row]] = {}

    def manifest(self) -> dict[str, Any]:
        if not self._manifest.is_file():
            raise UserError(f"{self.path} is not a results folder: it has no manifest.json.")
        with reading(self._manifest):
            manifest = json.loads(self._manifest.read_bytes())
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise UserError(
                f"{self._manifest} is not of results format {FORMAT}. If a newer glnoise wrote it,"
                " upgrade. Otherwise choose another `out`."
            )
        with reading(self._manifest):
            return migrated(manifest)

    def method_labels(self) -> dict[str, str]:
        return method_labels(self.manifest() if self._manifest.exists() else {})

    def check(self, study: Mapping[str, Any], remedy: str = _KEPT_APART) -> dict[str, Any]:
        """The manifest with `study` added, unless the folder holds results that contradict it."""
        if self._manifest.exists():
            stored = self.manifest()
        else:
            stored = {"format": FORMAT, "study": {}, "environments": []}
            for name in _OWN_FILES:
                # The second look is for a process that has begun the folder since the first.
                if (self.path / name).exists() and not self._manifest.exists():
                    raise UserError(
                        f"{self.path / name} is not part of a results folder, and would be"
                        " overwritten. Choose another `out`."
                    )
        try:
            return stored | {"study": self._merged(stored["study"], json.loads(json.dumps(study)))}
        except UserError as error:
            raise UserError(f"{error} {remedy}") from None

    def register(self, study: Mapping[str, Any], environment: Mapping[str, Any]) -> None:
        """Records what is about to run, and on what."""
        with self.lock("folder"):
            manifest = self.check(study)
            if environment not in manifest["environments"]:
                manifest["environments"].append(environment)
            self.write(self._manifest.name, json.dumps(manifest, indent=2))

    def add(self, rows: Sequence[Mapping[str, Any]], kind: str = "") -> None:
        self.write(f"parts/{kind and kind + '-'}{uuid.uuid4().hex}.json", json.dumps(rows))

    def keep(self, name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
        """The array stored under this name. The first process that asks for it makes it."""
        with self.lock(name):
            if not self.has(name):
                np.save(content := io.BytesIO(), make())
                self.write(f"parts/{name}.npy", content.getvalue())
        return self.kept(name)

    def has(self, name: str) -> bool:
        return (self.path / "parts" / f"{name}.npy").exists()

    def kept(self, name: str, remedy: str = _RESTORE) -> np.ndarray:
        path = self.path / "parts" / f"{name}.npy"
        with reading(path, remedy), path.open("rb") as file:
            return np.lib.format.read_array(file)

    def finished(self) -> Mapping[tuple, Mapping[str, Any]]:
        """The stored rows by their `IDENTITY`. A run that two processes did counts once."""
        return self.stored("")

    def stored(self, kind: str) -> Mapping[tuple, Mapping[str, Any]]:
        """The same for the records that were added as this kind."""
        rows = self._rows.setdefault(kind, {})
        for part in sorted(self.path.glob(f"parts/{kind and kind + '-'}[0-9a-f]*.json")):
            if part.name not in self._parts_read:
                with reading(part, "Restore it, or delete it to have its runs trained again."):
                    for row in json.loads(part.read_bytes()):
                        rows.setdefault(tuple(row[name] for name in IDENTITY), row)
                self._parts_read.add(part.name)
        return rows

    def runs(self) -> pd.DataFrame:
        """One row a run, in an order that does not depend on how they were computed."""
        rows = self._ordered()
        further = [*dict.fromkeys(n for row in rows for n in row if n not in (*_LEADING, ROUNDS))]
        frame = pd.DataFrame(rows, columns=_LEADING + further)
        draws, inits = frame["draw"].max() + 1, frame["init"].max() + 1
        frame["run"] = (frame["split"] * draws + frame["draw"]) * inits + frame["init"]
        types = {name: _TYPES.get(name, float) for name in further if name != "epochs_run"}
        return frame.astype(types)

    def rounds(self) -> pd.DataFrame:
        """One row for each round of each run that has rounds."""
        records = [(row, row[ROUNDS]) for row in self._ordered() if row.get(ROUNDS)]
        numbered = [(row, {"round": range(len(next(iter(x.values())))), **x}) for row, x in records]
        return _unfolded(numbered, "round")

    def history(self) -> pd.DataFrame:
        """One row for each epoch of each run that has a history."""
        return _unfolded([(row, row[HISTORY]) for row in self._ordered(HISTORY)], "epoch")

    def _ordered(self, kind: str = "") -> list[Mapping[str, Any]]:
        datasets = self.manifest()["study"]["datasets"]
        rank = {
            (dataset, method): (i, j)
            for i, (dataset, stored) in enumerate(datasets.items())
            for j, method in enumerate(stored["methods"])
        }
        # A method that another process has registered since the line above comes last.
        rows = sorted(
            self.stored(kind).items(), key=lambda x: (rank.get(x[0][:2], (len(rank),)), x[0])
        )
        return [row for _, row in rows]

    def write(self, name: str, content: str | bytes) -> None:
        """Replaces a file whole, or not at all."""
        target = self.path / name
        draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
        with self._writing():
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    file.write(content.encode() if isinstance(content, str) else content)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)

    @contextlib.contextmanager
    def lock(self, *name: object) -> Iterator[None]:
        """Holds a lock of this name. The system releases it if the process dies."""
        digest = hashlib.sha256(repr(name).encode()).hexdigest()[:16]
        lock = filelock.FileLock(self.path / ".locks" / digest)
        with self._writing():
            (self.path / ".locks").mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=2)
            except filelock.Timeout:
                logging.getLogger("glnoise").warning(
                    "Waiting for another process in %s.", self.path
                )
                lock.acquire()
            try:
                yield
            finally:
                lock.release()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"Cannot write to {self.path}: {error.strerror or error}. The stored runs are"
                " safe, and the same command will go on from them."
            ) from error

    def _merged(self, stored: object, new: object, where: tuple[str, ...] = ()) -> Any:
        if isinstance(stored, dict) and isinstance(new, dict):
            both = [key for key in new if key in stored]
            return stored | new | {k: self._merged(stored[k], new[k], (*where, k)) for k in both}
        if stored != new:
            raise UserError(
                f"{self.path} was begun with {' > '.join(where)} = {stored!r}, not {new!r}."
            )
        return stored


def method_labels(manifest: Mapping[str, Any]) -> dict[str, str]:
    """How each method was first typed, by its canonical name."""
    datasets = manifest.get("study", {}).get("datasets", {})
    methods = (item for stored in datasets.values() for item in stored["methods"].items())
    return {method["name"]: label for label, method in methods}


def _unfolded(records: Sequence[tuple[Mapping, Mapping]], counter: str) -> pd.DataFrame:
    """A row for each place in each record's lists, led by the identity of its run."""
    rows = [
        {name: row[name] for name in IDENTITY}
        | {name: math.nan if x is None else x for name, x in zip(record, values, strict=True)}
        for row, record in records
        for values in zip(*record.values(), strict=True)
    ]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*IDENTITY, counter])


def load_runs(path: str | Path) -> pd.DataFrame:
    """Every finished run in a results folder, as a DataFrame. It needs no write access."""
    return Folder(path).runs()


@contextlib.contextmanager
def reading(path: Path, remedy: str = _RESTORE) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise UserError(f"Cannot read {path}: {error}. {remedy}") from error
