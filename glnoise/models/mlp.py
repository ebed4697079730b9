"""Baselines that ignore the edges."""

import flax.linen as nn
import jax
from jraph import GraphsTuple

from glnoise.limits import Dropout
from glnoise.models.base import Layered, Linear, Model, Standardise


class MLP(Layered):
    """Linear layers with ReLU and dropout between them.

      H ← ReLU(HW + b), without the ReLU in the last layer

    Shapes: features `[N, F]` → logits `[N, C]`.

    Attributes:
      dropout: The rate on hidden layers.
      input_dropout: The rate on the features.
      use_bias: Whether the layers have biases.
      fan_in: Initialise as PyTorch's dense layer does, and not by Glorot's rule.
      batch_norm: Standardise each hidden unit over all nodes, after ReLU and before dropout.
    """

    dropout: Dropout = 0.5
    input_dropout: Dropout = 0.5
    use_bias: bool = True
    fan_in: bool = False
    batch_norm: bool = False

    @property
    def reach(self) -> int | None:
        return None if self.batch_norm else self.steps_after

    @property
    def steps_after(self) -> int:
        """How often a subclass propagates the logits."""
        return 0

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> jax.Array:
        return self.classify(graph, train)

    @nn.nowrap
    def classify(self, graph: GraphsTuple, train: bool) -> jax.Array:
        """The logits before any propagation that a subclass adds."""
        h = self.drop(graph.nodes, graph, self.input_dropout, train)
        for index, width in enumerate(self.widths):
            if index:
                h = nn.relu(h)
                if self.batch_norm:
                    h = Standardise(name=f"norm{index}")(h, graph)
                h = self.drop(h, graph, self.dropout, train)
            h = Linear(width, self.use_bias, self.fan_in, name=f"layer{index}")(h)
        return h


class LogReg(Model):
    """Logistic regression: XW + b.

    Shapes: features `[N, F]` → logits `[N, C]`.
    """

    @property
    def reach(self) -> int:
        return 0

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> jax.Array:
        return Linear(self.num_classes, name="layer0")(graph.nodes)
