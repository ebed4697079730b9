"""Makes an audit's tables from what it believes and what was checked."""

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from glnoise.audit import rates
from glnoise.audit.batches import WIDE, Batch, choose_batch
from glnoise.audit.belief import FEWEST_CHECKS, Belief
from glnoise.audit.checks import RANDOM, SUSPECT, Checks
from glnoise.audit.detectors import Case, Ranking
from glnoise.audit.detectors.stacked import best_expected_f1, capped
from glnoise.audit.findings import Audit, Outlook, class_names
from glnoise.audit.noise_model import Estimate, NoiseModel
from glnoise.audit.sheet import with_own_columns
from glnoise.data import Dataset
from glnoise.data.votes import one_hot
from glnoise.inputs.sources import Sources

_WORTHWHILE = 0.1


class Tables:
    """`case` and `model` know only the classes `judged`, which they number from 0."""

    def __init__(
        self,
        dataset: Dataset,
        judged: np.ndarray,
        case: Case,
        model: NoiseModel,
        belief: Belief,
        checks: Checks,
    ) -> None:
        self._dataset, self._judged, self._case, self._model = dataset, judged, case, model
        self._belief, self._checks, self._names = belief, checks, class_names(dataset)
        self._labels, self._is_labelled = dataset.labels, dataset.labels >= 0
        self._is_wrong = self._is_labelled & checks.is_checked & (checks.verdicts != self._labels)
        self._doubt = 1 - belief.chance(self._labels)
        self._corrected = np.where(checks.is_checked, checks.verdicts, belief.guesses)
        self._nodes = pd.DataFrame(
            {"node": dataset.node_names, "given_label": self._names[self._labels]}
        )
        is_open = self._is_labelled & ~checks.is_checked
        self._is_bounded = (checks.is_random & self._is_labelled).any() or not is_open.any()

    def gather(
        self, ranking: Ranking | None, sources: Sources, batch: int, remarks: Sequence[str]
    ) -> Audit:
        """`ranking` is another detector's, in place of the belief's."""
        case, model, names = self._case, self._model, self._names[self._judged]
        suspects, chosen = self._suspects(ranking), self._batch(batch)
        predictions = self._nodes.assign(
            predicted_label=names[model.probabilities.argmax(axis=1)],
            confidence=model.probabilities.max(axis=1),
            corrected_label=self._names[self._corrected],
        )
        review = suspects.loc[np.concatenate(chosen), ["node", "given_label", "suggested_label"]]
        why = np.repeat([SUSPECT, RANDOM], [*map(len, chosen)])
        verdicts = self._nodes.assign(
            verdict=self._names[self._checks.verdicts],
            chosen=np.where(self._checks.is_random, RANDOM, SUSPECT),
        )
        opinions, agreement = (case.opinions, case.agreement) if model.has_learned else ({}, {})
        rows = [(name, share, model.weights[name]) for name, share in agreement.items()]
        backbones = pd.DataFrame(rows, columns=["backbone", "agreement", "weight"])
        several = dict(zip(sources.names, sources.labels, strict=True)) if sources.names[1:] else {}
        return Audit(
            self._dataset,
            model.has_learned,
            suspects,
            predictions,
            with_own_columns(review.assign(chosen=why, verdict=""), self._dataset),
            verdicts[self._checks.is_checked],
            self._rate,
            self._accuracy(self._belief.guesses, known=0) if self._is_bounded else None,
            self._classes(),
            self._confusion(),
            self._sources(several),
            pd.DataFrame({name: self._names[own] for name, own in several.items()}),
            backbones.sort_values("agreement", ascending=False, kind="stable", ignore_index=True),
            pd.DataFrame({name: _favourites(x.scores, names) for name, x in opinions.items()}),
            self._outlook(chosen) if model.has_learned and len(review) else None,
            remarks=tuple(remarks),
            is_lopsided=case.is_lopsided,
        )

    def checked_model(self) -> NoiseModel:
        """The noise model as the verdicts have changed it."""
        if not self._checks.is_checked.any():
            return self._model
        classes, is_given = len(self._judged), self._case.is_given
        posterior = self._posterior[:, :classes] + 1e-9
        counts = posterior.T @ one_hot(self._case.labels, classes) + 0.1 / classes
        matrix = counts / counts.sum(axis=1, keepdims=True)
        value = 1 - counts.trace() / counts.sum()
        _, low, high = self._rate if self._is_bounded else (None, self._rate.low, 2 * value)
        rate = Estimate(value, min(low, 0.99 * value), min(max(high, 1.01 * value), 1))
        suspicion = np.where(is_given & ~self._checks.is_checked, self._doubt, 0)
        return self._model._replace(
            posterior=posterior, suspicion=suspicion, rate=rate, matrix=matrix
        )

    @functools.cached_property
    def _posterior(self) -> np.ndarray:
        belief, checks = self._belief, self._checks
        pinned = checks.verdicts[:, None] == belief.classes
        return np.where(checks.is_checked[:, None], pinned, belief.probabilities)

    @functools.cached_property
    def _rate(self) -> Estimate:
        if not self._checks.is_checked.any():
            return self._model.rate._replace(high=1.0)
        return rates.share(self._is_wrong, self._doubt, self._is_labelled, self._checks)

    def _accuracy(self, labels: np.ndarray, known: int | None = None) -> Estimate:
        """Of these labels, on the labelled nodes. `known` is as for `rates.share`."""
        checks = self._checks
        is_wrong, among = labels != checks.verdicts, self._is_labelled & (labels >= 0)
        doubt = 1 - self._belief.chance(labels)
        value, low, high = rates.share(is_wrong, doubt, among, checks, known)
        return Estimate(1 - value, 1 - high, 1 - low)

    def _suspects(self, ranking: Ranking | None) -> pd.DataFrame:
        checks, belief, is_given = self._checks, self._belief, self._case.is_given
        scores, flagged = np.where(is_given, self._doubt, np.nan), np.zeros(len(is_given), bool)
        is_open = ~np.isnan(scores) & ~checks.is_checked
        if ranking is not None:
            scores[is_given], flagged[is_given] = ranking
        elif (checks.is_checked & is_given).sum() >= FEWEST_CHECKS:
            flagged[is_open] = best_expected_f1(scores[is_open]) & self._is_wrong.any()
        elif self._model.has_learned:
            flagged[is_open] = capped(
                Ranking(scores[is_open], is_open[is_open]), self._model
            ).flagged
        if ranking is None:
            flagged |= is_open & (self._corrected != self._labels)
        scores = np.where(checks.is_checked, self._is_wrong, scores)
        is_rejected = flagged[:, None] & (self._labels[:, None] == belief.classes)
        likeliest = belief.classes[np.where(is_rejected, -1, belief.probabilities).argmax(axis=1)]
        likeliest = np.where(np.isnan(scores), -1, likeliest)
        table = self._nodes.assign(
            suggested_label=self._names[np.where(checks.is_checked, checks.verdicts, likeliest)],
            score=scores,
            flagged=flagged | self._is_wrong,
            **({"checked": checks.is_checked} if checks.is_checked.any() else {}),
        )
        return table[self._is_labelled].sort_values("score", ascending=False, kind="stable")

    def _batch(self, size: int) -> Batch:
        # An error that the model corrects already is worth less than one that it cannot decide.
        # Before any check, though, the surest errors come first.
        weight = 0.9 if self._checks.is_checked.any() else 1.1
        worth = weight * self._doubt + 1 - self._belief.probabilities.max(axis=1)
        rows = self._case.rows if self._model.has_learned else None
        width = self._rate.high - self._rate.low
        return choose_batch(size, width, worth, rows, self._labels, self._checks, self._case.seed)

    def _outlook(self, batch: Batch) -> Outlook:
        nodes, drawn = np.concatenate(batch), self._checks.is_random.sum()
        found, removed = self._doubt[nodes], 1 - self._belief.chance(self._corrected)[nodes]
        width = (self._rate.high - self._rate.low) * np.sqrt(
            drawn / (drawn + len(batch.random) or 1)
        )
        width *= 1 - len(nodes) / (self._is_labelled & ~self._checks.is_checked).sum()
        can_stop = bool(
            self._rate.high - self._rate.low <= WIDE
            and np.nansum(removed) < _WORTHWHILE * len(nodes)
        )
        return Outlook(float(np.nansum(found)), float(np.nansum(removed)), float(width), can_stop)

    def _classes(self) -> pd.DataFrame:
        rows, checks = [], self._checks
        # Before any check, only what the graph shows is counted, as in the noise rate.
        doubt = self._doubt.copy()
        if not checks.is_checked.any():
            doubt = np.where(np.isnan(doubt), np.nan, self._model.suspicion)
        for label in np.unique(self._labels[self._is_labelled]):
            among = self._labels == label
            wrong = rates.share(self._is_wrong, doubt, among, checks)
            rows.append((self._names[label], among.sum(), checks.is_checked[among].sum(), *wrong))
        return pd.DataFrame(
            rows, columns=["given_label", "labels", "checked", "wrong", "low", "high"]
        )

    def _sources(self, sources: dict[str, np.ndarray]) -> pd.DataFrame:
        rows = [
            (name, (x >= 0).sum(), *self._accuracy(x))
            for name, x in sources.items()
            if (x >= 0).any()
        ]
        table = pd.DataFrame(rows, columns=["source", "labels", "accuracy", "low", "high"])
        return table.sort_values("accuracy", ascending=False, kind="stable", ignore_index=True)

    def _confusion(self) -> pd.DataFrame:
        checks, classes = self._checks, self._judged
        if checks.is_checked.any() and self._model.has_learned:
            classes, size = self._belief.classes, self._dataset.num_classes
            counts = self._posterior.T @ (self._labels[:, None] == classes) + 1e-12
            bounds = rates.confusion_bounds(self._labels, checks, size)
            low, high = (x[np.ix_(classes, classes)] for x in bounds)
            matrix = (counts / counts.sum(axis=1, keepdims=True)).clip(low, high)
        else:
            matrix, (low, high) = (
                self._model.matrix,
                _shown_bounds(self._model, self._case.is_given),
            )
        names = self._names[classes]
        index = pd.MultiIndex.from_product([names, names], names=["true_label", "given_label"])
        columns = {"share": matrix.ravel(), "low": low.ravel(), "high": high.ravel()}
        table = pd.DataFrame(columns, index).reset_index()
        return table if self._model.has_learned else table[:0]


def _favourites(scores: np.ndarray, names: np.ndarray) -> np.ndarray:
    has_one = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) == 1
    return np.where(has_one, names[scores.argmax(axis=1)], "")


def _shown_bounds(model: NoiseModel, is_given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each entry's binomial lower bound, less what the overall rate's lower bound allows."""
    sizes, matrix = model.posterior[is_given].sum(axis=0)[:, None], model.matrix
    hits, misses = sizes * matrix + 0.5, sizes * (1 - matrix) + 0.5
    rate, noise = model.rate, matrix - np.eye(len(matrix))
    shift = (rate.low / rate.value - 1) * noise
    below = np.hypot(matrix - special.betaincinv(hits, misses, 0.025), shift)
    low = np.where(np.eye(len(matrix), dtype=bool), 0, (matrix - below).clip(0))
    return low, 1 - np.diag(low.sum(axis=1))
