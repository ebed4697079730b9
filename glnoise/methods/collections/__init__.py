"""Methods for labels of whole graphs. Most are those for nodes, under a pooling head."""

import dataclasses

from glnoise import methods
from glnoise.methods.collections.auto import auto
from glnoise.methods.collections.batching import for_graphs, in_batches
from glnoise.methods.collections.dgnn import dgnn
from glnoise.methods.collections.gcod import gcod
from glnoise.methods.recipes import Recipe

_SHARED = ("apl", "backward", "ce", "coteaching", "forward", "gce", "jocor", "mae", "sce")
METHODS = {
    **{name: dataclasses.replace(methods.METHODS[name], model="gin") for name in _SHARED},
    "auto": Recipe(auto, None, deterministic=True, ablations={}),
    "dgnn": Recipe(dgnn, "gin", balances=True, ablations={}),
    "gcod": Recipe(gcod, "gin", balances=True, ablations={}),
}

__all__ = ["METHODS", "auto", "dgnn", "for_graphs", "gcod", "in_batches"]
