import numpy as np
import pandas as pd
import pytest
from scipy import stats

from glnoise import analysis
from glnoise.analysis.simulate import nested_runs

TRUTH = {"a": 0.8, "b": 0.8, "c": 0.7}


def with_scores(**by_method):
    """One run a split, with the given scores."""
    scores = np.array(list(by_method.values()))
    runs = nested_runs(dict.fromkeys(by_method, 0), splits=scores.shape[1], draws=1, inits=1)
    return runs.assign(test_accuracy=scores.ravel())


def test_differences_match_scipy_on_split_means():
    runs = nested_runs(TRUTH)
    splits = runs.pivot_table("test_accuracy", "split", "method")
    means, pairs = analysis.compare(runs)
    for pair in pairs.itertuples():
        test = stats.ttest_rel(splits[pair.method], splits[pair.rival])
        assert (pair.low, pair.high, pair.p) == pytest.approx(
            (*test.confidence_interval(), test[1])
        )
    assert list(pairs["different"]) == [False, True, True]
    assert means["best"][means["mean"].idxmax()] and not means["best"][2]


def test_each_dataset_has_its_own_level():
    designs = {"split": {}, "draw": {"splits": 1}, "init": {"splits": 1, "draws": 1}}
    runs = pd.concat(nested_runs(TRUTH, **own).assign(dataset=key) for key, own in designs.items())
    for table in analysis.compare(runs):
        assert table["over"].equals(table["dataset"])
        assert list(table["units"].unique()) == [20, 2, 3]


def test_a_deterministic_method_meets_every_initialisation():
    runs = nested_runs({"a": 0.8, "b": 0.7}, splits=1, draws=1, inits=10)
    runs = runs[(runs["method"] == "a") | (runs["init"] == 0)]
    *trained, fixed = runs["test_accuracy"]
    assert analysis.compare(runs).pairs["p"][0] == pytest.approx(
        stats.ttest_1samp(trained, fixed)[1]
    )


def test_identical_methods_tie_and_a_failed_one_is_not_best():
    means, pairs = analysis.compare(with_scores(a=[0.5, 0.6], b=[0.5, 0.6], c=[np.nan, np.nan]))
    assert list(means["best"]) == [True, True, False]
    assert list(means["failed"]) == [0, 0, 2]
    assert list(pairs.loc[0, ["p_holm", "win"]]) == [1, 0.5]


def test_only_a_gap_that_is_shown_to_be_small_is_a_tie():
    runs = with_scores(
        leader=[0.90, 0.92, 0.94],
        near=[0.901, 0.917, 0.939],
        erratic=[0.95, 0.85, 0.93],
        far=[0.50, 0.90, 0.64],
    )
    means, pairs = analysis.compare(runs)
    assert not pairs["different"].any() and list(means["best"]) == [True, True, False, False]


def test_a_perfect_score_beats_a_guess_that_is_nearly_perfect():
    runs = with_scores(a=[1.0, 1.0], b=[0.996, 0.996]).assign(majority_accuracy=0.996)
    means = analysis.compare(runs).means
    assert list(means["only_guesses"]) == [False, True] and list(means["best"]) == [True, False]


def test_easy_runs_alone_do_not_make_a_leader():
    means = analysis.compare(with_scores(a=[0.9, 0.5, 0.5], b=[0.8, np.nan, np.nan])).means
    assert list(means["best"]) == [True, False]


def test_a_clean_sweep_keeps_an_interval():
    pair = analysis.compare(with_scores(a=[0.9] * 200, b=[0.1] * 200)).pairs.iloc[0]
    wilson = stats.binomtest(200, 200).proportion_ci(method="wilson")
    assert (pair["win_low"], pair["win_high"]) == pytest.approx(tuple(wilson), abs=1e-3)


def test_standings_and_upsets_by_hand():
    runs = with_scores(a=[0.8, 0.4, 0.9, 0.5], b=[0.4, 0.5, 0.9, np.nan], c=[np.nan] * 4)
    table = analysis.standings(runs)
    assert list(table["relative"]) == pytest.approx([280 / 3, 250 / 3, np.nan], nan_ok=True)
    assert list(table["rank"][:2]) == [1.5, 1.5]
    assert list(table.loc[1, ["splits", "skipped", "failed"]]) == [3, 1, 1]
    assert list(analysis.split_ranks(runs)["rank"]) == [1, 2, 2, 1, 1.5, 1.5]
    upset = analysis.upsets(runs).iloc[0]
    assert (upset["winner"], upset["share"], upset["winners"]) == ("a", pytest.approx(1 / 3), 2)


def test_rank_interval_over_two_datasets_is_welchs():
    runs = nested_runs(TRUTH, datasets=2)
    ranks = analysis.split_ranks(runs).query("method == 'a'").groupby("dataset")["rank"]
    first, second = (own for _, own in ranks)
    welch = stats.ttest_ind(first / 2, -second / 2, equal_var=False).confidence_interval()
    assert list(analysis.standings(runs).loc[0, ["rank_low", "rank_high"]]) == pytest.approx(welch)


def test_variance_parts_recover_the_truth_from_unbalanced_runs():
    runs = nested_runs({"a": 0.5}, splits=4000, draws=3, spread=(0.03, 0.02, 0.01))
    parts = analysis.variance_parts(runs.sample(frac=0.6, random_state=0))
    assert list(parts["variance"] ** 0.5) == pytest.approx([0.03, 0.02, 0.01], rel=0.05)


@pytest.mark.parametrize(
    ("design", "noise", "sources"),
    [
        ({}, "pair", ["split", "noise", "initialisation"]),
        ({}, "clean", ["split", "initialisation"]),
        ({"draws": 1}, "pair", ["split + noise", "initialisation"]),
        ({"inits": 1}, "pair", ["split", "noise + initialisation"]),
        ({"draws": 1, "inits": 1}, "pair", ["split + noise + initialisation"]),
        ({"splits": 1}, "pair", ["noise", "initialisation"]),
    ],
)
def test_inseparable_sources_share_a_row(design, noise, sources):
    parts = analysis.variance_parts(nested_runs({"a": 0.8}, **design).assign(noise=noise))
    assert list(parts["source"]) == sources
    assert parts["share"].sum() == pytest.approx(1)
