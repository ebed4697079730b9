"""Protocols and reports on graphs unlike their papers'."""

import dataclasses
import re

import jax
import numpy as np
import pandas as pd
import pytest

from glnoise import data, methods, models, reports, sweeps, training
from glnoise.errors import UserError
from glnoise.reports import rates


@pytest.fixture(scope="module")
def lopsided():
    """One class has 96% of the nodes. The features say a little of the other."""
    rng = np.random.default_rng(0)
    labels = (rng.random(3000) < 0.04).astype(int)
    features = rng.normal(size=(3000, 30)) + 0.35 * labels[:, None]
    return data.Dataset.from_arrays(
        "lopsided", features, rng.integers(3000, size=(2, 9000)), labels
    )


def test_a_rare_class_is_selected_for_and_guessing_is_named(lopsided, tmp_path):
    def majority(num_classes, schedule):
        return methods.labelprop(num_classes, schedule)._replace(predict=lambda x, task: 0 * x)

    catalogue = sweeps.Catalogue().add(methods={"majority": methods.Recipe(majority, None)})
    grid, settings = sweeps.Grid(splits=3), {"logreg": {"class_balance": True}}
    options = {"catalogue": catalogue, "settings": settings, "out": tmp_path}
    runs = sweeps.sweep(lopsided, sweeps.NoisyGL(), ["majority", "logreg"], grid, **options)
    guessing = runs.query("method == 'majority'")
    for score in ("accuracy", "macro_f1"):
        np.testing.assert_allclose(guessing[f"test_{score}"], guessing[f"majority_{score}"])
    [stored] = sweeps.Folder(tmp_path).manifest()["study"]["datasets"].values()
    assert stored["methods"]["logreg"]["settings"]["select"] == "macro_f1"

    printed = " ".join(reports.publish(tmp_path).split())
    assert f"(majority guess) {100 * guessing['test_accuracy'].mean():.1f}" in printed
    assert "commonest test class: majority (clean)" in printed
    assert "had 450 labels, which were clean" in printed
    tables = [tmp_path / "tables" / f"{x}leaderboard-lopsided.csv" for x in ("", "macro-f1-")]
    marked = [list(pd.read_csv(table).query("best")["method"]) for table in tables]
    assert "majority" not in marked[0] and marked[1] == ["logreg"]


def test_the_default_rule_keeps_an_epoch_that_knows_the_rare_class(lopsided):
    key, labels = jax.random.key(0), lopsided.labels
    split = data.splits.by_budget(key, labels, 300)

    def validation_f1(**rule):
        method = methods.supervised(models.MLP(2, input_dropout=0), methods.Training(60, **rule))
        logits = training.train(key, method, lopsided.graph, labels, split).logits
        return training.macro_f1(logits.argmax(axis=1), labels, split.validation, 2)

    assert validation_f1() == validation_f1(select="macro_f1") > validation_f1(select="accuracy")


def test_a_noise_is_reported_at_the_rate_that_it_reached(run_cheaply, tmp_path):
    grid = {"noise": ["clean", "attack", "pair"], "rates": [0.9], "budgets": [60, 100]}
    runs = run_cheaply(**grid, options={"out": tmp_path}).query("noise == 'attack'")
    reached = round(runs["realised_rate"].mean(), 3)
    printed = " ".join(reports.publish(tmp_path).split())
    assert reached < 0.7 and f"attack {100 * reached:g}%" in printed
    assert "attack 90%" not in printed and "pair 90%" in printed
    assert set(pd.read_csv(tmp_path / "runs.csv")["rate"]) == {0, 0.9}


def test_chance_is_no_missed_rate_and_one_budget_is_enough():
    def drawn(dataset, budget, chance):
        shares = np.random.default_rng(0).binomial(budget, chance, 10) / budget
        named = {"dataset": dataset, "noise": "mine", "rate": 0.3, "budget": budget, "draw": 0}
        return pd.DataFrame(named | {"split": range(10), "realised_rate": shares})

    runs = pd.concat([drawn("a", 140, 0.3), drawn("b", 20, 0.05), drawn("b", 1000, 0.3)])
    assert rates.missed(runs, by_dataset=True)["dataset"].tolist() == ["b"]
    together = rates.missed(runs, by_dataset=False)
    assert len(together) == 2 and together["reached"].nunique() == 1


def test_tuning_prefers_what_finds_the_rare_class(lopsided, tmp_path):
    sweep = sweeps.Sweep([lopsided], sweeps.NoisyGL(), sweeps.Grid(splits=1), score_test=False)
    candidates = sweeps.configure(["logreg"], sweeps.NoisyGL())
    [best] = sweeps.tune(sweep, candidates, tmp_path, trials=2, space={"weight_decay": [10.0]})
    runs = sweeps.load_runs(tmp_path)
    assert best.accuracy == runs["val_macro_f1"].max() < runs["val_accuracy"].min()


def test_pitfalls_says_what_it_dropped_and_that_validation_was_noisy(run_cheaply, tmp_path, caplog):
    run_cheaply(protocol=sweeps.Pitfalls(5, 10), noise=["pair"], options={"out": tmp_path})
    printed = " ".join(reports.publish(tmp_path).split())
    assert re.search(r"largest component of small: 3\d\d of its 400 nodes", printed)
    assert "of the 400 nodes" in caplog.text and "30 labels, which were noisy" in printed


@pytest.mark.parametrize(
    "protocol", [sweeps.Pitfalls(5, 5), sweeps.NoisyGL(), sweeps.PseudoLabels()]
)
def test_a_users_graph_named_cora_is_not_taken_for_it(protocol, small):
    named, other = (
        protocol.problem(dataclasses.replace(small, name=name), sweeps.Grid(), {}, None)
        for name in ("cora", "other")
    )
    [candidate] = sweeps.configure(["r2lp"], protocol)
    assert named.identity == other.identity and named.budgets == other.budgets
    assert named.settle(candidate) == other.settle(candidate)


def test_the_benchmark_refuses_a_training_set_that_lacks_a_class(small, run_cheaply):
    few = np.where(np.arange(400) < 32, small.labels, -1)
    dataset = dataclasses.replace(small, labels=few, class_names=("x", "y", "z"))
    with pytest.raises(UserError, match=r"train on 1 of .* classes '[xy]', '[yz]'"):
        run_cheaply(dataset=dataset, protocol=sweeps.NoisyGL())


def test_tuning_starts_each_graph_from_its_own_settings(small, tmp_path):
    class Tuned(sweeps.Curves):
        by_dataset = {"logreg": {"one": {"lr": 0.5}, "two": {"lr": 0.002}}}  # noqa: RUF012

    graphs = [dataclasses.replace(small, name=name, is_published=True) for name in ("one", "two")]
    sweep = sweeps.Sweep(graphs, Tuned(), sweeps.Grid(budgets=[12], splits=1), score_test=False)
    candidates = sweeps.configure(["logreg"], Tuned(), [{"*": {"epochs": 2}}])
    sweeps.tune(sweep, candidates, tmp_path, trials=2, space={"lr": [0.1]})
    stored = sweeps.Folder(tmp_path).manifest()["study"]["datasets"].values()
    rates = [[x["settings"]["lr"] for x in own["methods"].values()] for own in stored]
    assert rates == [[0.5, 0.1], [0.002, 0.1]]
