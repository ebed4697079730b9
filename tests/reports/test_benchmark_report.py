import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy import stats

from glnoise.reports import benchmark_report, publish, style
from glnoise.sweeps import Folder

pytestmark = pytest.mark.filterwarnings("error")
AWKWARD = "=_<b>$\\frac$ 图/../x"
DIAGNOSTICS = ["aclt", "ailt", "ailmt", "aucs", "auu", "auis"]
FEW = [("clean", 0.0), ("pair", 0.3)]
MANY = [("clean", 0.0), *itertools.product(["pair", "uniform"], [0.1, 0.2, 0.3, 0.4, 0.5])]
THREE = {"a": (0.85, 10), "gcn": (0.8, 10), "b": (0.7, 3)}
CROWD = {"gcn": (0.8, 10)} | {
    f"method{i}": (0.84 - 0.0004 * i * i, [10, 10, 10, 3, 10, 1][i % 6]) for i in range(24)
}


def simulated(methods=THREE, conditions=FEW, datasets=("cora",)):
    """Runs of `methods`, each given as its clean accuracy and its number of runs."""
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(
        [
            (dataset, method, noise, rate, run, truth - rate * (0.3 + 0.03 * (index % 7)))
            for dataset in datasets
            for index, (method, (truth, count)) in enumerate(methods.items())
            for noise, rate in conditions
            for run in range(count)
        ],
        columns=["dataset", "method", "noise", "rate", "split", "truth"],
    )
    luck = rng.normal(0, 0.02, 10)[runs["split"]]
    for name in ["test_accuracy", *DIAGNOSTICS]:
        runs[name] = runs["truth"] + luck + rng.normal(0, 0.01, len(runs))
    runs.loc[runs["rate"] == 0, ["ailt", "ailmt", "auis"]] = np.nan
    cost = dict(zip(methods, rng.lognormal(0, 1.5, len(methods)), strict=True))
    runs["seconds"] = runs["method"].map(cost) * rng.uniform(0.9, 1.1, len(runs))
    return runs.drop(columns="truth").assign(budget=140, draw=0, init=0, status="ok")


def failing(runs, where):
    """Leaves the numbers in place, so that only the status keeps them out of a mean."""
    return runs.assign(status=runs["status"].mask(where, "failed"))


def scores(runs, method, rate, column="test_accuracy", noise="pair"):
    own = runs[(runs["method"] == method) & (runs["rate"] == rate) & (runs["status"] == "ok")]
    return own[own["noise"].isin([noise, "clean"])].set_index("split")[column]


def entries(out, stem, labels=1):
    lines = (out / "tables" / f"{stem}.md").read_text().splitlines()
    header, _, *rows = (line[2:-2].split(" | ") for line in lines if line.startswith("|"))
    return pd.DataFrame(rows, columns=header).set_index(header[:labels])


def shown(values):
    return f"{100 * np.mean(values):.1f} ± {100 * np.std(values, ddof=1):.1f}"


@pytest.fixture
def drawn(monkeypatch):
    """Collects figures without rendering them, which is most of a report's time."""
    figures = {}
    monkeypatch.setattr(style, "save", lambda fig, _, stem: figures.update({stem: fig}) or b"png")
    return figures


def test_ragged_tables_match_direct_calculations(tmp_path, drawn):
    runs = simulated(THREE | {"c": (0.5, 1), "d": (0.8, 10)})
    runs = runs[(runs["method"] != "a") | (runs["rate"] > 0)]
    runs = failing(runs, (runs["method"] == "gcn") & (runs["split"] == 1) & (runs["rate"] > 0))
    runs = failing(runs, (runs["method"] == "d") & (runs["rate"] > 0))
    benchmark_report(runs, tmp_path, {})

    board = entries(tmp_path, "leaderboard-cora")
    assert board.loc["a", "clean"] == "–"
    assert list(board["pair 30%"].items()) == [
        ("a", f"**{shown(scores(runs, 'a', 0.3))}**"),
        ("gcn", f"{shown(scores(runs, 'gcn', 0.3))} (9 of 10)"),
        ("b", f"{shown(scores(runs, 'b', 0.3))} (3 runs)"),
        ("c", f"{100 * scores(runs, 'c', 0.3)[0]:.1f} (1 run)"),
        ("d", "10 failed"),
    ]
    gains = pd.read_csv(tmp_path / "tables/gain-cora.csv").query("rate > 0").set_index("method")
    assert list(gains["completed"].items()) == [("a", 9), ("b", 2), ("c", 1)]
    for method in "ab":  # One is listed before the baseline, and one after.
        margins = (scores(runs, method, 0.3) - scores(runs, "gcn", 0.3)).dropna()
        expected = [margins.mean(), *stats.ttest_1samp(margins, 0).confidence_interval()]
        assert list(gains.loc[method, ["gain", "low", "high"]]) == pytest.approx(expected)

    diagnostics = entries(tmp_path, "diagnostics-cora", labels=2)
    expected = [shown(scores(runs, "gcn", 0.3, name)) for name in DIAGNOSTICS]
    assert list(diagnostics.loc["pair 30%", "gcn"]) == expected
    assert diagnostics["AILT"]["clean", "gcn"] == "–"
    seconds = runs.query("method == 'gcn' and status == 'ok'")["seconds"].mean()
    assert entries(tmp_path, "time").loc["gcn", "cora"] == f"{seconds:.3g}"
    line = next(line for line in drawn["rates-cora"].axes[0].lines if line.get_color() == "black")
    expected = [[100 * rate, 100 * scores(runs, "gcn", rate).mean()] for rate in (0, 0.3)]
    np.testing.assert_allclose(line.get_xydata(), expected)


def test_marks_go_to_the_leader_and_are_not_won_by_a_lack_of_runs(tmp_path, drawn):
    runs = simulated(CROWD, [("pair", 0.3)])
    benchmark_report(runs, tmp_path, {})
    wide = runs.pivot(index="split", columns="method", values="test_accuracy")
    leader = wide.dropna(axis=1).mean().idxmax()
    near = {
        method
        for method in wide.drop(columns=leader)
        if len(gaps := (wide[leader] - wide[method]).dropna()) > 1
        and stats.ttest_1samp(gaps, 0).confidence_interval().high < 0.01
    }
    board = pd.read_csv(tmp_path / "tables/leaderboard-cora.csv")
    assert set(board.query("best")["method"]) == {leader} | near


def test_single_runs_mark_the_leader_alone(tmp_path, drawn):
    benchmark_report(simulated().query("split == 0"), tmp_path, {})
    board = pd.read_csv(tmp_path / "tables/leaderboard-cora.csv")
    assert board["best"].equals(
        board["mean"] == board.groupby(["noise", "rate"])["mean"].transform("max")
    )


def test_many_methods_and_conditions_stay_short_and_legible(tmp_path, drawn):
    runs = simulated(CROWD, MANY).query("method != 'method1' or rate < 0.35")
    summary = benchmark_report(runs, tmp_path, {})
    assert re.search(r"method +clean +pair 30% +uniform 30%\n", summary)
    assert len(summary.splitlines()) < 40
    assert entries(tmp_path, "leaderboard-cora").shape == (25, 11)
    assert (len(drawn), len(list(tmp_path.glob("tables/*.csv")))) == (5, 5)

    wide = runs.groupby(["split", "method"])["test_accuracy"].mean().unstack()
    margins = wide["method0"] - wide["gcn"]
    expected = [margins.mean(), *stats.ttest_1samp(margins, 0).confidence_interval()]
    gains = pd.read_csv(tmp_path / "tables/gains.csv", index_col="method")
    assert list(gains.loc["method0", ["gain", "low", "high"]]) == pytest.approx(expected)
    assert entries(tmp_path, "gains").loc["method1", "cora"].endswith("(7 of 11 conditions)")

    panel = drawn["training_nodes-cora"].axes[0]
    row = [label.get_text() for label in panel.get_yticklabels()].index("gcn")
    expected = [100 * scores(runs, "gcn", i / 10, "aclt", "uniform").mean() for i in range(6)]
    assert list(panel.collections[1].get_array()[row]) == pytest.approx(expected)

    assert "method1 (to 30)" in [name.get_text() for name in drawn["rates-cora"].axes[0].texts]
    assert drawn["time"].axes[0].get_xscale() == "log"
    for figure in drawn["rates-cora"], drawn["time"]:
        with style.paper_style():
            FigureCanvasAgg(figure).draw()
        names = figure.axes[0].texts
        assert {name.get_text().split()[0] for name in names} == set(CROWD)
        boxes = [name.get_window_extent() for name in names]
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_the_report_speaks_of_runs_and_keeps_text_as_text(tmp_path):
    runs = simulated().replace({"b": AWKWARD, "pair": AWKWARD, "cora": AWKWARD, "gcn": "GCN"})
    summary = benchmark_report(runs, tmp_path, {})
    assert AWKWARD in summary
    assert max(map(len, summary.splitlines())) <= 110
    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page
    assert page.count("<img") == len(list(tmp_path.glob("figures/*.pdf"))) == 5
    tables = "".join(path.read_text() for path in tmp_path.glob("tables/*"))
    for path in tmp_path.glob("tables/*.csv"):
        assert not re.search("(^|,)=", path.read_text(), re.MULTILINE)
    for text in (summary, re.sub('src="[^"]*"', "", page), tables):
        words = " ".join(text.split())
        assert "conditional on that one split" in words
        assert not re.search("splits|(?<!one )split", words)


ALL = {"gains", "rates", "training_nodes", "test_nodes", "time"}
DAMAGE = {
    "no runs": (lambda runs: runs[:0], set()),
    "one run": (lambda runs: runs[:1], {"time"}),
    "no baseline": (lambda runs: runs[runs["method"] != "gcn"], ALL - {"gains"}),
    "one rate": (lambda runs: runs[runs["rate"] > 0], {"gains", "time"}),
    "given labels": (
        lambda runs: runs.replace("pair", "given").assign(rate=0.0),
        {"gains", "time"},
    ),
    "no extras": (lambda runs: runs.drop(columns=[*DIAGNOSTICS, "seconds"]), {"gains", "rates"}),
    "no time": (lambda runs: runs.assign(seconds=0.0, auu=np.nan), ALL - {"time"}),
    "all failed": (lambda runs: failing(runs, runs["split"] >= 0), set()),
    "baseline failed": (lambda runs: failing(runs, runs["method"] == "gcn"), ALL - {"gains"}),
    "noisy failed": (lambda runs: failing(runs, runs["rate"] > 0), {"gains", "time"}),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_incomplete_tables_give_the_figures_that_they_can(name, tmp_path, drawn):
    damage, expected = DAMAGE[name]
    text = benchmark_report(damage(simulated()), tmp_path, {})
    assert {stem.removesuffix("-cora") for stem in drawn} == expected
    text += "".join(path.read_text() for path in tmp_path.glob("tables/*.md"))
    assert not re.search(r"\b(nan|inf)\b", text)


def test_publish_chooses_the_report_by_protocol(tmp_path, drawn):
    folder = Folder(tmp_path)
    study = {"protocol": {"name": "noisygl"}, "tuning": None, "datasets": {}}
    folder.register(study, {})
    folder.add(json.loads(simulated().query("rate > 0").to_json(orient="records")))
    assert "Test accuracy (%) on cora, 10 runs" in publish(tmp_path)
