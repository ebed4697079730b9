"""A whole audit, from a graph to its findings and their files."""

import dataclasses
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from glnoise import inputs, runtime
from glnoise.audit import noise_model, report
from glnoise.audit.advice import Costs, Curve
from glnoise.audit.detectors import DETECTORS, Case, Workspace
from glnoise.audit.findings import Audit, class_names, gather
from glnoise.data import Dataset
from glnoise.data.given import check_labels
from glnoise.errors import UserError, check_seed, choose
from glnoise.inputs.columns import listing

FEWEST_LABELS = 5
MOST_CLASSES = 200
_BYTES_A_NODE, _BYTES_A_CLASS = 30_000, 400


@runtime.usual_numerics()
def audit(
    graph: Dataset | str | Path,
    *,
    labels: ArrayLike | None = None,
    detector: str = "stacked",
    costs: Costs | None = None,
    seed: int = 0,
    out: str | Path | None = None,
) -> Audit:
    """Ranks a graph's labels by how likely they are to be wrong, and predicts every node.

    Args:
      graph: A dataset, its name, or the path of your own.
      labels: `[N]` class numbers, -1 where unknown, to audit in place of the graph's own.
      detector: What ranks and flags the labels: one of `DETECTORS`.
      costs: With them, it also advises whether to check labels or to buy more.
      seed: Decides the folds and the resamples.
      out: A folder for `suspects.csv`, `predictions.csv` and `report.html`.
    """
    detect = choose("detector", detector, DETECTORS)
    check_seed(seed)
    if out is not None:
        report.claim(Path(out).expanduser())
    dataset = inputs.load(graph)
    if labels is not None:
        if len(rows := check_labels(labels, dataset)) != 1:
            raise UserError(f"An audit takes one row of labels, not {len(rows)}.")
        dataset = dataclasses.replace(dataset, labels=rows[0], public_split=None)

    sizes = np.bincount(dataset.labels[dataset.labels >= 0], minlength=dataset.num_classes)
    is_small = (sizes > 0) & (sizes < FEWEST_LABELS)
    judged = np.flatnonzero(sizes >= FEWEST_LABELS)
    can_judge = len(judged) > 1
    judged = judged if can_judge else np.flatnonzero(sizes)
    _check_size(dataset, len(judged))
    numbers = np.where(np.isin(dataset.labels, judged), np.searchsorted(judged, dataset.labels), -1)
    case = Case(Workspace(dataset, len(judged)), numbers.astype(np.int32), seed)
    model = case.model if can_judge else noise_model.uninformed(case.labels, len(judged))
    found = gather(dataset, judged, case, model, detect(case) if model.has_learned else None)
    if is_small.any():
        nodes = found.predictions["node"][np.isin(dataset.labels, np.flatnonzero(is_small))]
        remark = (
            f"Classes with under {FEWEST_LABELS} labels can be neither judged nor suggested:"
            f" {listing(class_names(dataset)[:-1][is_small])}. Check them by hand, on the nodes"
            f" {listing(nodes)}."
        )
        found = dataclasses.replace(found, remarks=(*found.remarks, remark))
    if costs is not None and model.has_learned:
        curve = Curve(case)
        found = found.with_advice(curve, curve.advise(costs, int((dataset.labels < 0).sum())))
    if out is not None:
        settings = {"detector": detector, "seed": int(seed), "costs": costs and vars(costs)}
        report.write(found, Path(out).expanduser(), settings)
    return found


def _check_size(dataset: Dataset, classes: int) -> None:
    if classes > MOST_CLASSES:
        raise UserError(f"An audit takes at most {MOST_CLASSES} classes, not {classes}.")
    needed = dataset.num_nodes * (_BYTES_A_NODE + _BYTES_A_CLASS * classes)
    if needed > (free := runtime.free_host_memory()):
        raise UserError(
            f"Auditing {dataset.num_nodes:,} nodes in {classes} classes needs about"
            f" {needed / 1e9:.0f} GB, but {free / 1e9:.1f} GB are free."
        )
