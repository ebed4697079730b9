"""Datasets (published graphs, a generated one, and the user's own arrays) and their splits."""

from glnoise.data import splits
from glnoise.data.catalogue import ALIASES, NAMES, canonical_name, load
from glnoise.data.collection import Collection
from glnoise.data.collections import COLLECTIONS, load_collection
from glnoise.data.csbm import generate
from glnoise.data.dataset import Dataset
from glnoise.data.download import DownloadError
from glnoise.data.real_labels import gpt35
from glnoise.data.splits import Split
from glnoise.data.transforms import (
    binarise_features,
    drop_small_classes,
    edge_homophily,
    largest_component,
    normalise_features,
)

__all__ = [
    "ALIASES",
    "COLLECTIONS",
    "NAMES",
    "Collection",
    "Dataset",
    "DownloadError",
    "Split",
    "binarise_features",
    "canonical_name",
    "drop_small_classes",
    "edge_homophily",
    "generate",
    "gpt35",
    "largest_component",
    "load",
    "load_collection",
    "normalise_features",
    "splits",
]
