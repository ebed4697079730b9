"""Node classifiers as Flax modules: `model.apply(params, graph)` gives the logits."""

from glnoise.models.adapter import wrap
from glnoise.models.appnp import APPNP
from glnoise.models.base import Linear, Model
from glnoise.models.chebnet import ChebNet
from glnoise.models.gat import GAT
from glnoise.models.gcn import GCN
from glnoise.models.gin import GIN
from glnoise.models.gprgnn import GPRGNN
from glnoise.models.igcn import IGCN
from glnoise.models.lcat import LCAT
from glnoise.models.mlp import MLP, LogReg
from glnoise.models.monet import MoNet
from glnoise.models.normalised_gcn import NormalisedGCN
from glnoise.models.residual_sage import ResidualSAGE
from glnoise.models.sage import SAGE, ConvolutionalSAGE, MaxPoolSAGE, MeanPoolSAGE
from glnoise.models.sgc import SGC

MODELS: dict[str, type[Model]] = {
    "appnp": APPNP,
    "chebnet": ChebNet,
    "gat": GAT,
    "gcn": GCN,
    "gcn_normalised": NormalisedGCN,
    "gin": GIN,
    "gprgnn": GPRGNN,
    "igcn": IGCN,
    "lcat": LCAT,
    "logreg": LogReg,
    "mlp": MLP,
    "monet": MoNet,
    "sage": SAGE,
    "sage_gcn": ConvolutionalSAGE,
    "sage_maxpool": MaxPoolSAGE,
    "sage_meanpool": MeanPoolSAGE,
    "sage_residual": ResidualSAGE,
    "sgc": SGC,
}

__all__ = [
    "APPNP", "GAT", "GCN", "GIN", "GPRGNN", "IGCN", "LCAT", "MLP", "MODELS", "SAGE", "SGC",
    "ChebNet", "ConvolutionalSAGE", "Linear", "LogReg", "MaxPoolSAGE", "MeanPoolSAGE", "MoNet",
    "Model", "NormalisedGCN", "ResidualSAGE", "wrap",
]  # fmt: skip
