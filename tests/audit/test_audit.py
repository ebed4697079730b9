import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

from glnoise import audit, inputs
from glnoise.audit import run
from glnoise.errors import UserError


@pytest.fixture(autouse=True)
def reuse_compiled(workspace, monkeypatch):
    real = run.Workspace
    monkeypatch.setattr(
        run, "Workspace", lambda x, n: workspace if x.num_nodes == 900 else real(x, n)
    )


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_the_files_keep_ids_and_classes_as_text(case, tmp_path):
    ids = np.array(["=1+1", "<b>", "007", "-5", *(f"n{n}" for n in range(4, 900))], object)
    labels = np.where(np.arange(900) == 700, 3, case.labels)
    dataset = dataclasses.replace(
        case.workspace.dataset,
        labels=labels,
        num_classes=4,
        class_names=("NA", "<i>", "$x^$", "lone"),
    )
    found = audit.audit(dataclasses.replace(dataset, ids=ids), seed=np.int64(0), out=tmp_path)
    suspects, predictions = table(tmp_path / "suspects.csv"), table(tmp_path / "predictions.csv")
    assert list(suspects) == ["node", "given_label", "suggested_label", "score", "flagged"]
    assert len(suspects) == 601 and suspects["score"][:600].astype(float).is_monotonic_decreasing
    # The class of one label cannot be judged.
    assert suspects.iloc[600].tolist() == ["n700", "lone", "", "", "False"]
    assert predictions["node"][:4].tolist() == ["'=1+1", "<b>", "007", "-5"]
    truth = np.array(dataset.class_names)[case.workspace.dataset.labels]
    assert (predictions["predicted_label"] == truth).mean() > 0.9
    flagged = found.suspects[found.suspects["flagged"]]
    assert (flagged.index < 60).mean() > 0.85 and len(flagged) > 50
    assert (flagged["suggested_label"] == truth[flagged.index]).mean() > 0.85
    assert str(found).count("'lone'") == 1 and not found.suspects.loc[700, "flagged"]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;i&gt;" in page and "<i>" not in page and "<b>" not in page
    confusion = found.confusion
    assert confusion["share"].between(confusion["low"], confusion["high"]).all()

    # A second audit replaces the first, but never a user's notes.
    random = np.random.default_rng(0).integers(3, size=900)
    nothing = audit.audit(
        case.workspace.dataset, labels=random, costs=audit.Costs(1, 1), out=tmp_path
    )
    assert "learned nothing" in str(nothing) and nothing.advice is None
    assert set(table(tmp_path / "suspects.csv")["flagged"]) == {"False"}
    assert json.loads((tmp_path / "audit.json").read_text())["noise_rate"] is None
    assert not any(tmp_path.glob("figures/*"))
    with (tmp_path / "suspects.csv").open("a") as file:
        file.write("checked up to here\n")
    with pytest.raises(UserError, match="was edited"):
        audit.audit(dataset, out=tmp_path)


def test_labels_alone_bound_the_noise_only_from_below(workspace):
    # A source that errs by the features: what it calls class 1 is half of class 0 too.
    truth, x = workspace.dataset.labels, workspace.dataset.features
    given = np.where((truth == 0) & (x[:, 0] > np.median(x[truth == 0, 0])), 1, truth)
    found = audit.audit(workspace.dataset, labels=given)
    assert found.noise_rate.low <= np.mean(given != truth) and found.noise_rate.high == 1
    shares = pd.crosstab(truth, given, normalize="index").to_numpy().ravel()
    assert pd.Series(shares).between(found.confusion["low"] - 0.01, found.confusion["high"]).all()
    assert "at least" in str(found) and "95% interval from" not in str(found)


@pytest.mark.parametrize("name", ["figures/curve.png", "tables/evidence.csv", "audit.json"])
def test_a_users_file_is_neither_deleted_nor_overwritten(name, tmp_path):
    graph = inputs.from_matrices([(0, 1), (1, 2), (2, 3)], "aab ")
    for own in (tmp_path / "out" / name, tmp_path / "other" / "figures" / "curve.csv"):
        own.parent.mkdir(parents=True)
        own.write_text("[1]")
    with pytest.raises(UserError, match="out"):
        audit.audit(graph, out=tmp_path / "out")
    audit.audit(graph, out=tmp_path / "other")
    assert (tmp_path / "out" / name).read_text() == own.read_text() == "[1]"


def test_too_few_labels_for_any_class(tmp_path):
    found = audit.audit(inputs.from_matrices([(0, 1), (1, 2), (2, 3)], "aab "), out=tmp_path)
    assert not found.has_learned and found.predictions["predicted_label"].tolist() == ["a"] * 4


def test_a_graph_without_features(workspace):
    dataset = workspace.dataset
    bare = inputs.from_matrices(dataset.adjacency[:700, :700], dataset.labels[:700])
    guesses = audit.audit(bare).predictions
    assert (guesses["predicted_label"] == guesses["given_label"]).mean() > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detector": "magic"}, "Choose from"),
        ({"labels": np.zeros(5)}, "need the shape"),
        ({"labels": np.zeros((2, 900))}, "one row"),
        ({"seed": -1}, "seed"),
    ],
)
def test_mistakes(workspace, options, message):
    with pytest.raises(UserError, match=message):
        audit.audit(workspace.dataset, **options)
