"""A saved model is a ZIP of JSON and of arrays in Flax's msgpack. Nothing in it can run."""

import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd
from flax import serialization

import glnoise
from glnoise.errors import UserError
from glnoise.inputs.tables import check_room
from glnoise.reports.escaping import csv_text

FORMAT = 1
_RECORD, _ARRAYS = "glnoise-model.json", "arrays.msgpack"


def claim(path: str | Path) -> Path:
    """The file to save to, unless something other than a model would be lost."""
    file = _file(path)
    if file.exists():
        try:
            with zipfile.ZipFile(file) as archive:
                archive.getinfo(_RECORD)
        except (OSError, KeyError, zipfile.BadZipFile):
            raise UserError(f"{file} is there already, and is no model. Move it first.") from None
    return file


def save(path: str | Path, record: dict[str, Any], arrays: dict[str, Any]) -> None:
    file, record = claim(path), {"format": FORMAT, "glnoise": glnoise.__version__, **record}
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        # Written aside, so that an interruption leaves the earlier model whole.
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            with zipfile.ZipFile(aside := Path(scratch, "model"), "w") as archive:
                archive.writestr(_RECORD, json.dumps(record))
                archive.writestr(_ARRAYS, serialization.msgpack_serialize(arrays))
            aside.replace(file)
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}.") from error


def load(path: str | Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The record and the arrays. The archive's checksums show any damage."""
    if not (file := _file(path)).is_file():
        raise UserError(f"There is no model at {path}.")
    try:
        with zipfile.ZipFile(file) as archive:
            check_room(file.name, 3 * sum(member.file_size for member in archive.infolist()))
            record = json.loads(archive.read(_RECORD))
            if record["format"] > FORMAT:
                raise UserError(f"{file} is from glnoise {record['glnoise']}. Upgrade to read it.")
            return record, serialization.msgpack_restore(archive.read(_ARRAYS))
    except UserError:
        raise
    except Exception as error:  # A changed byte of a header can raise almost anything.
        raise UserError(f"{file} is damaged, or is no saved model.") from error


def write_predictions(table: pd.DataFrame, folder: Path) -> Path:
    """Replaces earlier predictions, but no table with other columns, such as an audit's."""
    file, content = folder / "predictions.csv", csv_text(table).encode()
    try:
        if file.exists() and file.read_bytes().splitlines()[:1] != content.splitlines()[:1]:
            raise UserError(f"{file} has other columns. Move it, or choose another `out`.")
        folder.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}.") from error
    return file


def _file(path: str | Path) -> Path:
    path = Path(path).expanduser()
    return path / "model.glnoise" if path.is_dir() else path
