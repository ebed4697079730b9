"""Finds a graph's files, and hands each to its reader."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse

from glnoise import data
from glnoise.data import Dataset
from glnoise.errors import UserError
from glnoise.inputs import archives
from glnoise.inputs.columns import edge_columns, listing
from glnoise.inputs.features import Schema
from glnoise.inputs.formats import read_table, split_name
from glnoise.inputs.frames import from_tables
from glnoise.inputs.tables import Table

T = TypeVar("T")
PathLike = str | os.PathLike[str]
_TABLES = ".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx"
_MATRICES = ".npy", ".npz", ".mtx"
_WHOLE_GRAPHS = ".npz", ".graphml", ".gexf", ".gml"
# These suffixes say what a file holds, whatever its stem.
_TELLING = ".content", ".cites"


def is_path(source: PathLike) -> bool:
    """Whether it means files. A dataset's name does not: write ./cora for a folder of that name."""
    if not isinstance(source, str):
        return True
    if source.partition(":")[0].strip().lower() in {*data.NAMES, *data.ALIASES}:
        return False
    return bool(re.search(r"[/\\]|\.\w+$", source)) or Path(source).exists()


def load(
    source: Dataset | PathLike, data_dir: PathLike | None = None, *, needs_labels: bool = True
) -> Dataset:
    """A dataset by its name, as `data.load` gives it, or by its path, as `read` does, or itself."""
    if isinstance(source, Dataset):
        return source
    if not isinstance(source, str | os.PathLike):
        raise UserError("Make the graph a Dataset first, with a function of `glnoise.inputs`.")
    if is_path(source):
        return read(source, needs_labels=needs_labels)
    return data.load(str(source), data_dir)


def read(
    path: PathLike | None = None,
    *,
    nodes: PathLike | None = None,
    edges: PathLike | None = None,
    features: PathLike | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    unlabelled: Collection[str] | None = None,
    ignore_columns: Sequence[str] = (),
    directed: bool | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    like: Schema | None = None,
    needs_labels: bool = True,
) -> Dataset:
    """Reads a graph from files. The arguments that are not listed are those of `from_tables`.

    Args:
      path: A folder with `nodes.csv`, `edges.csv` and perhaps `features.csv`, or with OGB's raw
        files. Or a whole graph, as `.npz`, GraphML, GEXF or GML.
      nodes: The table of nodes, as text, XLSX or Parquet, if it is not the folder's.
      edges: The same for the edges, which may also be a sparse matrix in the order of the nodes.
      features: A table with an id column, a JSON object with a list for each id, or a matrix in
        the order of the nodes, as `.npy`, SciPy's `.npz` or Matrix Market.
      encoding: That of text files, such as `cp1251`. By default UTF-8, UTF-16 or Windows-1252.
      delimiter: Their separator, where it is not obvious.
    """
    folder = None if path is None else Path(path).expanduser()
    shared: dict[str, Any] = {"unlabelled": unlabelled, "directed": directed, "like": like}
    shared["needs_labels"] = needs_labels
    by_column: dict[str, Any] = {"label_column": label_column, "ignore_columns": ignore_columns}
    by_column |= shared
    if folder is not None and folder.is_file() and split_name(folder)[1] in _WHOLE_GRAPHS:
        is_npz = split_name(folder)[1] == ".npz"
        if nodes or edges or features or id_column or (is_npz and (label_column or ignore_columns)):
            raise UserError(f"{folder.name} is a whole graph: name no other files or columns.")
        if is_npz:
            return opened(archives.read_graph, folder, **shared)
        return opened(archives.read_networkx, folder, **by_column)
    if folder is not None and not folder.is_dir():
        raise UserError(
            f"{path} is {'no folder or whole graph' if folder.exists() else 'not there'}. Give a"
            " folder with nodes.csv and edges.csv, or the files as `nodes` and `edges`."
        )
    places = [folder, folder / "raw"] if folder else []
    raw = next((place for place in places if any(place.glob("node-label.csv*"))), None)
    if folder and raw and any(raw.glob("edge.csv*")) and not (nodes or edges or features):
        return opened(archives.read_ogb, raw, name=folder.resolve().name, **shared)

    nodes = nodes or _find(
        folder,
        "nodes",
        "nodes?|vertices|target|classes",
        (*_TABLES, ".content"),
        needed=needs_labels,
    )
    edges = edges or _find(
        folder, "edges", "edges?|edge_?list", (*_TABLES, ".mtx", ".cites"), needed=True
    )
    assert edges
    features = features or _find(folder, "features", "features", (*_TABLES, *_MATRICES, ".json"))
    # MUSAE's X_edges.csv comes with X.json.
    if not features and (musae := re.fullmatch("(.+)_edges", Path(edges).stem.lower())):
        features = _find(folder, "features", re.escape(musae[1]), (".json",))

    def content(file: PathLike) -> Any:
        if split_name(Path(file))[1] in _MATRICES:
            return opened(archives.read_matrix, file)
        return opened(read_table, file, encoding=encoding, delimiter=delimiter)

    edge_list = content(edges)
    return from_tables(
        opened(read_table, nodes, encoding=encoding, delimiter=delimiter)
        if nodes
        else _ends(edge_list),
        scipy.sparse.coo_array(edge_list) if _is_square(edge_list) else edge_list,
        content(features) if features else None,
        id_column=id_column,
        name=(folder or Path(nodes or edges).expanduser().parent).resolve().name or "graph",
        **by_column,
    )


def _ends(edges: Table | np.ndarray) -> pd.DataFrame:
    """The nodes of a graph that is only a list of edges, or a matrix."""
    if not isinstance(edges, Table):
        return pd.DataFrame({"id": range(np.shape(edges)[0])})
    # The first row may be a header. Below a title, a header names its ends.
    table, ends, _ = edge_columns(edges, set(edges.cells.iloc[1:, :2].to_numpy().flat))
    return pd.DataFrame({"id": pd.concat(map(table.text, ends)).unique()})


def _is_square(edges: object) -> bool:
    """Whether an array is an adjacency matrix, and not a list of pairs."""
    return (
        isinstance(edges, np.ndarray) and edges.ndim == 2 and edges.shape[0] == edges.shape[1] > 2
    )


def _find(
    folder: Path | None, flag: str, stems: str, suffixes: tuple[str, ...], *, needed: bool = False
) -> Path | None:
    """The one file with such a stem or, failing that, with one that ends so."""
    names = {x: split_name(x) for x in sorted(folder.glob("[!.~]*"))} if folder else {}
    files = {file: stem for file, (stem, suffix) in names.items() if suffix in suffixes}
    for pattern in (stems, rf"(?!edges?[-_ ]features).*[-_ ]({stems})", None):
        found = [
            file
            for file, stem in files.items()
            if (re.fullmatch(pattern, stem) if pattern else names[file][1] in _TELLING)
        ]
        if len(found) > 1:
            choices = listing(file.name for file in found)
            raise UserError(f"The {flag} could be in any of {choices}. Choose with `{flag}`.")
        if found:
            return found[0]
    if needed:
        place = f"{folder} has no {flag}.csv" if folder else f"The {flag} are missing"
        raise UserError(f"{place}. Name their file with `{flag}`.")
    return None


def opened(reader: Callable[..., T], path: PathLike, **options: object) -> T:
    try:
        return reader(Path(path).expanduser(), **options)
    except UserError:
        raise
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', '') or error}") from error
