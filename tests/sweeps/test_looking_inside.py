"""History, saved predictions, replay and the causes of failure."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from glnoise import data, losses, methods, models, reports, sweeps, training
from glnoise.errors import UserError

KEY = jax.random.key(0)
GRID = {"noise": ["clean", "pair"], "budgets": [40], "settings": {"*": {"epochs": 12}}}
NAMES = ["gcn", "coteaching:logreg"]


@pytest.fixture(scope="module")
def stored(run_sweep, tmp_path_factory):
    """A folder that was swept plainly, and then again with a history and predictions."""
    out = tmp_path_factory.mktemp("inside")
    run_sweep(NAMES, **GRID, options={"out": out})
    run_sweep(NAMES, **GRID, options={"out": out, "history": True, "save_predictions": True})
    return out


def test_a_history_changes_no_result_and_agrees_with_the_rows(stored, run_sweep, tmp_path, caplog):
    runs = run_sweep(NAMES, **GRID, options={"out": tmp_path, "history": True})
    pd.testing.assert_frame_equal(runs, sweeps.load_runs(stored))
    history = sweeps.load_history(stored)
    pd.testing.assert_frame_equal(history, sweeps.load_history(tmp_path))
    assert len(history) == 12 * len(runs)
    assert {"loss_supervised", "loss_first", "loss_second"} < set(history)
    at_best = runs.merge(history.rename(columns={"epoch": "best_epoch"}))
    assert len(at_best) == len(runs)
    assert (history["memorised"].isna() == (history["noise"] == "clean")).all()
    run_sweep(NAMES, **GRID, options={"out": stored, "history": True, "save_predictions": True})
    assert "0 trained, 8 reused" in caplog.text


def test_predictions_give_the_stored_scores_and_the_historys(stored, small):
    history = sweeps.load_history(stored).set_index(["method", "noise", "split", "epoch"])
    for run in sweeps.load_runs(stored).query("noise == 'pair'").itertuples():
        saved = sweeps.load_predictions(stored, run)
        predicted, given = saved["probabilities"].argmax(axis=1), saved["labels"]
        is_right = predicted == small.labels
        assert is_right[saved["test"]].mean() == pytest.approx(run.test_accuracy, abs=1e-6)
        assert (given[saved["test"]] == -1).all()
        wrong = saved["train"] & (given != small.labels)
        expected = [
            is_right[saved["train"] & ~wrong].mean(),
            is_right[wrong].mean(),
            (predicted == given)[wrong].mean(),
        ]
        epoch = history.loc[run.method, run.noise, run.split, run.best_epoch]
        found = epoch[["accuracy_on_right", "accuracy_on_wrong", "memorised"]]
        assert wrong.sum() == 12 and [*found] == pytest.approx(expected, abs=1e-6)


def test_the_report_has_the_history_and_gains_over_a_baseline(stored, tmp_path):
    assert "Paired gains" in reports.publish(stored, tmp_path, baseline="GCN")
    assert len(pd.read_csv(tmp_path / "history.csv")) == 96
    assert len([*tmp_path.glob("figures/memorisation-*.png")]) == 2
    gains = pd.read_csv(tmp_path / "tables" / "paired-gains-test_macro_f1.csv")
    means = sweeps.load_runs(stored).pivot_table("test_macro_f1", "noise", "method")
    assert [*gains["difference"]] == pytest.approx([*(means[NAMES[1]] - means["gcn"])])
    with pytest.raises(UserError, match="Unknown baseline 'gat'"):
        reports.publish(stored, baseline="gat")


def test_a_replay_reproduces_its_row(stored, small, caplog):
    row = sweeps.load_runs(stored).iloc[3]
    again, saved = sweeps.replay(stored, row, dataset=small), sweeps.load_predictions(stored, 3)
    np.testing.assert_allclose(jax.nn.softmax(again.logits), saved["probabilities"], atol=1e-6)
    np.testing.assert_array_equal(again.labels, saved["labels"])
    assert again.checkpoint.epoch == row["best_epoch"] and "Rounding" not in caplog.text
    last, a = again.params["params"]["layer1"], small.adjacency.toarray() + np.eye(400)
    a /= np.sqrt(np.outer(a.sum(1), a.sum(1)))
    logits = a @ again.embeddings @ last["kernel"] + last["bias"]
    np.testing.assert_allclose(logits, again.logits, atol=1e-4)
    with pytest.raises(UserError, match="pass it as `dataset`"):
        sweeps.replay(stored, row)
    with pytest.raises(UserError, match=r"checksum .* same data"):
        sweeps.replay(stored, row, dataset=dataclasses.replace(small, features=2 * small.features))
    with pytest.raises(UserError, match="holds no run"):
        sweeps.replay(stored, {**row, "split": 9})


def test_a_variant_in_rounds_on_given_labels_replays_from_the_folder_alone(tmp_path):
    dataset, protocol = data.load("csbm:nodes=300"), sweeps.Pitfalls(5, 10)
    settings = {"*": {"epochs": 5, "rounds": 2, "pre_epochs": 3, "view_noise": 0, "view_edges": 0}}
    [cpl] = sweeps.configure(["cpl:mlp"], protocol, [settings])
    labels = np.where(np.arange(300) % 5, dataset.labels, 0)
    sweep = sweeps.Sweep([dataset], protocol, sweeps.Grid(["given"], splits=1), labels=labels)
    [run] = sweep.run([sweeps.variant(cpl, "in brief", {"per_round": 9})], tmp_path).itertuples()
    again = sweeps.replay(tmp_path, run)
    assert again.checkpoint.accuracy == pytest.approx(run.val_accuracy, abs=1e-6)
    np.testing.assert_allclose(
        again.model.apply(again.params, again.graph), again.logits, atol=1e-5
    )
    assert again.embeddings.shape == (len(again.logits), 64)


def breaking(model, training, *, at=3):
    def terms(key, params, task, epoch):
        logits = model.apply(params, task.graph)
        fit = task.mean(losses.CrossEntropy().of(logits, task.labels), 3)
        return {"fit": fit, "odd": jnp.where(epoch >= at, jnp.inf, 0)}

    return methods.descend(model, training, terms)


def test_a_failed_run_names_its_term_and_epoch(run_sweep, tmp_path, caplog):
    catalogue = sweeps.Catalogue().add(methods={"breaking": methods.Recipe(breaking, "logreg")})
    options = {"catalogue": catalogue, "out": tmp_path, "history": True}
    runs = run_sweep(["breaking"], options=options)
    assert set(runs["failure"]) == {"loss_odd stopped being finite after 3 epochs"}
    assert "2 of 2 runs failed. In one of breaking, loss_odd" in caplog.text
    assert sweeps.load_history(tmp_path)["loss_odd"].isna().tolist() == [0, 0, 0, 1] * 2
    assert "2 of 2 runs failed" in reports.publish(tmp_path)


def test_a_failure_names_an_array_that_the_logits_do_not_show(small):
    plain = methods.labelprop(3, methods.Schedule(2))
    split = data.splits.by_budget(KEY, small.labels, 60)
    for method, cause in [
        (methods.remembering(plain, lambda *_: {"odds": jnp.nan}), "state/memory/odds was not"),
        (plain._replace(setup=lambda *_: {"matrix": jnp.nan}), "setup/matrix was not finite"),
    ]:
        best = training.train(KEY, method, small.graph, small.labels, split).checkpoint
        assert best.diverged and cause in best.failure.describe()


def test_minibatches_reach_each_step_and_their_losses_are_averaged(small):
    def terms(key, params, task, epoch, batch):
        return {"batch": batch + 10.0 * epoch + 0 * params["params"]["layer0"]["bias"].sum()}

    batches = methods.Minibatches(lambda key, task: (3, jnp.array([1.0, 2.0, 6.0, 99.0])))
    method = methods.descend(models.LogReg(3), methods.Training(2, select="last"), terms, batches)
    split = data.splits.by_budget(KEY, small.labels, 60)
    best = training.train(KEY, method, small.graph, small.labels, split, history=True).checkpoint
    assert best.history["loss_batch"].tolist() == [3, 13]
    assert best.state.opt_state[1][0].count == 6


def test_extras_need_a_folder_and_overwrite_nothing(run_cheaply, tmp_path):
    with pytest.raises(UserError, match="give `out`"):
        run_cheaply(options={"history": True})
    run_cheaply(options={"out": tmp_path})
    (tmp_path / "history.csv").write_text("mine")
    with pytest.raises(UserError, match="would be overwritten"):
        run_cheaply(options={"out": tmp_path, "history": True})
    with pytest.raises(UserError, match="no predictions"):
        sweeps.load_predictions(tmp_path, 0)
