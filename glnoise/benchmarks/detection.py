"""How well each detector finds injected errors, side by side on the same draws."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from glnoise import noise
from glnoise.audit.detectors import DETECTORS, Case, Verdict, Workspace
from glnoise.data import Dataset
from glnoise.errors import UserError, choose
from glnoise.training.metrics import average_precision

NOISES = {"uniform": noise.uniform, "pair": noise.pair}


def cleanlab(case: Case) -> Verdict:
    """cleanlab's defaults, on the five-fold GCN's probabilities."""
    try:
        from cleanlab import filter as filters
        from cleanlab import rank
    except ImportError as error:
        raise UserError('cleanlab is not installed: pip install "glnoise[peers]".') from error
    inputs = case.given, case.out_of_fold
    scores = 1 - rank.get_label_quality_scores(*inputs)
    return Verdict(scores, filters.find_label_issues(*inputs, n_jobs=1))


def noisy_labels(
    dataset: Dataset, kind: str, rate: float, run: int, mask: np.ndarray
) -> np.ndarray:
    """The dataset's labels, with exactly this share of those in `mask` made wrong."""
    corrupt, labels = choose("noise", kind, NOISES), jnp.asarray(dataset.labels)
    key, among = jax.random.fold_in(jax.random.key(1), run), jnp.asarray(mask)
    return np.asarray(corrupt(key, labels, rate, num_classes=dataset.num_classes, mask=among))


def labelling_order(dataset: Dataset, run: int) -> np.ndarray:
    return np.random.default_rng([1, run]).permutation(np.flatnonzero(dataset.labels >= 0))


def measure(
    dataset: Dataset,
    names: Sequence[str],
    conditions: Sequence[tuple[str, float]],
    runs: int,
    share: float,
) -> Iterator[dict[str, Any]]:
    """A row for each draw and detector. `share` of the nodes are labelled."""
    table = {**DETECTORS, "cleanlab": cleanlab}
    detectors = {name.lower(): choose("detector", name, table) for name in names}
    workspace = Workspace(dataset, dataset.num_classes)
    distinct = dict.fromkeys((kind if rate else "clean", rate) for kind, rate in conditions)
    for (kind, rate), run in itertools.product(distinct, range(runs)):
        order = labelling_order(dataset, run)
        mask = np.isin(np.arange(dataset.num_nodes), order[: int(share * len(order))])
        labels = noisy_labels(dataset, kind, rate, run, mask) if rate else dataset.labels
        case = Case(workspace, np.where(mask, labels, -1), run)
        is_wrong = case.given != dataset.labels[mask]
        for name, detector in detectors.items():
            scores, flagged = detector(case)
            row = {
                "dataset": dataset.name,
                "noise": kind,
                "rate": rate,
                "detector": name,
                "run": run,
            }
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
