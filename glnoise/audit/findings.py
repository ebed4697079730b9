"""What an audit found, as tables that use the user's own ids and class names."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from glnoise.audit.advice import Advice, Curve
from glnoise.audit.detectors import Case, Verdict
from glnoise.audit.noise_model import Estimate, NoiseModel
from glnoise.data import Dataset
from glnoise.reports.table import wrapped

_CHOICES = {
    "clean": "Advice: check labels.",
    "label": "Advice: label more nodes.",
    "neither": "Advice: neither checking nor labelling would gain accuracy.",
    "cannot tell": "Advice: the data cannot tell whether checking or labelling gains more.",
}
_COPIES = "{:,} nodes have the same features as another. Such copies are held out together."


@dataclasses.dataclass(frozen=True)
class Audit:
    """The findings. Print it for a summary.

    Attributes:
      dataset: The graph, with the labels that were audited.
      has_learned: Whether the graph predicts its labels better than chance. If not, no label is
        flagged or scored, and the predictions are the commonest class.
      suspects: `node, given_label, suggested_label, score, flagged` for every labelled node, the
        most suspect first. The index is the node's number. A label that cannot be judged has no
        score (NaN) and no suggestion.
      predictions: `node, given_label, predicted_label, confidence` for every node, made without
        its own label.
      noise_rate: The share of the labels that are wrong, as far as the graph shows it. Errors that
        follow the features stay hidden, so only `low` bounds it, and `high` is 1.
      confusion: `true_label, given_label, share, low, high`: how each true class is labelled.
        Likewise, `high` is 1 off the diagonal, and `low` is 0 on it.
      backbones: `backbone, agreement, weight`, the best first.
      opinions: The class that each backbone favours for each node.
      advice: Which use of the budget gains more, if costs were given and anything was learned.
      curve: `labels, signal, accuracy`: the learning curve behind that advice.
      curve_backbone: Whose curve that is.
      remarks: What else the reader should know.
      is_lopsided: Whether one class has over two thirds of the labels. `agreement` is then the
        mean over the classes.
    """

    dataset: Dataset
    has_learned: bool
    suspects: pd.DataFrame
    predictions: pd.DataFrame
    noise_rate: Estimate
    confusion: pd.DataFrame
    backbones: pd.DataFrame
    opinions: pd.DataFrame
    advice: Advice | None = None
    curve: pd.DataFrame | None = None
    curve_backbone: str | None = None
    remarks: tuple[str, ...] = ()
    is_lopsided: bool = False

    def __str__(self) -> str:
        return "\n".join(map(wrapped, sentences(self)))

    def with_advice(self, curve: Curve, advice: Advice) -> "Audit":
        points = pd.DataFrame(curve.points, columns=["labels", "signal", "accuracy"])
        return dataclasses.replace(self, advice=advice, curve=points, curve_backbone=curve.backbone)


def class_names(dataset: Dataset) -> np.ndarray:
    """With empty text at -1."""
    return np.array([*(dataset.class_names or map(str, range(dataset.num_classes))), ""], object)


def gather(
    dataset: Dataset, judged: np.ndarray, case: Case, model: NoiseModel, verdict: Verdict | None
) -> Audit:
    """`case` and `model` know only the classes `judged`, which they number from 0."""
    names, size = class_names(dataset)[judged], dataset.num_nodes
    given = class_names(dataset)[dataset.labels]
    nodes = pd.DataFrame({"node": dataset.node_names, "given_label": given})
    predictions = nodes.assign(
        predicted_label=names[model.probabilities.argmax(axis=1)],
        confidence=model.probabilities.max(axis=1),
    )
    scores, flagged = np.full(size, np.nan), np.zeros(size, bool)
    if verdict is not None:
        scores[case.is_given], flagged[case.is_given] = verdict
    is_rejected = flagged[:, None] & (case.labels[:, None] == np.arange(len(judged)))
    likeliest = names[np.where(is_rejected, -1, model.posterior).argmax(axis=1)]
    suspects = nodes.assign(
        suggested_label=np.where(np.isnan(scores), "", likeliest),
        score=scores,
        flagged=flagged,
    )[dataset.labels >= 0].sort_values("score", ascending=False, kind="stable")
    opinions = case.opinions if model.has_learned else {}
    return Audit(
        dataset,
        model.has_learned,
        suspects,
        predictions,
        model.rate._replace(high=1.0),
        _confusion(model, case.is_given, names),
        _backbones(case.agreement if model.has_learned else {}, model.weights),
        pd.DataFrame({name: _favourites(x.scores, names) for name, x in opinions.items()}),
        remarks=(_COPIES.format(count),) if (count := case.workspace.copies.total) else (),
        is_lopsided=case.is_lopsided,
    )


def _favourites(scores: np.ndarray, names: np.ndarray) -> np.ndarray:
    has_one = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) == 1
    return np.where(has_one, names[scores.argmax(axis=1)], "")


def _backbones(agreement: Mapping[str, float], weights: Mapping[str, float]) -> pd.DataFrame:
    rows = [(name, share, weights[name]) for name, share in agreement.items()]
    table = pd.DataFrame(rows, columns=["backbone", "agreement", "weight"])
    return table.sort_values("agreement", ascending=False, kind="stable", ignore_index=True)


def _confusion(model: NoiseModel, is_given: np.ndarray, names: np.ndarray) -> pd.DataFrame:
    """Each entry's binomial lower bound, less what the overall rate's lower bound allows."""
    sizes, matrix = model.posterior[is_given].sum(axis=0)[:, None], model.matrix
    hits, misses = sizes * matrix + 0.5, sizes * (1 - matrix) + 0.5
    rate, noise = model.rate, matrix - np.eye(len(matrix))
    shift = (rate.low / rate.value - 1) * noise
    below = np.hypot(matrix - special.betaincinv(hits, misses, 0.025), shift)
    is_right = np.eye(len(matrix), dtype=bool)
    low = np.where(is_right, 0, (matrix - below).clip(0))
    columns = {"share": matrix, "low": low, "high": 1 - np.diag(low.sum(axis=1))}
    index = pd.MultiIndex.from_product([names, names], names=["true_label", "given_label"])
    table = pd.DataFrame({name: x.ravel() for name, x in columns.items()}, index).reset_index()
    return table if model.has_learned else table[:0]


def sentences(found: Audit) -> list[str]:
    if not found.has_learned:
        nothing = (
            "The audit has learned nothing: it predicts these labels no better than"
            " chance. It names no suspects and gives no noise rate or advice. The labels may"
            " be random, too few, or unrelated to this graph."
        )
        return [*found.remarks, nothing]
    rate, best = found.noise_rate, found.backbones.iloc[0]
    estimate = (
        f"Estimated noise rate: at least {rate.low:.1%} (95% bound). Errors that the graph shows"
        f" come to about {rate.value:.1%}. Errors that follow the features, such as a language"
        " model's or a rule's, cannot be seen from the labels alone, so the rate may be far higher."
    )
    count, judged = found.suspects["flagged"].sum(), found.suspects["score"].count()
    flagged = f"Flagged: {count:,} of {judged:,} labels."
    if found.is_lopsided and count:
        each = found.suspects.groupby("given_label")["flagged"].agg(["sum", "size"]).head(10)
        parts = (f"{x:,} of {size:,} labelled {name!r}" for name, x, size in each.itertuples())
        flagged += f" That is {', '.join(parts)}."
    if not rate.low:
        flagged += " None is shown to be wrong: take the ranking as an order in which to check."
    return [
        *found.remarks,
        flagged,
        estimate,
        f"The backbone that suits this graph best is {best['backbone']!r}. Without seeing a node's"
        f" label, it agrees with {best['agreement']:.1%} of them"
        f"{', on average over the classes' if found.is_lopsided else ''}.",
        *([_advice(found.advice, found.curve_backbone)] if found.advice else []),
    ]


def _advice(advice: Advice, backbone: str | None) -> str:
    def points(gain: Estimate) -> str:
        return "{:+.1f} [{:+.1f}, {:+.1f}]".format(*(100 * x for x in gain))

    return (
        f"{_CHOICES[advice.choice]} Checking the top {advice.checks:,} suspects would correct about"
        f" {advice.errors:,.0f} labels and gain {points(advice.cleaning)} points of accuracy."
        f" {advice.new_labels:,} new labels, as noisy as the others, would gain"
        f" {points(advice.labelling)}. The difference is {points(advice.difference)}. These figures"
        f" are for the backbone {backbone!r}. Brackets give 95% intervals."
    )
