"""Link prediction from few edges, with and without Cautious Pseudo Labeling."""

import functools
from typing import NamedTuple

from glnoise.limits import Count, Depth, Epoch, Rate
from glnoise.methods.links.base import Fit, Fitted, Learner
from glnoise.methods.links.gae import EncoderLearner, WalkLearner
from glnoise.methods.links.rounds import Growth, first_round, grow
from glnoise.methods.links.seal import SubgraphLearner
from glnoise.methods.links.views import Views
from glnoise.methods.recipes import Recipe, view_ablations
from glnoise.methods.supervised import Training
from glnoise.models import Model
from glnoise.models.gae import GAE, Node2vecGAE
from glnoise.models.seal import SEAL


class LinkMethod(NamedTuple):
    """Methods with an equal model and training have the same round 0."""

    model: Model
    training: Training
    growth: Growth = Growth()


def plain(model: Model, training: Training) -> LinkMethod:
    return LinkMethod(model, training)


def _cpl(
    at_random: bool,
    model: Model,
    training: Training,
    *,
    rounds: Epoch = 10,
    links: Count = 100,
    feature_view: Rate = 0.95,
    edge_view: Rate = 0.2,
    node_view: Rate = 0.05,
    view_draws: Depth = 1,
) -> LinkMethod:
    """Each round adds the `links` pairs of highest mean probability over the views, and retrains.

      confidence(i, j) = mean of σ(logit(i, j)) over the graph and its views, if above ½

    Shapes: the training edges `[n + rounds × links, 2]`.
    Paper: https://arxiv.org/abs/2310.01634
    """
    views = Views(feature_view, edge_view, node_view, view_draws)
    return LinkMethod(model, training, Growth(rounds, links, views, at_random))


def learner(model: Model, training: Training, fit: Fit) -> Learner:
    """Any model but SEAL embeds the nodes, and a pair's logit is a dot product."""
    if isinstance(model, SEAL):
        return SubgraphLearner(model, training, fit)
    return (WalkLearner if isinstance(model, Node2vecGAE) else EncoderLearner)(model, training, fit)


_VIEWS = view_ablations(
    feature_view="feature dropout", edge_view="edge dropout", node_view="node dropout"
)
MODELS: dict[str, type[Model]] = {"gae": GAE, "node2vec": Node2vecGAE, "seal": SEAL}
METHODS = {
    "ce": Recipe(plain, "gae"),
    "cpl": Recipe(functools.partial(_cpl, False), "gae", ablations=_VIEWS),
    "cpl_random": Recipe(functools.partial(_cpl, True), "gae", ablations={}),
}

__all__ = [
    "METHODS", "MODELS", "Fitted", "Growth", "Learner", "LinkMethod", "Views", "first_round",
    "grow", "learner",
]  # fmt: skip
