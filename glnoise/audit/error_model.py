"""Learns from the verdicts how the labels err, and so what each node's true class is.

    P(y = c) = softmax_c(log prior_c + Σ_k θ_k · opinion_kc + x · W_c)

The prior is what the labels alone say. x holds the given label, the clusters' opinion, and the
node's smoothed features. θ and W are Gaussian about zero, so without verdicts the prior stands.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from glnoise.data.votes import one_hot

_FOLDS = 5
# How far the features may move the logits. Held-out verdicts weigh these.
_SCALES = (0.3, 1.2, 2.5)
_LABEL_SCALE, _SOURCE_SCALE, _OPINION_SCALE, _SHARES_SCALE = 1.5, 0.7, 0.3, 0.7


class Evidence(NamedTuple):
    """All that is known of the nodes before any check. Opinions are `[N, C]`.

    Attributes:
      prior: The probabilities of the true class, given the node's labels too.
      labels: `int32[N]`, the given labels.
      sources: `int32[K, N]`, each source's own, if there are several.
      opinions: Probabilities made without the node's label. The first is that of the clusters.
      neighbours: The shares of the labels around the node.
      rows: `[N, d]`, about one long.
    """

    prior: np.ndarray
    labels: np.ndarray
    sources: np.ndarray
    opinions: Sequence[np.ndarray]
    neighbours: np.ndarray
    rows: np.ndarray

    def with_classes(self, shares: np.ndarray) -> "Evidence":
        """With more classes, which no label has, in these shares."""

        def widened(p: np.ndarray) -> np.ndarray:
            return np.hstack([p * (1 - shares.sum()), np.tile(shares, (len(p), 1))])

        prior, neighbours, *opinions = map(widened, [self.prior, self.neighbours, *self.opinions])
        return self._replace(prior=prior, neighbours=neighbours, opinions=opinions)


def learn(evidence: Evidence, verdicts: np.ndarray, seed: int) -> np.ndarray:
    """`[N, C]` probabilities. A checked node's come from a fit without its verdict."""
    checked = np.flatnonzero(verdicts >= 0)
    if not len(checked):
        return evidence.prior
    everyone, truth = _Design.of(evidence), verdicts[checked]
    folds = np.random.default_rng(seed).permutation(len(checked)) % _FOLDS
    own, found, likelihoods = everyone.at(checked), [], []
    for scale in _SCALES:
        log_p = everyone.log_p(own.fit(truth, scale), scale)
        for fold in np.unique(folds):
            fitted = own.at(folds != fold).fit(truth[folds != fold], scale)
            log_p[checked[folds == fold]] = own.at(folds == fold).log_p(fitted, scale)
        found.append(np.exp(log_p))
        likelihoods.append(log_p[checked, truth].sum())
    return np.average(found, axis=0, weights=special.softmax(likelihoods))


class _Design(NamedTuple):
    """A logistic regression's inputs, each scaled by the spread of its weight."""

    offset: np.ndarray
    opinions: np.ndarray
    classwise: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence) -> "_Design":
        size, classes = evidence.prior.shape
        given, offset = one_hot(evidence.labels, classes), np.log(evidence.prior + 1e-6)
        opinions = [
            _LABEL_SCALE * given,
            _SHARES_SCALE * evidence.neighbours,
            _OPINION_SCALE * offset,
            *(_SOURCE_SCALE * one_hot(own, classes) for own in evidence.sources),
            *(_OPINION_SCALE * np.log(p + 1e-3) for p in evidence.opinions),
        ]
        classwise = np.hstack([np.ones((size, 1)), given, evidence.opinions[0]]) / 2
        return cls(offset, np.stack(opinions, -1, dtype=np.float32), classwise, evidence.rows)

    def at(self, nodes: np.ndarray) -> "_Design":
        return _Design(*(x[nodes].astype(float) for x in self))

    def log_p(self, weights: np.ndarray, scale: float) -> np.ndarray:
        shared, matrix = np.split(weights, [self.opinions.shape[-1]])
        by_class, by_row = np.split(matrix.reshape(-1, self.offset.shape[1]), [self._width])
        logits = self.offset + self.opinions @ shared + self.classwise @ by_class
        return special.log_softmax(logits + self.rows @ (scale * by_row), axis=1)

    def fit(self, truth: np.ndarray, scale: float) -> np.ndarray:
        """The likeliest weights."""
        targets = one_hot(truth, self.offset.shape[1])
        inputs = np.hstack([self.classwise, scale * self.rows])

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            log_p = self.log_p(weights, scale)
            excess = np.exp(log_p) - targets
            gradient = np.append(np.tensordot(excess, self.opinions), inputs.T @ excess)
            return weights @ weights / 2 - (log_p * targets).sum(), weights + gradient

        start = np.zeros(self.opinions.shape[-1] + inputs.shape[1] * targets.shape[1])
        return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-6).x

    @property
    def _width(self) -> int:
        return self.classwise.shape[1]
