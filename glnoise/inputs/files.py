"""Finds a graph's files, and hands each to its reader."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from glnoise import data
from glnoise.data import Dataset
from glnoise.errors import UserError
from glnoise.inputs import archives
from glnoise.inputs.columns import listing
from glnoise.inputs.frames import from_tables
from glnoise.inputs.tables import read_table

T = TypeVar("T")
PathLike = str | os.PathLike[str]
_TABLES, _MATRICES = (".csv", ".tsv", ".txt", ".parquet", ".pq"), (".npy", ".npz")


def is_path(source: PathLike) -> bool:
    """Whether it means files. A dataset's name does not: write ./cora for a folder of that name."""
    if not isinstance(source, str):
        return True
    if source.partition(":")[0].strip().lower() in {*data.NAMES, *data.ALIASES}:
        return False
    return bool(re.search(r"[/\\]|\.\w+$", source)) or Path(source).exists()


def load(source: PathLike, data_dir: PathLike | None = None) -> Dataset:
    """A dataset by its name, as `data.load` gives it, or by its path, as `read` does."""
    return read(source) if is_path(source) else data.load(str(source), data_dir)


def read(
    path: PathLike | None = None,
    *,
    nodes: PathLike | None = None,
    edges: PathLike | None = None,
    features: PathLike | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
) -> Dataset:
    """Reads a graph from files.

    Args:
      path: An `.npz`, or a folder with `nodes.csv`, `edges.csv` and perhaps `features.csv`.
      nodes: The table of nodes, as CSV, TSV or Parquet, if it is not the folder's.
      edges: The same for the edges.
      features: A table with an id column, a JSON object with a list for each id, or a matrix in
        the order of the nodes, as `.npy` or SciPy's `.npz`.
      id_column: The nodes' column of ids, where its name is not obvious.
      label_column: The same for the labels.
    """
    folder = None if path is None else Path(path).expanduser()
    if folder is not None and folder.suffix.lower() == ".npz" and not folder.is_dir():
        if nodes or edges or features or id_column or label_column:
            raise UserError(f"{folder.name} is a whole graph: name no other files or columns.")
        return _opened(archives.read_graph, folder)
    if folder is not None and not folder.is_dir():
        raise UserError(
            f"{path} is {'no folder or .npz' if folder.exists() else 'not there'}. Give a folder"
            " with nodes.csv and edges.csv, or the files as `nodes` and `edges`."
        )
    nodes = nodes or _find(folder, "nodes", "nodes?|vertices|target", _TABLES, needed=True)
    edges = edges or _find(folder, "edges", "edges?|edge_?list", _TABLES, needed=True)
    assert nodes and edges
    features = features or _find(folder, "features", "features", (*_TABLES, *_MATRICES, ".json"))
    # MUSAE's X_edges.csv comes with X.json.
    if not features and (musae := re.fullmatch("(.+)_edges", Path(edges).stem.lower())):
        features = _find(folder, "features", re.escape(musae[1]), (".json",))
    is_matrix = features and Path(features).suffix.lower() in _MATRICES
    return from_tables(
        _opened(read_table, nodes),
        _opened(read_table, edges),
        _opened(archives.read_matrix if is_matrix else read_table, features) if features else None,
        id_column=id_column,
        label_column=label_column,
        name=(folder or Path(nodes).expanduser().parent).resolve().name or "graph",
    )


def _find(
    folder: Path | None, flag: str, stems: str, suffixes: tuple[str, ...], *, needed: bool = False
) -> Path | None:
    """The one file with such a stem or, failing that, with one that ends so."""
    files = (
        sorted(x for x in folder.glob("[!.]*") if x.suffix.lower() in suffixes) if folder else []
    )
    for pattern in (stems, rf"(?!edges?[-_ ]features).*[-_ ]({stems})"):
        found = [file for file in files if re.fullmatch(pattern, file.stem.lower())]
        if len(found) > 1:
            names = listing(file.name for file in found)
            raise UserError(f"The {flag} could be in any of {names}. Choose with `{flag}`.")
        if found:
            return found[0]
    if needed:
        place = f"{folder} has no {flag}.csv" if folder else f"The {flag} are missing"
        raise UserError(f"{place}. Name their file with `{flag}`.")
    return None


def _opened(reader: Callable[[Path], T], path: PathLike) -> T:
    try:
        return reader(Path(path).expanduser())
    except UserError:
        raise
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', '') or error}") from error
