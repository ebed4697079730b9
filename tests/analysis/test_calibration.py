"""Coverage and false alarms on simulated truth. Run with -s to print the measured rates."""

import os

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from glnoise import analysis
from glnoise.analysis.hill import hill
from glnoise.analysis.simulate import BUDGETS, curve_runs, nested_runs

STUDIES = 4000  # A rate near 5% is then measured to within 0.35 points (one standard error).
CURVE_STUDIES = int(os.environ.get("GLNOISE_CURVE_STUDIES", "100"))
DESIGNS = {
    "10 splits x 2 draws x 3 inits": {"splits": 10, "draws": 2, "inits": 3},
    "3 splits x 5 inits": {"splits": 3, "draws": 1, "inits": 5},
    "1 split x 8 draws x 3 inits": {"splits": 1, "draws": 8, "inits": 3, "spread": (0, 0.02, 0.01)},
    "1 split x 10 inits": {"splits": 1, "draws": 1, "inits": 10, "spread": (0, 0, 0.01)},
}


def rate(name, events):
    print(f"\n{name}: {np.mean(events):.1%} of {len(events)}", end=" ")
    return np.mean(events)


def coverage(name, table, truth, prefix=""):
    return rate(name, (table[f"{prefix}low"] <= truth) & (truth <= table[f"{prefix}high"]))


@pytest.mark.parametrize(
    ("design", "failing"), [*((design, 0) for design in DESIGNS), (next(iter(DESIGNS)), 0.3)]
)
def test_means_and_differences_cover(design, failing):
    runs = nested_runs({"a": 0.8, "b": 0.79}, datasets=STUDIES, **DESIGNS[design])
    runs.loc[np.random.default_rng(0).random(len(runs)) < failing, "status"] = "failed"
    means, pairs = analysis.compare(runs)
    name = f"{design}, {failing:.0%} failed"
    assert 0.93 <= coverage(f"{name}, mean", means[means["method"] == "a"], 0.8) <= 0.97
    assert 0.93 <= coverage(f"{name}, difference", pairs, 0.01) <= 0.97


@pytest.mark.parametrize("methods", [2, 10])
def test_equal_methods_are_seldom_called_different(methods):
    truth = dict.fromkeys("abcdefghij"[:methods], 0.8)
    runs = nested_runs(truth, datasets=STUDIES, splits=10, draws=1, inits=2)
    any_pair = analysis.compare(runs).pairs.groupby("dataset")["different"].any()
    assert rate(f"{methods} equal methods, some pair different", any_pair) <= 0.06


@pytest.mark.parametrize("splits", [3, 10])
def test_a_method_over_a_point_behind_is_seldom_marked_as_a_tie(splits):
    runs = nested_runs({"a": 0.8, "b": 0.789}, datasets=STUDIES, splits=splits, draws=1, inits=2)
    both = analysis.compare(runs).means.groupby("dataset")["best"].all()
    assert rate(f"{splits} splits, a gap of 1.1 points marked as a tie", both) <= 0.05


def test_win_chance_covers():
    pairs = analysis.compare(nested_runs({"a": 0.8, "b": 0.79}, datasets=STUDIES, draws=1)).pairs
    truth = norm.cdf(0.01 / np.sqrt(0.02**2 + 0.01**2 + 2 * 0.01**2))
    assert 0.93 <= coverage("win chance", pairs, truth, "win_") <= 0.97


def assert_near_95(name, table, truth, prefix=""):
    """Each study costs a bootstrap, so there are few: allow three standard errors."""
    margin = 3 * np.sqrt(0.95 * 0.05 / len(table))
    assert coverage(name, table, truth, prefix) == pytest.approx(0.95, abs=margin)


@pytest.fixture(scope="module")
def curves():
    """True curves shaped like Cora's, clean and at 50% noise, and repeated studies of them."""
    budgets = np.array(BUDGETS)
    clean = hill(np.array([0.05, 0.86, np.log(27), 1.1]), budgets)
    noisy = hill(np.array([0.03, 0.8, np.log(130), 0.6]), budgets)
    truth = {("clean", 0.0): clean, ("uniform", 0.5): noisy}
    studies = [curve_runs(truth, seed=seed).assign(dataset=seed) for seed in range(CURVE_STUDIES)]
    return clean, noisy, pd.concat(studies)


def test_slope_and_plateau_cover(curves):
    clean, _, runs = curves
    fits = dict(list(analysis.curve_fits(runs).groupby("noise")))
    assert_near_95("slope", fits["clean"], np.polyfit(np.log2(BUDGETS), clean, 1)[0], "slope_")
    assert_near_95("plateau, unit_length curve", fits["clean"], 0.86, "plateau_")
    assert_near_95("plateau bounds, rising curve", fits["uniform"], 0.8, "plateau_")
    assert rate("plateau given, unit_length curve", fits["clean"]["plateau"].notna()) > 0.95
    assert rate("plateau given, rising curve", fits["uniform"]["plateau"].notna()) < 0.1


def test_gap_trend_and_worth_cover(curves):
    clean, noisy, runs = curves
    doublings = np.log2(BUDGETS)
    assert_near_95("gap", analysis.gaps(runs).query("budget == 320"), clean[5] - noisy[5])
    trend = np.polyfit(doublings, clean - noisy, 1)[0]
    assert_near_95("gap trend", analysis.gap_trends(runs), trend, "slope_")
    worth = 27 * ((noisy[-1] - 0.05) / (0.86 - noisy[-1])) ** (1 / 1.1)
    assert_near_95("worth", analysis.label_worth(runs).query("budget == 1280"), worth)
