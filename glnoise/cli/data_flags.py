"""The flags that name graphs and labels, and what they load."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from absl import flags

from glnoise import data, inputs
from glnoise.data.given import read_array
from glnoise.data.real_labels import GPT35
from glnoise.data.votes import majority
from glnoise.errors import UserError
from glnoise.inputs.collections import is_collection
from glnoise.inputs.files import is_path
from glnoise.inputs.sources import Sources, is_array
from glnoise.reports.escaping import printable

# So that `--help` lists these flags as the calling script's own.
flags.disclaim_key_flags()

FLAGS: Any = flags.FLAGS
_OWN_GRAPH = {
    "nodes": "Your own graph's nodes, labels and features, as text, XLSX or Parquet.",
    "edges": "Your own graph's edges, as text, XLSX, Parquet or Matrix Market.",
    "features": "More features for your own graph: a table, JSON lists by id, .npy or .npz.",
    "id_column": "The column of node ids, where its name is not obvious.",
    "label_column": "The column of labels, where its name is not obvious.",
    "encoding": "That of your text files, such as cp1251. Default: UTF-8, UTF-16 or Windows-1252.",
    "delimiter": "Their separator, where it is not obvious: one character, tab or space.",
}


_OF_ANY_TABLE = "unlabelled", "encoding", "delimiter"
LABELS = "a table of node and label, or with a column for each source; or a .npy of class numbers,"


def define_name_flags(more: str = "") -> None:
    flags.DEFINE_list("dataset", "csbm", f"Graphs by name{more}. csbm is generated.")
    flags.DEFINE_string(
        "data_dir", None, "Where graphs are kept. Default: $GLNOISE_DATA or a cache."
    )


def define_data_flags() -> None:
    define_name_flags(", or your own: a folder with nodes.csv and edges.csv, or a whole graph")
    for flag, purpose in _OWN_GRAPH.items():
        flags.DEFINE_string(flag, None, purpose)
    flags.DEFINE_list(
        "unlabelled", None, "Labels that mean none. With no value, only an empty cell."
    )
    flags.DEFINE_list("ignore_columns", None, "Columns of your tables that are not to be used.")
    flags.DEFINE_bool(
        "directed", None, "Whether edges have a direction. Default: as they are listed."
    )


def datasets(*, whole: bool | None = False, **reading: Any) -> list[Any]:
    """Loads the graphs that the flags name, and prints what was read from the user's own.

    `whole` says whether they are collections of graphs, or is None if they may be either.
    """
    named = [*_OWN_GRAPH, "unlabelled", "ignore_columns", "directed"]
    own = {flag: FLAGS[flag].value for flag in named if is_set(flag)}
    sources: list[Any] = FLAGS.dataset if FLAGS["dataset"].present or not own else [None]
    is_own = len(sources) == 1 and (sources[0] is None or is_path(sources[0]))
    if not is_own and is_set("labels"):
        own = {flag: value for flag, value in own.items() if flag not in _OF_ANY_TABLE}
    if own and not is_own:
        raise UserError(f"--{next(iter(own))} is for your own graph: --dataset must be its folder.")

    def load(source: Any) -> data.Dataset | data.Collection:
        if not (whole or is_collection(source)):
            is_file = own or is_path(source)
            return (
                inputs.read(source, **reading | own)
                if is_file
                else inputs.load(source, FLAGS.data_dir)
            )
        if whole is False:
            raise UserError(f"{source} is a collection of graphs, which `glnoise graphs` takes.")
        if unfit := own.keys() - _OF_ANY_TABLE:
            raise UserError(f"--{min(unfit)} does not apply to a collection of graphs.")
        options = own | {"needs_labels": reading.get("needs_labels", "like" not in reading)}
        return inputs.load_collection(source, FLAGS.data_dir, **options)

    found = [load(source) for source in sources]
    for dataset in found:
        if dataset.notes:
            print(*map(printable, dataset.notes), "", sep="\n", flush=True)
    return found


def define_label_flags() -> None:
    """For a script that takes one set of labels, and verdicts on them."""
    flags.DEFINE_string("labels", None, f"In place of the graph's own: {LABELS} -1 for none.")
    flags.DEFINE_enum(
        "noise", None, [GPT35], "Cora's real labels from GPT-3.5, in place of its own."
    )
    flags.DEFINE_multi_string("verdicts", [], "Review sheets that are filled in, or node,verdict.")


def labelled_graph() -> tuple[data.Dataset | data.Collection, Sources | None]:
    """The one graph that the flags name, and any labels that are to replace its own."""
    if len(FLAGS.dataset) != 1:
        raise UserError("Name one graph.")
    if FLAGS.labels and FLAGS.noise:
        raise UserError("Give --labels or --noise, not both.")
    [dataset] = datasets(whole=None, needs_labels=not FLAGS.labels)
    labels = FLAGS.labels or FLAGS.noise
    return dataset, _sources(labels, dataset) if labels else None


def _sources(labels: str, dataset: data.Dataset | data.Collection) -> Sources:
    reading = {name: FLAGS[name].value for name in _OF_ANY_TABLE}
    named = dataset.as_nodes() if isinstance(dataset, data.Collection) else dataset
    return inputs.read_sources(labels, named, **reading)


def given_labels(graphs: Sequence[data.Dataset]) -> np.ndarray | None:
    """Those of `--labels`. Several sources give their vote."""
    if not FLAGS.labels:
        return None
    if is_array(FLAGS.labels):
        return read_array(FLAGS.labels)
    if len(graphs) != 1:
        raise UserError("A table of labels is for one graph.")
    return majority(_sources(FLAGS.labels, graphs[0]).labels, graphs[0].num_classes)


def is_set(flag: str) -> bool:
    return flag in FLAGS and FLAGS[flag].value is not None
