"""Each node's true class, from its labels, the graph and the verdicts together."""

from typing import NamedTuple

import numpy as np
from scipy import special

from glnoise.audit import error_model
from glnoise.audit.checks import Checks
from glnoise.audit.detectors.case import Case, at_labels
from glnoise.audit.detectors.stacked import HIDDEN, prior
from glnoise.data import votes

# Published labels show about this much noise where their classes overlap.
_OVERLAP = 0.02
# A label changes only if the checks found errors, and if another is likelier by a margin. That is
# for labels that are nearly right, so it shrinks as the checks show hidden noise.
_MARGIN, FEWEST_CHECKS, _FEWEST_ERRORS = 0.2, 20, 3


class Belief(NamedTuple):
    """In the dataset's class numbers. A checked node's entries are made without its verdict.

    Attributes:
      classes: `int[C]`, the classes that can be suggested.
      probabilities: `[N, C]`.
      guesses: `int[N]`, the given label unless another is clearly likelier.
    """

    classes: np.ndarray
    probabilities: np.ndarray
    guesses: np.ndarray

    def chance(self, labels: np.ndarray) -> np.ndarray:
        """`[N]`, of each node being of this class. NaN where it cannot be judged."""
        places = places_in(self.classes, labels)
        return np.where(places >= 0, at_labels(self.probabilities, places), np.nan)


def believe(
    case: Case, judged: np.ndarray, labels: np.ndarray, sources: np.ndarray, checks: Checks
) -> Belief:
    """`case` knows only the classes `judged`. `labels` are the vote of the `[K, N]` `sources`."""
    said = checks.verdicts[checks.is_checked]
    unseen, counts = np.unique(said[~np.isin(said, judged)], return_counts=True)
    classes, own = np.r_[judged, unseen], places_in(judged, sources)
    hidden = _hidden_share(case, places_in(judged, checks.verdicts))
    start = prior(case.model, case.labels, case.by_clusters, hidden)
    has_several = (own >= 0).sum(axis=0) > 1
    if has_several.any():
        correlation = votes.shared_errors(own, case.model.probabilities.max(axis=1))
        start[has_several] = votes.dawid_skene(own, case.by_clusters, correlation)[has_several]
    opinions = case.by_clusters, case.model.probabilities, case.opinions["auto"].scores
    evidence = error_model.Evidence(
        start,
        case.labels,
        own if len(own) > 1 else own[:0],
        [*opinions, *case.own_opinions.values()],
        case.opinions["neighbours' labels"].scores,
        case.rows,
    ).with_classes(counts / (len(said) + FEWEST_CHECKS))
    p = error_model.learn(evidence, places_in(classes, checks.verdicts), case.seed)

    best, is_wrong = p.argmax(axis=1), checks.is_checked & (checks.verdicts != labels)
    if (checks.is_checked & case.is_given).sum() >= FEWEST_CHECKS:
        is_clear = p.max(axis=1) - at_labels(p, case.labels) > _MARGIN * (1 - hidden)
        is_clear &= (is_wrong & case.is_given).sum() >= _FEWEST_ERRORS
    else:
        # Unchecked, a label yields only to as much noise as the graph surely shows.
        rate = case.model.rate
        share = max(rate.low - _OVERLAP, 0) / rate.value
        is_clear = has_several | (share * p.max(axis=1) > at_labels(p, case.labels))
    return Belief(
        classes, p, np.where((labels < 0) | (case.is_given & is_clear), classes[best], labels)
    )


def _hidden_share(case: Case, verdicts: np.ndarray) -> float:
    """Its posterior mean, from a Beta prior with the mean `HIDDEN`."""
    shares, nodes = np.linspace(0.005, 0.995, 100)[:, None], np.flatnonzero(verdicts >= 0)
    if not len(nodes):
        return HIDDEN
    least, most = (
        prior(case.model, case.labels, case.by_clusters, x)[nodes, verdicts[nodes]] for x in (0, 1)
    )
    likelihoods = np.log(least + shares * (most - least) + 1e-12).sum(axis=1)
    return float(
        special.softmax(likelihoods + (1 / HIDDEN - 2) * np.log1p(-shares[:, 0])) @ shares[:, 0]
    )


def unjudged(labels: np.ndarray) -> Belief:
    """Where nothing was learned: each label as it is, and otherwise the commonest."""
    guesses = np.where(labels < 0, np.bincount(labels[labels >= 0]).argmax(), labels)
    return Belief(np.array([-2]), np.full((len(labels), 1), np.nan), guesses)


def places_in(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each label's place among these classes, or -1."""
    order = np.argsort(classes)
    places = order[np.searchsorted(classes, labels, sorter=order).clip(max=len(classes) - 1)]
    return np.where(classes[places] == labels, places, -1).astype(np.int32)
