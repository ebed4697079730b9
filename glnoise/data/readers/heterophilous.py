"""Plain `.npz` arrays with ten splits (Platonov et al., 2023)."""

import io

import numpy as np

from glnoise.data.dataset import Dataset


def read(name: str, content: bytes) -> Dataset:
    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        split, parts = first_split(file), ("node_features", "edges", "node_labels")
        return Dataset.from_arrays(name, *(file[part] for part in parts), public_split=split)


def first_split(file: np.lib.npyio.NpzFile) -> list[np.ndarray]:
    return [np.atleast_2d(file[f"{part}_masks"])[0] for part in ("train", "val", "test")]
