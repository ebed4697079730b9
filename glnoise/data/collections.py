"""The published collections of graphs, by name."""

import dataclasses
import functools
import gzip
import io
import os

import numpy as np

from glnoise.data import sources
from glnoise.data.collection import Collection
from glnoise.data.download import data_folder, fetch
from glnoise.data.readers import collections as readers
from glnoise.errors import choose

# Each one's folder, reader, and file of labels.
_COLLECTIONS = {
    "bace": ("ogb/ogbg_molbace/", readers.ogb, "graph-label"),
    **{
        name.lower(): (f"tu/{name}/", readers.tu, "graph_labels")
        for name in ("MUTAG", "NCI1", "PROTEINS")
    },
}
COLLECTIONS = tuple(_COLLECTIONS)


def load_collection(name: str, data_dir: str | os.PathLike[str] | None = None) -> Collection:
    """Loads one of `COLLECTIONS`, in any letter case, and downloads the files that it lacks."""
    name = choose("collection", name, {known: known for known in COLLECTIONS})
    place, read, label_file = _COLLECTIONS[name]

    @functools.cache
    def numbers(part: str) -> np.ndarray | None:
        endings = f"/{part}.csv.gz", f"_{part}.txt"
        file = next(
            (x for x in sources.CHECKSUMS if x.startswith(place) and x.endswith(endings)), ""
        )
        if not file:
            return None
        content = fetch(file, data_folder(data_dir))
        content = gzip.decompress(content) if file.endswith(".gz") else content
        return np.loadtxt(io.BytesIO(content), delimiter=",", ndmin=2)

    classes, labels = np.unique(np.asarray(numbers(label_file)).ravel(), return_inverse=True)
    found = read(name, numbers, labels, [f"{x:g}" for x in classes])
    return dataclasses.replace(found, is_published=True)
