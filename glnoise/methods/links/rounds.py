"""Cautious Pseudo Labeling for links (Wang et al., NeurIPS 2023). No test pair enters here."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np

from glnoise.graph.pairs import Edges
from glnoise.graph.sparse import Features
from glnoise.graph.tiles import Array
from glnoise.methods.links.base import Fitted, Learner
from glnoise.methods.links.views import Views

_INPUTS, _FIT, _PROPOSALS = range(3)


class Growth(NamedTuple):
    """How the training graph grows. By default it does not.

    Attributes:
      rounds: How many rounds follow round 0.
      links: The most pseudo-links that a round adds.
      views: Confidence is the mean probability over these and the clean view.
      at_random: The control: draw among all pairs that the clean view finds likely.
    """

    rounds: int = 0
    links: int = 0
    views: Views = Views()
    at_random: bool = False

    @property
    def room(self) -> int:
        return self.rounds * self.links


def first_round(
    key: Array, learner: Learner, features: Features, edges: Edges, validation: np.ndarray
) -> Fitted:
    """The plain model. `edges` needs room for whatever `grow` is to add."""
    inputs = learner.inputs(jax.random.fold_in(key, _INPUTS), features, edges)
    return learner.fit(jax.random.fold_in(key, _FIT), inputs, edges, validation)


def grow(
    key: Array, learner: Learner, fitted: Fitted, validation: np.ndarray, growth: Growth
) -> Iterator[Fitted]:
    """Yields the `first_round` of the same key, and each later one. It ends early on divergence."""
    fit_key, proposal_key = (jax.random.fold_in(key, purpose) for purpose in (_FIT, _PROPOSALS))
    views = Views() if growth.at_random else growth.views
    yield fitted
    for number in range(growth.rounds):
        if fitted.checkpoint.diverged:
            return
        round_key = jax.random.fold_in(proposal_key, number)
        links = learner.propose(round_key, fitted, views, growth.links, growth.at_random)
        if len(links):
            fitted = learner.fit(fit_key, fitted.inputs, fitted.edges.plus(links), validation)
        yield fitted
