import dataclasses

import jax
import numpy as np
import pytest

from glnoise import sweeps
from glnoise.errors import UserError
from glnoise.methods import Method, Recipe
from glnoise.problems.nodes.splitter import Splitter
from glnoise.sweeps import chunks

GRID = sweeps.Grid(budgets=[60], splits=1, inits=2)
BARELY_LEARNING = {"*": {"epochs": 10}, "logreg": {"lr": 1e-6}}


def search(dataset, out, methods=("logreg",), **options):
    execution = sweeps.Execution(progress=False)
    sweep = sweeps.Sweep([dataset], sweeps.Curves(), GRID, execution=execution, score_test=False)
    candidates = sweeps.configure(methods, sweeps.Curves(), [BARELY_LEARNING])
    return sweeps.tune(sweep, candidates, out, **options)


@pytest.mark.parametrize("kind", ["grid", "optuna"])
def test_each_method_gets_the_budget_and_its_best_trial(small, tmp_path, kind):
    results = search(small, tmp_path, ["logreg", "labelprop_nl"], trials=10, search=kind)
    runs = sweeps.load_runs(tmp_path)
    assert [result.trials for result in results] == [10, 10]
    assert runs[["test_accuracy", "test_macro_f1"]].isna().all(axis=None)
    logreg = results[0]
    means = runs[runs.method.str.startswith("logreg")].groupby("method").val_accuracy.mean()
    assert logreg.accuracy == means.max() > logreg.accuracy_before + 0.1
    stored = sweeps.read_settings(tmp_path / "settings.json")
    assert (
        sweeps.configure(["logreg"], sweeps.Curves(), [stored])[0].settings.items()
        >= logreg.settings.items()
    )
    assert set(stored["logreg"]) == {"epochs", "lr", "weight_decay"}
    again = sweeps.sweep(small, sweeps.Curves(), ["logreg"], GRID, settings=stored)
    assert again.val_accuracy.mean() == logreg.accuracy


def test_test_labels_choose_nothing(small, tmp_path):
    test = Splitter(small, sweeps.Curves(), GRID).split(0, 60).test
    changed = dataclasses.replace(
        small, labels=np.where(test, (small.labels + 1) % 3, small.labels)
    )
    assert search(small, tmp_path / "a", trials=5) == search(changed, tmp_path / "b", trials=5)


def test_numeric_settings_share_a_program_and_divergence_loses(small, tmp_path, monkeypatch):
    compiled, spread = [], chunks.spread
    monkeypatch.setattr(chunks, "spread", lambda *x: compiled.append(x) or spread(*x))
    [best] = search(small, tmp_path, trials=3, space={"lr": [0.1, 1e38]})
    assert best.settings["lr"] == 0.1 and len(compiled) == 1
    assert (sweeps.load_runs(tmp_path).status == "failed").sum() == 2


def test_a_second_search_keeps_the_first_ones_file(small, tmp_path):
    search(small, tmp_path, trials=2, space={"lr": [0.1]})
    first = (tmp_path / "settings.json").read_text()
    search(small, tmp_path, trials=2, space={"lr": [0.2]})
    assert [path.read_text() for path in tmp_path.glob("settings-*.json")] == [first]


def test_each_trial_prepares_with_its_own_settings(small, tmp_path):
    def guess(num_classes, schedule, *, choice=0.5):
        def predict(state, task):
            return jax.nn.one_hot(np.zeros(400, int) + task.prepared, num_classes)

        method = Method(lambda *_: 0, lambda *_: (0, {}), predict, schedule)
        return method._replace(prepare=lambda graph: np.int32(choice))

    catalogue = sweeps.Catalogue().add(methods={"guess": Recipe(guess, None)})
    sweep = sweeps.Sweep([small], sweeps.Curves(), GRID, catalogue=catalogue, score_test=False)
    candidates = sweeps.configure(["guess"], sweeps.Curves(), catalogue=catalogue)
    sweeps.tune(sweep, candidates, tmp_path, trials=2, space={"choice": [1.5]})
    validation = small.labels[Splitter(small, sweeps.Curves(), GRID).split(0, 60).validation]
    shares = np.repeat(np.bincount(validation)[:2] / len(validation), 2)
    np.testing.assert_allclose(sweeps.load_runs(tmp_path).val_accuracy, shares, atol=1e-6)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"rl": [0.1]}, "Unknown setting"),
        ({"lr": sweeps.Range(0, 1, log=True)}, "above 0"),
        ({"epochs": sweeps.Range(1, 9)}, "not continuous"),
        ({"lr": [-1]}, "above 0"),
    ],
)
def test_a_faulty_space(small, tmp_path, space, message):
    with pytest.raises(UserError, match=message):
        search(small, tmp_path, space=space)
