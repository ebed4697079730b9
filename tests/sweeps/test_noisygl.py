import dataclasses

import jax
import numpy as np
import pytest

from glnoise import data, methods, models, sweeps, training
from glnoise.errors import UserError
from glnoise.problems.grid import Run
from glnoise.problems.nodes.labels import Labeller
from glnoise.problems.nodes.splitter import Splitter

PROTOCOL = sweeps.NoisyGL()


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("cora", [140, 500, 1000]),
        ("amazonpho", [160, 500, 1000]),
        ("dblp", [177, 2657, 14882]),
        ("blogcatalog", [259, 779, 4158]),
    ],
)
def test_all_runs_share_one_split_of_the_published_sizes(name, sizes, real_graph):
    study = Splitter(real_graph(name), PROTOCOL, sweeps.Grid())
    split = np.array(study.split(0, sizes[0]))
    assert split.sum(axis=1).tolist() == sizes and split.sum(axis=0).max() == 1
    np.testing.assert_array_equal(study.split(7, sizes[0]), split)
    if name == "amazonpho":
        assert set(np.bincount(study.dataset.labels[split[0]])) == {20}


def corrupted(dataset, protocol, noise, rate, runs):
    study = Splitter(dataset, protocol, sweeps.Grid())
    labeller = Labeller(study, {noise: sweeps.Catalogue().noises[noise]})
    runs = [Run(noise, rate, study.budgets[0], r, 0, 0) for r in range(runs)]
    [compile_noise] = labeller.compilations(runs)
    compile_noise()
    labels = np.array([labeller(run) for run in runs])
    return study.dataset.labels, labels, study.split(0, study.budgets[0])


def test_noise_is_independent_and_strikes_validation_but_not_test_labels(small):
    truth, labels, split = corrupted(small, PROTOCOL, "uniform", 0.3, 100)
    wrong = labels != truth
    assert not wrong[:, split.test].any()
    for mask in split[:2]:
        counts, size = wrong[:, mask].sum(axis=1), mask.sum()
        assert counts.mean() == pytest.approx(0.3 * size, rel=0.1)
        assert counts.var() == pytest.approx(0.21 * size, rel=0.4)


def test_training_and_validation_labels_share_one_random_matrix():
    dataset, protocol = data.generate(nodes=3000, classes=3), sweeps.Pitfalls(400, 400)
    truth, [labels], split = corrupted(dataset, protocol, "random", 1.0, 1)
    shares = [
        [np.mean(labels[m & (truth == c)] == (c + 1) % 3) for c in range(3)] for m in split[:2]
    ]
    np.testing.assert_allclose(*shares, atol=0.12)
    assert np.ptp(shares[0]) > 0.2


def test_diagnostics_equal_their_definitions(small):
    rng, truth = np.random.default_rng(0), small.labels
    split = jax.device_get(data.splits.by_budget(jax.random.key(0), truth, 80))
    given, predictions = (np.where(rng.random(400) < 0.4, (truth + 1) % 3, truth) for _ in range(2))
    right, wrong = (set(np.flatnonzero(split.train & m)) for m in (given == truth, given != truth))
    around = {i: set(small.adjacency[[i]].indices) for i in np.flatnonzero(split.test)}
    sets = {
        "aclt": (right, truth),
        "ailt": (wrong, truth),
        "ailmt": (wrong, given),
        "aucs": ([i for i in around if around[i] & right], truth),
        "auu": ([i for i in around if not around[i] & (right | wrong)], truth),
        "auis": ([i for i in around if around[i] & wrong], truth),
    }
    found = jax.jit(training.diagnose)(small.prepare(), predictions, truth, given, split)
    for name, (nodes, against) in sets.items():
        assert found[name] == pytest.approx(np.mean([predictions[i] == against[i] for i in nodes]))


def test_rows_hold_diagnostics_and_time_and_row_r_of_given_labels_is_run_r(run_cheaply, small):
    given = np.stack([small.labels, np.where(small.labels < 0, -1, (small.labels + 1) % 3)])
    runs = run_cheaply(protocol=PROTOCOL, noise=["given"], options={"labels": given})
    assert runs["run"].tolist() == [0, 1] and runs["realised_rate"].tolist() == [0, 1]
    assert runs["ailmt"].isna().tolist() == [True, False] and runs["ailmt"][1] == 1
    assert runs["aclt"][0] == 1 and (runs["seconds"] > 0).all()


def test_tuning_stores_nothing_that_true_labels_score(run_cheaply):
    runs = run_cheaply(protocol=PROTOCOL, noise=["pair"], options={"score_test": False})
    assert runs[["test_accuracy", *training.DIAGNOSTICS]].isna().all(axis=None)
    assert runs["val_accuracy"].notna().all()


def test_confidence_noise_gets_a_trained_model(run_cheaply):
    runs = run_cheaply(noise=["begin_confidence"], rates=[0.25])
    assert runs["realised_rate"].tolist() == [0.25, 0.25]


def test_a_datasets_settings_stand_between_the_protocols_and_the_users(small, run_sweep, tmp_path):
    [lcat] = sweeps.configure(["lcat"], PROTOCOL, [{"lcat": {"hidden": 64}}])
    on_cora, elsewhere = (PROTOCOL.settle(lcat, name).settings for name in ("cora", "mine"))
    assert (on_cora["heads"], on_cora["hidden"], elsewhere["heads"]) == (4, 64, 2)
    assert sweeps.Curves().settle(lcat, "cora").settings["heads"] == 2

    class Tuned(sweeps.NoisyGL):
        def tuned(self, method, dataset):
            return {"epochs": 3} if dataset == "other" else {}

    both = [small, dataclasses.replace(small, name="other", is_published=True)]
    grid = sweeps.Grid(splits=1)
    runs = sweeps.sweep(both, Tuned(), ["labelprop"], grid, out=tmp_path)
    stored = sweeps.Folder(tmp_path).manifest()["study"]["datasets"]
    assert runs["epochs_run"].tolist() == [50, 3]
    assert stored["other"]["methods"]["labelprop"]["settings"]["epochs"] == 3


@pytest.mark.parametrize("dataset", data.NAMES)
def test_every_tuned_setting_belongs_to_its_method(dataset):
    for candidate in sweeps.configure(PROTOCOL.methods, PROTOCOL):
        tuned = {**PROTOCOL.tuned(candidate.entry.name, dataset), "select": "accuracy"}
        assert candidate.override(tuned).settings == PROTOCOL.settle(candidate, dataset).settings


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("coteaching", {"forget_rate": 20}, "below 1"),
        ("clnode", {"pacing": "fast"}, "one of linear, root, geom"),
        ("r2lp", {"locality": 0}, "above 0"),
        ("nrgnn:gat", {}, "no other model"),
    ],
)
def test_mistakes_in_settings_are_named(method, settings, message):
    with pytest.raises(UserError, match=message):
        sweeps.configure([method], PROTOCOL, [{method: settings}])


def test_a_methods_default_sizes_do_not_stop_a_model_that_has_none():
    [candidate] = sweeps.configure(["clnode:logreg"], PROTOCOL)
    assert "hidden" not in candidate.settings and candidate.method(3).schedule.patience == 50


def test_listing_training_nodes_needs_a_true_bound(small, quickly):
    method = methods.unionnet(models.GCN(3, hidden=4), methods.Training(1))
    key, graph = jax.random.key(0), small.prepare()
    split = data.splits.by_budget(key, small.labels, 10)

    def run(split, max_train):
        outcome = training.train(key, method, graph, small.labels, split, max_train=max_train)
        return outcome.checkpoint.diverged

    with pytest.raises(UserError, match="max_train"):
        quickly(run, static_argnums=1)(split, None)
    assert quickly(run, static_argnums=1)(split, 9)
