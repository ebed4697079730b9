"""Published labels with real errors: GPT-3.5's answers for Cora (He et al., ICLR 2024, TAPE)."""

import io

import numpy as np

from glnoise.data.catalogue import load
from glnoise.data.dataset import Dataset
from glnoise.data.download import data_folder, fetch
from glnoise.errors import UserError

GPT35 = "gpt35"
_NAMED = "cora_gnn_benchmark"


def gpt35(dataset: Dataset) -> np.ndarray:
    """`int32[N]`, the class that GPT-3.5 gave each paper by its title and abstract."""
    import pyarrow.parquet  # Slow to import, and few runs need it.

    if dataset.published_name not in ("cora", _NAMED) or dataset.origin is not None:
        raise UserError(f"The {GPT35} labels are for cora and {_NAMED}, not for {dataset.name}.")
    folder = data_folder(dataset.folder)
    # Each row ranks the likeliest classes.
    answers = [int(row.split(b",")[0]) for row in fetch("tape/cora.csv", folder).splitlines()]
    rows = io.BytesIO(fetch("alignment/cora_nodes.parquet.gzip", folder))
    papers = pyarrow.parquet.read_table(rows, columns=["nodeId"])["nodeId"].to_pylist()
    by_paper = dict(zip(papers, answers, strict=True))
    with np.load(io.BytesIO(fetch("gnn-benchmark/cora.npz", folder)), allow_pickle=False) as file:
        labels = np.array([by_paper[int(name)] for name in file["node_names"]], np.int32)
    if dataset.published_name == _NAMED:
        return labels
    return _in_order_of(load("cora", folder), load(_NAMED, folder), labels)


def _in_order_of(planetoid: Dataset, named: Dataset, labels: np.ndarray) -> np.ndarray:
    """Planetoid's nodes have no names and other class numbers, so they match by their words."""

    def words(dataset: Dataset) -> list[bytes]:
        return [row.tobytes() for row in np.packbits(dataset.graph.nodes != 0, axis=1)]

    ours, theirs = words(planetoid), words(named)
    class_of = dict(zip(theirs, named.labels, strict=True))
    counts = np.zeros((named.num_classes,) * 2)
    np.add.at(counts, ([class_of[own] for own in ours], planetoid.labels), 1)
    renumbered = counts.argmax(axis=1).astype(np.int32)
    # Of papers with the same words and class, the first answers for all.
    keys = list(zip(theirs, renumbered[named.labels], strict=True))
    answer_of = dict(zip(reversed(keys), reversed(labels), strict=True))
    return renumbered[[answer_of[key] for key in zip(ours, planetoid.labels, strict=True)]]
