import re

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from glnoise.analysis.simulate import curve_runs, nested_runs
from glnoise.reports import comparison_report, curves_report, style

pytestmark = pytest.mark.filterwarnings("error")
AWKWARD = "=_<b>$\\frac$ 图/../x"


def curves():
    clean = np.array([0.25, 0.40, 0.55, 0.68, 0.76, 0.81])
    truth = {("clean", 0.0): clean, ("pair", 0.3): clean * 0.7}
    budgets = 10 * 2 ** np.arange(6)
    return pd.concat(
        curve_runs(truth, budgets=budgets, runs=5, seed=seed).assign(method=method)
        for seed, method in enumerate(["a", "b"])
    ).reset_index(drop=True)


def scenario(**design):
    runs = nested_runs({"a": 0.8, "b": 0.6}, **design)
    return pd.concat([runs.assign(noise="clean", rate=0.0), runs], ignore_index=True)


def failing(runs, where):
    scores = {name: runs[name].mask(where) for name in ["test_accuracy", "test_macro_f1"]}
    return runs.assign(status=runs["status"].mask(where, "failed"), **scores)


@pytest.fixture
def unsaved(monkeypatch):
    """Builds figures without rendering them, which is most of a report's time."""
    monkeypatch.setattr(style, "save", lambda *_: b"png")


@pytest.mark.parametrize(
    ("report", "runs", "figures"),
    [(curves_report, curves(), 7), (comparison_report, scenario(), 3)],
)
def test_a_report_is_complete_and_keeps_text_as_text(report, runs, figures, tmp_path):
    runs = runs.replace({"b": AWKWARD, "pair": AWKWARD, "graph0": AWKWARD})
    settings = mpl.rcParams.copy()
    summary = report(runs, tmp_path, {"flags": {"methods": ["<b>"], "out": tmp_path}})
    assert dict.__eq__(mpl.rcParams, settings)
    assert AWKWARD in summary
    assert max(map(len, summary.splitlines())) <= 110

    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page
    assert "&lt;b&gt;" in page.partition("<summary>Settings")[2]
    assert re.findall(r'src="(.{22})', page) == ["data:image/png;base64,"] * figures
    pdfs = [path.read_bytes() for path in tmp_path.glob("figures/*.pdf")]
    assert len(pdfs) == len(list(tmp_path.glob("figures/*.png"))) == figures
    assert all(b"/FontFile2" in pdf and b"/Type3" not in pdf for pdf in pdfs)
    assert {path.suffix for path in tmp_path.glob("tables/*")} == {".csv", ".md", ".tex"}
    for path in tmp_path.glob("tables/*.csv"):
        assert not re.search("(^|,)=", path.read_text(), re.MULTILINE)


DAMAGE = {
    "no runs": lambda runs: runs[:0],
    "one run": lambda runs: runs[:1],
    "one split": lambda runs: runs[runs["split"] == 0],
    "one budget": lambda runs: runs[runs["budget"] == runs["budget"].max()],
    "no clean runs": lambda runs: runs[runs["noise"] != "clean"],
    "given labels": lambda runs: runs.replace({"pair": "given"}).assign(rate=0.0),
    "shard": lambda runs: runs.sample(15, random_state=0),
    "constant": lambda runs: runs.assign(test_accuracy=0.0, test_macro_f1=0.0),
    "all failed": lambda runs: failing(runs, runs["run"] >= 0),
    "method failed": lambda runs: failing(runs, runs["method"] == "a"),
    "clean failed": lambda runs: failing(runs, runs["noise"] == "clean"),
    "noisy failed": lambda runs: failing(runs, runs["noise"] != "clean"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("report", "runs"),
    [(curves_report, curves()), (comparison_report, scenario())],
    ids=["curves", "scenario"],
)
def test_incomplete_tables_are_reported_with_their_failures(
    report, runs, damage, tmp_path, unsaved
):
    runs = DAMAGE[damage](runs)
    summary, failed = report(runs, tmp_path, {}), (runs["status"] == "failed").sum()
    assert (f"{failed} of {len(runs)} runs failed" if failed else "none failed") in summary
    text = summary + "".join(path.read_text() for path in tmp_path.glob("tables/*.md"))
    assert not re.search(r"\b(nan|inf)\b", text)


def test_a_single_split_is_declared(tmp_path, unsaved):
    summary = comparison_report(scenario(splits=1), tmp_path, {})
    assert "over noise draws, which speak of a single split only" in " ".join(summary.split())


def test_budgets_are_not_pooled(tmp_path, unsaved):
    summary = comparison_report(curves().query("budget < 40"), tmp_path, {})
    assert re.search(r"graph0 \(10 labels\) +graph0 \(20 labels\)", summary)
