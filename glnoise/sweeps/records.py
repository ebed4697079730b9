"""What a results folder keeps of a run on request: its history, and its predictions."""

import hashlib
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from glnoise.errors import UserError
from glnoise.problems.base import Extras, Scores
from glnoise.sweeps.folder import HISTORY, IDENTITY, Folder, reading
from glnoise.sweeps.rows import number

# A row of `load_runs` in any of pandas' forms, or its position.
RowLike: TypeAlias = pd.Series | Mapping[str, Any] | tuple | int


def check_room(folder: Folder, extras: Extras) -> None:
    """Refuses a folder in which someone else's file has the name of ours."""
    if extras.history and (folder.path / "history.csv").exists() and not folder.stored(HISTORY):
        raise UserError(f"{folder.path / 'history.csv'} would be overwritten. Move it first.")


def lacks(folder: Folder, extras: Extras, identities: Sequence[tuple]) -> list[bool]:
    """For each run, whether it has to be trained for its row or for one of the `extras`."""
    rows, histories = folder.finished(), folder.stored(HISTORY) if extras.history else None
    return [
        identity not in rows
        or (histories is not None and identity not in histories)
        or (extras.predictions and not (folder.path / _predictions_file(identity)).exists())
        for identity in identities
    ]


def add_extras(folder: Folder, scores: Mapping[tuple, Scores]) -> None:
    """Stores what these runs have, by their identities."""
    histories = []
    for identity, own in scores.items():
        if own.predictions:
            np.savez(content := io.BytesIO(), **own.predictions)
            folder.write(_predictions_file(identity), content.getvalue())
        if own.history:
            has_run = own.history["epoch"] >= 0
            names = sorted(own.history, key=lambda x: (x != "epoch", not x.startswith("loss_")))
            record = {name: [*map(number, own.history[name][has_run])] for name in names}
            histories.append(dict(zip(IDENTITY, identity, strict=True)) | {HISTORY: record})
    if histories:
        folder.add(histories, HISTORY)


def load_history(path: str | Path) -> pd.DataFrame:
    """A row for each epoch of each run that was swept with `history`."""
    return Folder(path).history()


def load_predictions(path: str | Path, row: RowLike) -> dict[str, np.ndarray]:
    """The arrays of one run that was swept with `save_predictions`."""
    folder = Folder(path)
    file = folder.path / _predictions_file(identity_of(folder, row))
    if not file.exists():
        raise UserError(f"{path} has no predictions of that run. Sweep with `save_predictions`.")
    with reading(file, "Delete it to have its run trained again."), np.load(file) as arrays:
        return dict(arrays)


def identity_of(folder: Folder, row: RowLike) -> tuple:
    """The identity under which the folder holds this row."""
    try:
        row = folder.runs().iloc[row] if isinstance(row, int | np.integer) else row
        fields = pd.Series(getattr(row, "_asdict", lambda: row)())
        wanted = tuple(fields[name] for name in IDENTITY)
    except (KeyError, IndexError, ValueError):
        raise UserError("Give one row of the folder's runs, or its position among them.") from None
    if (stored := folder.finished().get(wanted)) is None:
        raise UserError(f"{folder.path} holds no run {', '.join(map(str, wanted))}.")
    return tuple(stored[name] for name in IDENTITY)


def _predictions_file(identity: tuple) -> str:
    """Readable where it can be, and kept apart from its like by a hash."""
    text = "-".join(map(str, identity))
    digest = hashlib.sha256(ascii([*map(str, identity)]).encode()).hexdigest()[:12]
    return f"predictions/{re.sub(r'[^A-Za-z0-9.-]+', '_', text).lstrip('.')[-100:]}-{digest}.npz"
