"""Graph isomorphism network (Xu, Hu, Leskovec and Jegelka, ICLR 2019)."""

import functools
import operator
from collections.abc import Callable

import flax.linen as nn
import jax
from jraph import GraphsTuple

from glnoise.graph import Hop, full_hop, hops
from glnoise.limits import Dropout
from glnoise.models.base import Layered, Linear, Standardise, on_each_row

_dense = functools.partial(Linear, fan_in=True)


class GIN(Layered):
    """Each layer is MLP(((1 + ε)I + A)H). A linear head reads the features and each layer.

    As in the authors' code, the MLP has two linear maps, each followed by batch normalisation and
    ReLU, and the heads' logits add up.

    Shapes: features `[N, F]` → logits `[N, C]`.
    Paper: https://arxiv.org/abs/1810.00826

    Attributes:
      train_eps: Learn each layer's ε, which starts at zero.
      dropout: The rate on each head's logits.
      linear: NoisyGL's form: a layer is one linear map, and the last gives the logits. With nothing
        to scale the sums, it fails where nodes have dozens of neighbours.
    """

    train_eps: bool = True
    dropout: Dropout = 0.5
    linear: bool = False

    version = 2

    @property
    def reach(self) -> int | None:
        return self.layers if self.linear else None

    def __call__(self, graph: GraphsTuple, train: bool = False) -> jax.Array:
        return self._pass(graph, train, False)[0]

    def states(self, graph: GraphsTuple) -> list[jax.Array]:
        """The features and each layer's output, for another head."""
        return self._pass(graph, False, True)

    @nn.compact
    def _pass(self, graph: GraphsTuple, train: bool, headless: bool) -> list[jax.Array]:
        h = graph.nodes
        if self.linear:
            for index, hop in enumerate(hops(graph, self.layers)):
                layer = _dense(self.widths[index], name=f"layer{index}")
                h = layer(nn.relu(h) if index else h, self._aggregation(index, hop))
            return [h]
        hidden = [h]
        for index in range(self.layers):
            # The normalisation would cancel a bias.
            first = _dense(self.hidden, False, name=f"layer{index}")
            h = first(h, self._aggregation(index, full_hop(graph)))
            h = nn.relu(Standardise(name=f"inner_norm{index}")(h, graph))
            h = _dense(self.hidden, False, name=f"inner{index}")(h)
            hidden.append(h := nn.relu(Standardise(name=f"norm{index}")(h, graph)))
        if headless:
            return hidden
        heads = (_dense(self.num_classes, name=f"head{index}")(h) for index, h in enumerate(hidden))
        dropped = (self.drop(z, graph, self.dropout, train) for z in heads)
        return [functools.reduce(operator.add, dropped)]

    @nn.nowrap
    def _aggregation(self, index: int, hop: Hop) -> Callable[[jax.Array], jax.Array]:
        if not self.train_eps:
            return functools.partial(hop.sum, self_loops=1)
        eps = self.param(f"eps{index}", nn.zeros, ())

        def aggregate(h: jax.Array) -> jax.Array:
            return on_each_row(1 + eps, own := hop.targets(h)) * own + hop.sum(h)

        return aggregate
