"""Each paper's choice of split, noise, selection and settings."""

from glnoise.problems.nodes.problem import Protocol
from glnoise.sweeps.protocols.curves import Curves
from glnoise.sweeps.protocols.few_labels import FewLabels
from glnoise.sweeps.protocols.graphs import WholeGraphs
from glnoise.sweeps.protocols.links import LinkPrediction, RGIBLinks
from glnoise.sweeps.protocols.noisygl import NoisyGL
from glnoise.sweeps.protocols.pitfalls import Pitfalls
from glnoise.sweeps.protocols.pseudo_labels import PseudoLabels

PROTOCOLS = {
    x.name: x
    for x in (
        Curves,
        FewLabels,
        LinkPrediction,
        NoisyGL,
        Pitfalls,
        PseudoLabels,
        RGIBLinks,
        WholeGraphs,
    )
}

__all__ = [
    "PROTOCOLS", "Curves", "FewLabels", "LinkPrediction", "NoisyGL", "Pitfalls", "Protocol",
    "PseudoLabels", "RGIBLinks", "WholeGraphs",
]  # fmt: skip
