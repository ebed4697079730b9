import dataclasses
import functools
import shutil
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from glnoise import data, reports, sweeps
from glnoise.data.edge_splits import split_edges
from glnoise.errors import UserError
from glnoise.methods import links
from glnoise.methods.blocks.terms import dissent
from glnoise.problems import links as problem
from glnoise.sweeps import Folder, LinkPrediction

SETTINGS = {"epochs": 30, "rounds": 2, "links": 15, "hidden": 8, "dropout": 0.2}
METHODS = ["gae", "cpl:gae", "cpl_random:gae"]


@pytest.fixture(scope="module")
def graph():
    return data.generate(nodes=150, classes=3, features=8, degree=8, homophily=0.95, signal=3.0)


@pytest.fixture(scope="module")
def sweep(graph):
    """Sweeps with the compiled programs of earlier sweeps."""

    def sweep(methods, out, settings=(), dataset=graph, options=(), **grid):
        grid = sweeps.Grid(**{"splits": 2, "label_rates": [30]} | grid)
        options = {"out": out, "settings": {"*": SETTINGS | dict(settings)}, **dict(options)}
        return sweeps.sweep(dataset, LinkPrediction(), methods, grid, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(links, "learner", functools.cache(links.learner))
        yield sweep


@pytest.fixture(scope="module")
def folder(sweep, tmp_path_factory):
    out = tmp_path_factory.mktemp("links")
    sweep(METHODS, out)
    return Folder(out)


def test_the_round_is_picked_on_validation_and_round_0_is_the_plain_model(folder):
    runs, rounds = folder.runs().set_index(["method", "split"]), folder.rounds()
    assert (runs["status"] == "ok").all() and (runs["budget"] == 181).all()
    assert (runs["test_auc"] > 0.65).all()
    scores = ["val_auc", "test_auc", "test_ap"]
    for (method, split), own in rounds.groupby(["method", "split"]):
        best, run = own.loc[own["val_auc"].idxmax()], runs.loc[method, split]
        assert [*run[["best_round", *scores]]] == [*best[["round", *scores]]]
        assert [*own.iloc[0][scores]] == [*runs.loc["gae", split][scores]]
        assert [*own["pseudo_links"]] == ([0] if method == "gae" else [0, 15, 30])


def test_only_large_features_are_scaled_down(small):
    assert LinkPrediction().preprocess(small) is small
    large = LinkPrediction().preprocess(dataclasses.replace(small, features=small.features * 1000))
    assert abs(large.features).sum(axis=1).mean() == pytest.approx(32, rel=1e-4)


def test_a_tie_goes_to_the_earlier_round(sweep, tmp_path, monkeypatch):
    rounds = iter([(0.6, 0.5), (0.7, 0.6), (0.7, 0.9)])
    names, fixed = ("val_auc", "test_auc"), {"test_ap": 0, "best_epoch": 0, "epochs_run": 1}
    monkeypatch.setattr(
        problem.LinkProgram,
        "_score_round",
        lambda *_: dict(zip(names, next(rounds), strict=True)) | fixed,
    )
    [run] = sweep(["cpl:gae"], tmp_path, splits=1).itertuples()
    assert (run.best_round, run.test_auc) == (1, 0.6)


@pytest.mark.parametrize("model", links.MODELS)
def test_other_test_edges_change_no_training_result(model, graph, sweep, tmp_path, monkeypatch):
    split, grow = split_edges(jax.random.key(0), graph.adjacency, 30), links.grow
    # The second graph has the test's non-edges in place of its edges.
    swapped = split._replace(test=split.test[::-1])
    other = data.Dataset.from_arrays(
        "other", graph.features, np.vstack([split.train, swapped.held_out_edges]), graph.labels
    )
    small = {
        "node2vec": {"walk_epochs": 1, "walk_width": 8},
        "seal": {"epochs": 1, "max_nodes": 12},
    }
    trained = []

    def watched(*inputs):
        for fitted in grow(*inputs):
            trained.append(fitted)
            yield fitted

    monkeypatch.setattr(links, "grow", watched)
    for dataset, own in [(dataclasses.replace(graph, name="one"), split), (other, swapped)]:
        monkeypatch.setattr(problem, "split_edges", lambda *_, own=own: own)
        sweep([f"cpl:{model}"], tmp_path, small.get(model, {}), dataset, splits=1)
    jax.tree.map(np.testing.assert_array_equal, trained[:3], trained[3:])
    rounds = Folder(tmp_path).rounds()
    np.testing.assert_allclose(rounds["test_auc"][:3], 1 - rounds["test_auc"][3:], atol=1e-5)

    np.testing.assert_array_equal(trained[0].edges.pairs, split.train)
    pairs = trained[2].edges.pairs
    assert len(np.unique(pairs, axis=0)) == len(pairs) > len(split.train)
    true_share = graph.adjacency.toarray()[tuple(pairs[len(split.train) :].T)].mean()
    assert rounds["true_share"][2] == pytest.approx(true_share, abs=1e-6)


def test_inconsistency_counts_the_test_pairs_that_any_view_disputes(folder):
    logits = np.array([[[1, 1], [-1, -1]], [[2, -1], [-1, -3]], [[1, -2], [1, -1]]])
    np.testing.assert_array_equal(dissent(logits > 0), [[False, True], [True, False]])
    rounds = folder.rounds().set_index("method")
    assert rounds.loc["gae", ["inconsistency", "true_share"]].isna().all(axis=None)
    assert rounds.loc["cpl:gae", "inconsistency"].between(0.01, 0.9).all()


def test_a_sweep_resumes_and_does_not_depend_on_the_other_methods(sweep, folder, tmp_path):
    sweep(["CPL_random:gae"], tmp_path, splits=1)
    before = {*tmp_path.glob("parts/*")}
    runs = sweep(["cpl_random:gae"], tmp_path)
    assert len({*tmp_path.glob("parts/*")} - before) == 1
    expected = folder.runs().query("method == 'cpl_random:gae'")
    assert [*runs["test_auc"]] == [*expected["test_auc"]]
    with pytest.raises(UserError, match="choose another `out`"):
        sweep(["cpl_random:gae"], tmp_path, {"links": 3})


def test_a_run_that_diverges_is_reported_as_failed(sweep, tmp_path):
    runs = sweep(METHODS, tmp_path, {"lr": 1e30}, splits=1)
    assert (runs["status"] == "failed").all() and runs["test_auc"].isna().all()
    assert "3 of 3 runs failed" in reports.publish(tmp_path)


def test_the_report_pairs_the_gains_and_marks_the_oracle(folder):
    assert "ORACLE" in reports.publish(folder.path)
    [scores], [gains] = (
        map(pd.read_csv, folder.path.glob(f"tables/{x}*.csv"))
        for x in ("scores", "paired-gains-test_auc")
    )
    by_method = folder.runs().pivot(index="split", columns="method", values="test_auc")
    assert len(gains) == 3 and len([*folder.path.glob("tables/paired-gains-test_ap*.csv")]) == 1
    tests = [stats.ttest_rel(by_method[x.method], by_method[x.rival]) for x in gains.itertuples()]
    for gain, test in zip(gains.itertuples(), tests, strict=True):
        if np.isfinite(test.pvalue):
            assert [gain.low, gain.high] == pytest.approx([*test.confidence_interval()])
    assert gains["p_holm"].min() == pytest.approx(min(3 * np.nanmin([x.pvalue for x in tests]), 1))
    best = folder.rounds().query("method == 'cpl:gae'").groupby("split")["test_auc"].max()
    assert scores["oracle"][1] == pytest.approx(best.mean())
    assert not folder.runs().columns.str.contains("oracle").any()
    assert [*folder.path.glob("figures/rounds-*.png")]


def test_the_ablation_adds_each_view_alone_and_none():
    candidates = sweeps.configure(METHODS, LinkPrediction(), [{"cpl:gae": {"edge_view": 0.3}}])
    assert {c.label: c.method(1).growth.views[:3] for c in sweeps.ablations(candidates)} == {
        "cpl:gae with feature dropout alone": (0.95, 0, 0),
        "cpl:gae with edge dropout alone": (0, 0.3, 0),
        "cpl:gae with node dropout alone": (0, 0, 0.05),
        "cpl:gae without views": (0, 0, 0),
    }


@pytest.mark.parametrize(
    ("methods", "settings", "options", "message"),
    [
        (["cpl:gcn"], {}, {}, "Choose from: gae, node2vec, seal"),
        (["cpl:gae"], {"edge_view": 1}, {}, "below 1"),
        (["cpl:gae"], {"links": 10**5}, {}, "Lower the setting rounds or links"),
        (["cpl:gae"], {"decay_on": "nothing"}, {}, "matches no parameter"),
        (["cpl:seal"], {"hidden": 10**6}, {}, "GiB"),
        (["cpl:gae"], {}, {"splits": 0}, "at least 1"),
        (["cpl:gae"], {}, {"label_rates": [0]}, "percentage"),
    ],
)
def test_mistakes_are_refused_before_training(methods, settings, options, message, sweep, tmp_path):
    with pytest.raises(UserError, match=message):
        sweep(methods, tmp_path, settings, **options)
    assert not [*tmp_path.iterdir()]


PLUGIN = """
import flax.linen as nn
import jax
import jraph

class Net(nn.Module):
    num_classes: int

    @nn.compact
    def __call__(self, graph, train):
        return jraph.GraphConvolution(nn.Dense(self.num_classes), add_self_edges=True)(graph)

def extra(key, edges, rate, *, num_nodes):
    false = jax.random.randint(key, (round(rate * len(edges)), 2), 0, num_nodes)
    return jax.numpy.concatenate([edges, false])

MODELS, NOISES = {"net": Net}, {"extra": extra, "of_labels": lambda key, labels, rate: labels}
"""


def test_a_plugins_encoder_and_noise_run_in_shards_with_history(sweep, graph, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    catalogue, out = sweeps.Catalogue().add_file(tmp_path / "mine.py"), tmp_path / "out"

    def run(noise, shard):
        settings = {"*": {"epochs": 25, "rounds": 1, "links": 15}}
        grid = sweeps.Grid(noise, [1], splits=2, label_rates=[30])
        options = {"catalogue": catalogue, "execution": sweeps.Execution(shard), "out": out}
        options |= {"history": True, "save_predictions": True, "settings": settings}
        return sweeps.sweep(graph, LinkPrediction(), ["cpl:net"], grid, **options)

    assert [len(run(["clean", "extra"], (shard, 2))) for shard in (0, 1)] == [2, 4]
    runs, history = sweeps.load_runs(out), sweeps.load_history(out)
    assert (runs["test_auc"] > 0.6).all() and "test_accuracy" not in runs
    assert history["epoch"].tolist() == [9, 19, 24] * 4 and history["loss_links"].notna().all()
    assert history.groupby(["noise", "split"])["val_auc"].max().tolist() == runs["val_auc"].tolist()
    clean, noisy = (sweeps.load_predictions(out, row) for row in (0, 2))
    np.testing.assert_array_equal(noisy["train"][:181], clean["train"])
    assert 340 < len(noisy["train"]) <= 362 and (noisy["test"] == clean["test"]).all()
    again = sweeps.replay(out, 2, dataset=graph, catalogue=catalogue)
    logits = (again.embeddings[noisy["test"]]).prod(axis=2).sum(axis=2)
    np.testing.assert_allclose(jax.nn.sigmoid(logits), noisy["probabilities"], atol=1e-5)
    assert "extra 100%" in reports.publish(out)
    with pytest.raises(UserError, match="no noise for links"):
        run(["of_labels"], (0, 1))


def test_links_are_tuned_on_validation_auc(sweep, graph, tmp_path):
    candidates = sweeps.configure(["gae"], LinkPrediction(), [{"*": {"epochs": 10}}])
    grid = sweeps.Grid(splits=1, label_rates=[30])
    trials = sweeps.Sweep([graph], LinkPrediction(), grid, score_test=False)
    [best] = sweeps.tune(trials, candidates, tmp_path, trials=2, space={"lr": [0.01, 1e-6]})
    runs = sweeps.load_runs(tmp_path)
    assert best.accuracy == runs["val_auc"].max() and runs["test_auc"].isna().all()


def test_a_folder_of_release_0_4_opens_whole_and_resumes(tmp_path, caplog):
    out = shutil.copytree(Path(__file__).parent / "links_format_1", tmp_path / "stored")
    expected = pd.read_csv(out / "runs.csv").dropna(axis=1, how="all")
    runs, rounds = sweeps.load_runs(out), pd.read_csv(out / "rounds.csv")
    pd.testing.assert_frame_equal(runs, expected, check_like=True, check_dtype=False)
    pd.testing.assert_frame_equal(Folder(out).rounds(), rounds, check_like=True, check_dtype=False)
    settings, grid = {"*": {"epochs": 20, "rounds": 1, "links": 20}}, sweeps.Grid(splits=3)
    dataset = data.load("csbm:nodes=300")
    sweeps.sweep(dataset, LinkPrediction(), ["gae", "cpl:gae"], grid, settings=settings, out=out)
    assert "2 trained, 4 reused" in caplog.text and "6 runs, none failed" in reports.publish(out)
    assert sweeps.replay(out, 0).checkpoint.accuracy == pytest.approx(runs["val_auc"][0], abs=2e-3)


def test_variants_with_other_features_share_no_program(small):
    protocol = sweeps.LinkPrediction()
    [given] = sweeps.configure(["gae"], protocol)
    problem = protocol.problem(small, sweeps.Grid(), {}, None)
    assert problem.family(given) != problem.family(given.override({"features": "components"}))
