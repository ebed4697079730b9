"""The graph auto-encoder (Kipf and Welling, 2016), on features or on node2vec embeddings."""

from typing import ClassVar

import flax.linen as nn
from jraph import GraphsTuple

from glnoise.graph.tiles import Array
from glnoise.limits import Count, Depth, Dropout, Width
from glnoise.models.base import Model
from glnoise.models.gcn import GCN


class GAE(Model):
    """Embeds the nodes by a GCN. A pair's logit is the dot product of its embeddings.

      Z = Â·ReLU(ÂXW)W′,  logit(i, j) = zᵢᵀzⱼ

    Shapes: features `[N, F]` → embeddings `[N, width]`.
    Paper: https://arxiv.org/abs/1611.07308

    Attributes:
      hidden: The width of all layers but the last.
      width: The width of the embeddings.
      dropout: The rate on the input.
      validate_every: The epochs between validations, each of which costs a sort.
    """

    hidden: Width = 32
    width: Count = 32
    layers: Depth = 2
    dropout: Dropout = 0.9
    validate_every: Count = 10

    training_defaults: ClassVar = {"epochs": 400, "weight_decay": 0.0}

    @property
    def reach(self) -> int:
        return self.layers

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> Array:
        encoder = GCN(self.width, self.hidden, self.layers, dropout=0, input_dropout=self.dropout)
        return encoder(graph, train)


class Node2vecGAE(GAE):
    """The auto-encoder on frozen node2vec embeddings of the training edges, in place of features.

    Shapes: walk embeddings `[N, walk_width]` → embeddings `[N, width]`.
    Paper: https://arxiv.org/abs/1607.00653

    Attributes:
      walk_width: The width of those embeddings.
      walk_epochs: Each draws about ten walks from every node.
      walk_steps: The steps of a walk. Its start is paired with the node after each.
    """

    width: Count = 16
    walk_width: Count = 128
    walk_epochs: Count = 150
    walk_steps: Depth = 9
