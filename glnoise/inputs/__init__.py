"""Your own graph as a `Dataset`: from files, DataFrames, matrices, NetworkX or PyTorch Geometric.

The dataset's `notes` say what was read, and what was merged or dropped.
"""

from glnoise.inputs.assembly import from_matrices
from glnoise.inputs.collections import from_graphs, load_collection
from glnoise.inputs.files import load, read
from glnoise.inputs.frames import from_tables
from glnoise.inputs.objects import from_geometric, from_networkx
from glnoise.inputs.sources import read_sources

__all__ = [
    "from_geometric", "from_graphs", "from_matrices", "from_networkx", "from_tables", "load",
    "load_collection", "read", "read_sources",
]  # fmt: skip
