"""Plain `.npz` arrays with ten splits (Platonov et al., 2023)."""

import io

import numpy as np

from glnoise.data.dataset import Dataset


def read(name: str, content: bytes) -> Dataset:
    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        parts = file["node_features"], file["edges"], file["node_labels"]
        return Dataset.from_arrays(name, *parts, public_split=first_split(file))


def first_split(file: np.lib.npyio.NpzFile) -> list[np.ndarray]:
    return [np.atleast_2d(file[f"{part}_masks"])[0] for part in ("train", "val", "test")]
