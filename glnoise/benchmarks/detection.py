"""How well each detector finds known errors, side by side on the same draws."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from glnoise import noise
from glnoise.audit.detectors import DETECTORS, Case, Ranking, Workspace
from glnoise.data import Dataset, normalise_features
from glnoise.errors import UserError, choose
from glnoise.graph.propagation import normalised_adjacency
from glnoise.inputs.sources import Sources
from glnoise.training.metrics import average_precision

NOISES = {"uniform": noise.uniform, "pair": noise.pair}


class Draw(NamedTuple):
    """One set of given labels, `int32[N]`, and where it came from."""

    noise: str
    rate: float
    run: int
    labels: np.ndarray

    def identity(self, dataset: Dataset) -> dict[str, Any]:
        return {"dataset": dataset.name, "noise": self.noise, "rate": self.rate, "run": self.run}


def cleanlab(case: Case, probabilities: np.ndarray | None = None) -> Ranking:
    """cleanlab's defaults, on the five-fold GCN's probabilities unless others are given."""
    try:
        from cleanlab import filter as filters
        from cleanlab import rank
    except ImportError as error:
        raise UserError("cleanlab is not installed: pip install cleanlab") from error
    inputs = case.given, case.out_of_fold if probabilities is None else probabilities
    scores = 1 - rank.get_label_quality_scores(*inputs)
    return Ranking(scores, filters.find_label_issues(*inputs, n_jobs=1))


def cleanlab_logistic(case: Case) -> Ranking:
    """The same on a class-balanced logistic regression on Â²X, with rows of X that sum to one."""
    dataset = normalise_features(case.workspace.dataset)
    matrix = normalised_adjacency(dataset.adjacency)
    rows = (matrix @ (matrix @ dataset.features))[case.is_given]
    model = LogisticRegression(class_weight="balanced", max_iter=300)
    folds = StratifiedKFold(shuffle=True, random_state=case.seed)
    return cleanlab(
        case, cross_val_predict(model, rows, case.given, cv=folds, method="predict_proba")
    )


METHODS: dict[str, Callable[[Case], Ranking]] = {
    **DETECTORS,
    "cleanlab": cleanlab,
    "cleanlab_logistic": cleanlab_logistic,
}


def noisy_labels(
    dataset: Dataset, kind: str, rate: float, run: int, mask: np.ndarray
) -> np.ndarray:
    """The dataset's labels, with exactly this share of those in `mask` made wrong."""
    corrupt, labels = choose("noise", kind, NOISES), jnp.asarray(dataset.labels)
    key, among = jax.random.fold_in(jax.random.key(1), run), jnp.asarray(mask)
    return np.asarray(corrupt(key, labels, rate, num_classes=dataset.num_classes, mask=among))


def labelling_order(dataset: Dataset, run: int) -> np.ndarray:
    return np.random.default_rng([1, run]).permutation(np.flatnonzero(dataset.labels >= 0))


def draws(
    dataset: Dataset,
    conditions: Sequence[tuple[str, float]],
    real: Sequence[Sources],
    runs: int,
    share: float,
) -> Iterator[Draw]:
    """Injected noise on `share` of the nodes, and then each real source on all that it labels."""
    distinct = dict.fromkeys((kind if rate else "clean", rate) for kind, rate in conditions)
    for (kind, rate), run in itertools.product(distinct, range(runs)):
        order = labelling_order(dataset, run)
        mask = np.isin(np.arange(dataset.num_nodes), order[: int(share * len(order))])
        labels = noisy_labels(dataset, kind, rate, run, mask) if rate else dataset.labels
        yield Draw(kind, rate, run, np.where(mask, labels, -1))
    for sources in real:
        for name, labels in zip(sources.names, sources.labels, strict=True):
            known = np.where(dataset.labels >= 0, labels, -1)
            yield from (Draw(name, 0.0, run, known) for run in range(runs))


def measure(
    dataset: Dataset, names: Sequence[str], given: Iterable[Draw]
) -> Iterator[dict[str, Any]]:
    """A row for each draw and detector."""
    detectors = {name.lower(): choose("detector", name, METHODS) for name in names}
    workspace = Workspace(dataset, dataset.num_classes)
    for draw in given:
        case = Case(workspace, draw.labels, draw.run)
        is_wrong = case.given != dataset.labels[case.is_given]
        for name, detector in detectors.items():
            scores, flagged = detector(case)
            row = draw.identity(dataset) | {"detector": name}
            row |= {"labels": len(scores), "flagged": flagged.sum()}
            if is_wrong.any():
                row["ap"] = _average_precision(scores, is_wrong)
                row["f1"] = 2 * (flagged & is_wrong).sum() / (flagged.sum() + is_wrong.sum())
            if name == "stacked":
                row |= {"estimate": case.model.rate.value, "low": case.model.rate.low}
            yield row


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """Means over the draws."""
    return rows.drop(columns="run").groupby(["dataset", "rate", "noise", "detector"]).mean()


def _average_precision(scores: np.ndarray, is_wrong: np.ndarray) -> float:
    ranks = np.unique(scores, return_inverse=True)[1].astype(np.float32)  # No new ties in float32.
    return float(average_precision(ranks[is_wrong], ranks[~is_wrong]))
