"""Label noise as pure keyed transforms, `f(key, labels, rate, ...) -> labels`.

All work under `jit` and `vmap` with a traced rate. Labels of -1, and nodes outside `mask`, never
change. `false_edges` alone is a noise of links, and runs on the host.
"""

from collections.abc import Callable

from glnoise.graph.tiles import Array
from glnoise.noise.adversarial import attack
from glnoise.noise.by_belief import begin_confidence, begin_feature, begin_topology
from glnoise.noise.by_class import pair, random, transition, uniform
from glnoise.noise.by_degree import (
    edge_majority,
    edge_majority_pair,
    edge_sequential,
    edge_sequential_pair,
    edge_veto,
    edge_veto_pair,
)
from glnoise.noise.by_node import feature, structure
from glnoise.noise.by_projection import instance
from glnoise.noise.choice import check_rate
from glnoise.noise.of_edges import false_edges

Noise = Callable[..., Array]

NOISES: dict[str, Noise] = {
    "attack": attack,
    "begin_confidence": begin_confidence,
    "begin_feature": begin_feature,
    "begin_topology": begin_topology,
    "edge_majority": edge_majority,
    "edge_majority_pair": edge_majority_pair,
    "edge_sequential": edge_sequential,
    "edge_sequential_pair": edge_sequential_pair,
    "edge_veto": edge_veto,
    "edge_veto_pair": edge_veto_pair,
    "feature": feature,
    "instance": instance,
    "pair": pair,
    "random": random,
    "structure": structure,
    "uniform": uniform,
}

__all__ = [
    "NOISES",
    "Noise",
    "attack",
    "begin_confidence",
    "begin_feature",
    "begin_topology",
    "check_rate",
    "edge_majority",
    "edge_majority_pair",
    "edge_sequential",
    "edge_sequential_pair",
    "edge_veto",
    "edge_veto_pair",
    "false_edges",
    "feature",
    "instance",
    "pair",
    "random",
    "structure",
    "transition",
    "uniform",
]
