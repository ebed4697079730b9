"""`.npz` files of CSR parts (Shchur et al., 2018)."""

import contextlib
import io

import numpy as np
import scipy.sparse

from glnoise.data.dataset import Dataset


def read(name: str, content: bytes) -> Dataset:
    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        parts = csr(file, "attr"), csr(file, "adj"), file["labels"]
        return Dataset.from_arrays(name, *parts, class_names=names(file, "class_names"))


def names(file: np.lib.npyio.NpzFile, key: str) -> list[str] | None:
    # They are optional, and not worth opening a pickle for.
    with contextlib.suppress(KeyError, ValueError):
        return file[key].astype(str).tolist()
    return None


def csr(file: np.lib.npyio.NpzFile, prefix: str) -> scipy.sparse.csr_array:
    parts = tuple(file[f"{prefix}_{part}"] for part in ("data", "indices", "indptr"))
    matrix = scipy.sparse.csr_array(parts, shape=tuple(file[f"{prefix}_shape"]))
    matrix.check_format()  # SciPy's kernels trust the indices, and some files have no checksum.
    return matrix
