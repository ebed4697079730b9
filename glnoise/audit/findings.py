"""What an audit found, as tables that use the user's own ids and class names."""

import dataclasses
from typing import NamedTuple

import numpy as np
import pandas as pd

from glnoise.audit.advice import Advice, Curve
from glnoise.audit.checks import RANDOM
from glnoise.audit.noise_model import Estimate
from glnoise.data import Dataset
from glnoise.reports.table import wrapped

_CHOICES = {
    "clean": "Advice: check labels.",
    "label": "Advice: label more nodes.",
    "neither": "Advice: neither checking nor labelling would gain accuracy.",
    "cannot tell": "Advice: the data cannot tell whether checking or labelling gains more.",
}


class Outlook(NamedTuple):
    """What checking the next batch is expected to buy.

    Attributes:
      found: How many wrong given labels it finds.
      removed: How many wrong corrected labels it mends, beside any that the model then learns to.
      width: That of the noise rate's interval afterwards.
      can_stop: Whether that interval is narrow, and under one check in ten would mend a label.
    """

    found: float
    removed: float
    width: float
    can_stop: bool


@dataclasses.dataclass(frozen=True)
class Audit:
    """The findings. Print it for a summary.

    Attributes:
      dataset: The graph, with the labels that were audited.
      has_learned: Whether the graph predicts its labels better than chance. If not, no label is
        flagged or scored but by a verdict, and the predictions are the commonest class.
      suspects: `node, given_label, suggested_label, score, flagged` for every labelled node, the
        most suspect first, and with verdicts `checked`. The index is the node's number. A label
        that cannot be judged has no score (NaN) and no suggestion.
      predictions: `node, given_label, predicted_label, confidence, corrected_label` for every node.
        The prediction is made without its own label, and the correction from everything.
      review: `node, given_label, suggested_label, chosen, verdict` and the user's own columns: the
        labels to check next. The index is the node's number.
      verdicts: `node, given_label, verdict, chosen` for every node that was checked.
      noise_rate: The share of the labels that are wrong. Until some were checked at random, errors
        that follow the features stay hidden, so only `low` bounds it, and `high` is 1.
      corrected_accuracy: That of the labelled nodes' corrected labels, after random checks.
      classes: `given_label, labels, checked, wrong, low, high`: the noise rate of each label.
      confusion: `true_label, given_label, share, low, high`: how each true class is labelled.
        Until random checks, `high` is 1 off the diagonal, and `low` is 0 on it.
      sources: `source, labels, accuracy, low, high`, if there are several.
      votes: Then also each source's label for each node.
      backbones: `backbone, agreement, weight`, the best first.
      opinions: The class that each backbone favours for each node.
      outlook: What checking `review` would buy, if anything was learned and is left to check.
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
    review: pd.DataFrame
    verdicts: pd.DataFrame
    noise_rate: Estimate
    corrected_accuracy: Estimate | None
    classes: pd.DataFrame
    confusion: pd.DataFrame
    sources: pd.DataFrame
    votes: pd.DataFrame
    backbones: pd.DataFrame
    opinions: pd.DataFrame
    outlook: Outlook | None = None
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
    return np.array([*dataset.names, ""], object)


def sentences(found: Audit) -> list[str]:
    """The findings in words."""
    checked = _checked(found) if len(found.verdicts) else []
    if not found.has_learned:
        nothing = (
            "The audit has learned nothing: it predicts these labels no better than chance. It"
            " names no suspects and gives no advice, and only random checks can tell the noise"
            " rate. The labels may be random, too few, or unrelated to this graph."
        )
        return [*found.remarks, nothing, *checked, *([_rate(found)] if checked else [])]
    best = found.backbones.iloc[0]
    return [
        *found.remarks,
        _flagged(found),
        *checked,
        _rate(found),
        *([_sources(found.sources)] if len(found.sources) else []),
        f"The backbone that suits this graph best is {best['backbone']!r}. Without seeing a node's"
        f" label, it agrees with {best['agreement']:.1%} of them"
        f"{', on average over the classes' if found.is_lopsided else ''}.",
        *([_advice(found.advice, found.curve_backbone)] if found.advice else []),
        _next(found),
    ]


def _percent(share: Estimate) -> str:
    return "{:.1%} (95% interval from {:.1%} to {:.1%})".format(*share)


def _flagged(found: Audit) -> str:
    count, judged = found.suspects["flagged"].sum(), found.suspects["score"].count()
    text = f"Flagged: {count:,} of {judged:,} labels."
    if found.is_lopsided and count:
        each = found.suspects.groupby("given_label")["flagged"].agg(["sum", "size"]).head(10)
        parts = (f"{x:,} of {size:,} labelled {name!r}" for name, x, size in each.itertuples())
        text += f" That is {', '.join(parts)}."
    if not (found.noise_rate.low or len(found.sources)):
        text += " None is shown to be wrong: take the ranking as an order in which to check."
    return text


def _checked(found: Audit) -> list[str]:
    checks = found.verdicts[found.verdicts["given_label"] != ""]
    labels = found.predictions[found.predictions["given_label"] != ""]
    wrong = (checks["verdict"] != checks["given_label"]).sum()
    changed = (labels["corrected_label"] != labels["given_label"]).sum()
    text = (
        f"Checked: {len(checks):,} labels, {(checks['chosen'] == RANDOM).sum():,} of them at"
        f" random. {wrong:,} were wrong, and {changed - wrong:,} more are corrected by the model."
    )
    if found.corrected_accuracy is not None:
        text += f" Of the corrected labels, {_percent(found.corrected_accuracy)} are right."
    return [text]


def _rate(found: Audit) -> str:
    rate = found.noise_rate
    if found.corrected_accuracy is not None:
        return f"Estimated noise rate: {_percent(rate)}."
    if len(found.verdicts):
        return (
            f"Estimated noise rate: at least {rate.low:.1%}. No verdict is marked as chosen at"
            " random, so nothing bounds it from above."
        )
    return (
        f"Estimated noise rate: at least {rate.low:.1%} (95% bound). Errors that the graph shows"
        f" come to about {rate.value:.1%}. Errors that follow the features, such as a language"
        " model's or a rule's, cannot be seen from the labels alone, so the rate may be far higher."
    )


def _sources(sources: pd.DataFrame) -> str:
    parts = (f"{x.source!r} {x.accuracy:.0%}" for x in sources.head(10).itertuples())
    caveat = " Errors that they share are not counted, until labels are checked at random."
    is_unbounded = (sources["high"] - sources["low"] == 1).all()
    return f"The sources' accuracy: {', '.join(parts)}.{caveat if is_unbounded else ''}"


def _next(found: Audit) -> str:
    size, outlook = len(found.review), found.outlook
    if outlook is None:
        return "Every label has been checked."
    if found.corrected_accuracy is None:
        return (
            f"Next: check the {size:,} labels of the review sheet, and pass back your verdicts."
            " They bound the noise rate, and teach the audit how these labels err."
        )
    return (
        f"{'You can stop' if outlook.can_stop else 'Next: check another batch'}. {size:,} more"
        f" checks would find about {outlook.found:.0f} wrong labels, mend about"
        f" {outlook.removed:.0f} of the corrected ones, and narrow the rate's interval to"
        f" {100 * outlook.width:.0f} points."
    )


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
