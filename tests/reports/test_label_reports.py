"""The reports on few labels and on pseudo-labels, from simulated results folders."""

import itertools

import numpy as np
import pandas as pd
import pytest

from glnoise import analysis, reports, sweeps
from glnoise.reports import style

NAN = float("nan")


def row(method, split, *, budget=10, failed=False, rounds=False):
    """`gcn` gets 10 + split and 30 nodes right in two buckets, and any other 5 and 3 more."""
    lead = method != "gcn"
    counts = {"nodes_from_0": 20 + 5 * split, "right_from_0": 10 + split + 5 * lead}
    counts |= {"nodes_from_2": 50, "right_from_2": 30 + 3 * lead, "validation": 99}
    counts |= {"nodes_from_5": 0, "right_from_5": 0}
    scores = {"val_accuracy": 0.6, "test_accuracy": 0.6 + 0.01 * split + 0.1 * lead, **counts}
    scores["test_macro_f1"] = None
    history = {
        "val_accuracy": [0.5, 0.6, 0.55],
        "test_accuracy": [0.6, scores["test_accuracy"], 0.9],
        "pseudo_labels": [0, 20, 40],
        "pseudo_error": [None, 0.1, 0.2],
        "inconsistency": [0.1, 0.05, 0.04],
        "threshold": [None, 0.1, 0.2],
        "bound": [None, 0.285, 0.48],
        "covariance": [None, -0.02, -0.01],
    }
    identity = {"dataset": "toy", "method": method, "noise": "clean", "rate": 0.0, "budget": budget}
    identity |= {"split": split, "draw": 0, "init": 0}
    if failed:
        return identity | {"status": "failed"} | dict.fromkeys(scores)
    return identity | {"status": "ok"} | scores | ({"rounds": history} if rounds else {})


def stored(path, protocol, rows):
    methods = {row["method"]: {"name": row["method"]} for row in rows}
    datasets = {"toy": {"nodes": 1000, "methods": methods}}
    folder = sweeps.Folder(path)
    folder.register({"protocol": {"name": protocol}, "tuning": None, "datasets": datasets}, {})
    folder.add(rows)
    return folder


def two_methods(**options):
    """The last run of `<b>` fails."""
    plain = [row("gcn", split) for split in range(4)]
    return plain + [row("<b>", split, failed=split == 3, **options) for split in range(4)]


@pytest.fixture
def figures(monkeypatch):
    """The figures by name. Drawing them is the slow part, and is left out."""
    saved = {}
    monkeypatch.setattr(style, "save", lambda figure, _, stem: saved.update({stem: figure}) or b"")
    return saved


def test_accuracy_by_degree_is_pooled_and_its_gain_paired(tmp_path):
    runs = stored(tmp_path, "few_labels", two_methods()).runs()
    table = analysis.accuracy_by_degree(runs).set_index(["method", "degree"])
    assert set(table.index) == set(itertools.product(["gcn", "<b>"], ["0–1", "2–4"]))
    low = table.loc["<b>", "0–1"]
    assert [*low[["accuracy", "nodes"]]] == pytest.approx([48 / 75, 25])
    assert low["low"] < low["gain"] == pytest.approx(np.mean(5 / np.array([20, 25, 30])))
    assert analysis.accuracy_by_degree(runs, "absent")["gain"].isna().all()


def test_the_report_on_few_labels(tmp_path, figures):
    rows = two_methods(rounds=True) + [row("gcn", split, budget=5) for split in range(2)]
    stored(tmp_path, "few_labels", rows)
    summary, page = reports.publish(tmp_path), (tmp_path / "report.html").read_text()
    assert summary.index("0.5% (5 + 99)") < summary.index("1% (10 + 99)")
    assert "71.0 [68.5, 73.5] n=3 (1 failed)" in summary and "1 of 10 runs failed" in summary
    assert "&lt;b&gt;" in page and "<b>" not in page and "64.0; +20.6" in page
    assert pd.read_csv(tmp_path / "tables/gain-toy.csv")["gain"].tolist() == pytest.approx([0.1])
    assert set(figures) == {"degrees-toy-5-clean", "degrees-toy-10-clean", "rounds-toy-10-clean"}
    [panel] = figures["degrees-toy-10-clean"].axes
    np.testing.assert_allclose(panel.lines[1].get_ydata(), [64, 66])


def test_the_report_on_pseudo_labels(tmp_path, figures):
    stored(tmp_path, "pseudo_labels", two_methods(rounds=True))
    assert "(1 failed)" in reports.publish(tmp_path)
    assert "<b>" not in (tmp_path / "report.html").read_text()
    means, rounds = (
        pd.read_csv(tmp_path / f"tables/{name}-toy-10-clean.csv") for name in ("accuracy", "rounds")
    )
    np.testing.assert_allclose(means[["mean", "oracle"]], [[0.615, NAN], [0.71, 0.9]])
    np.testing.assert_allclose(rounds["held"], [NAN, 1 / 3, 1])
    lines = {panel.get_title(): panel.lines[0] for panel in figures["rounds-toy-10-clean"].axes}
    np.testing.assert_allclose(lines["Test accuracy (%)"].get_ydata(), [60, 71, 90])
    np.testing.assert_allclose(lines["Covariance"].get_ydata(), [NAN, -0.02, -0.01])


def test_the_oracle_may_pick_a_network_that_was_trained_after_the_rounds(tmp_path, figures):
    staged = row("self_training", 0, rounds=True) | {"test_accuracy": 0.95}
    stored(tmp_path, "pseudo_labels", [staged])
    reports.publish(tmp_path)
    assert pd.read_csv(tmp_path / "tables/accuracy-toy-10-clean.csv")["oracle"].item() == 0.95


@pytest.mark.parametrize("protocol", ["few_labels", "pseudo_labels"])
@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ([row("mlp", 0)], "1 run, none failed"),
        ([row(name, 0, failed=True) for name in ("gcn", "mlp")], "2 of 2 runs failed"),
        (
            [row(n, s, failed=n == "gcn") for n in ("gcn", "mlp") for s in (0, 1)],
            "2 of 4 runs failed",
        ),
    ],
    ids=["no gcn", "all failed", "gcn failed"],
)
def test_thin_results_without_rounds_get_a_report(tmp_path, figures, protocol, rows, count):
    stored(tmp_path, protocol, rows)
    summary = reports.publish(tmp_path)
    assert count in summary and "mlp" in summary and "nan" not in summary.split("Report:")[0]
    assert not list(tmp_path.rglob("rounds*"))
