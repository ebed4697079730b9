import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.base
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from glnoise import Classifier, data, inputs
from glnoise.errors import UserError
from glnoise.estimator import files
from glnoise.estimator.origin import Origin
from tests.estimator.payments import among, payments

NODES, EDGES = payments()
UNLABELLED = NODES.drop(columns="label")
# Fitted to the first 150 customers, by `Classifier(settings={"hidden": 4})`.
STORED = Path(__file__).with_name("format1.glnoise")


@pytest.fixture(scope="module")
def stored():
    return Classifier.load(STORED)


def test_it_ranks_new_nodes_and_loads_unchanged(tmp_path):
    model = Classifier(settings={"epochs": 10}).fit(among(NODES[:450], EDGES))
    p = model.predict_proba((UNLABELLED, EDGES))
    is_fraud = NODES["label"][450:] == "fraud"
    assert model.classes_.tolist() == ["fraud", "legit"]
    assert roc_auc_score(is_fraud, p[450:, 0]) > 0.97
    expected = model.predict_proba(among(UNLABELLED[:450], EDGES))[:, 0].mean()
    assert abs(expected - (NODES["label"][:450] == "fraud").mean()) < 0.04
    model.save(tmp_path / "m")
    assert (Classifier.load(tmp_path / "m").predict_proba((UNLABELLED, EDGES)) == p).all()


def test_a_model_of_format_1_predicts_as_it_did(stored):
    expected = np.loadtxt(STORED.with_suffix(".txt"))
    np.testing.assert_allclose(stored.predict_proba((UNLABELLED, EDGES))[:, 0], expected, atol=2e-3)


def test_order_labels_and_further_columns_change_nothing(stored):
    p = stored.predict_proba((UNLABELLED, EDGES))
    nodes = NODES.assign(label=np.roll(NODES["label"], 1), more=range(600)).iloc[::-1, ::-1]
    other = inputs.from_tables(nodes.rename(columns=str.upper), EDGES.assign(weight=2.0)[::-1])
    np.testing.assert_allclose(stored.predict_proba(other)[::-1], p, atol=1e-3)


def test_a_lone_node_of_a_new_category(stored):
    nodes = pd.DataFrame({"id": ["new"], "spend": [None], "city": ["Kyiv"]})
    table = stored.predict_table((nodes, EDGES[:0]))
    assert [*table] == ["node", "predicted_label", "confidence", "p_fraud", "p_legit"]
    assert table["p_fraud"][0] + table["p_legit"][0] == pytest.approx(1)


def test_a_missing_column_is_named(stored):
    with pytest.raises(UserError, match="nodes lack the columns 'spend'"):
        stored.predict((UNLABELLED.drop(columns="spend"), EDGES))
    with pytest.raises(UserError, match="edges lack 'amount'"):
        stored.predict((UNLABELLED, EDGES.drop(columns="amount")))


def test_a_damaged_or_later_file_is_refused(tmp_path):
    content, file = STORED.read_bytes(), tmp_path / "m"
    for damaged in (content[:-100], content[:9000] + b"\x01\x02" + content[9002:], b""):
        file.write_bytes(damaged)
        with pytest.raises(UserError, match="damaged"):
            Classifier.load(file)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("glnoise-model.json", json.dumps({"format": 2, "glnoise": "9.0"}))
    with pytest.raises(UserError, match="Upgrade"):
        Classifier.load(file)


def test_nothing_else_is_overwritten(stored, tmp_path):
    (tmp_path / "predictions.csv").write_text("node,my notes\n")
    with pytest.raises(UserError, match="is no model"):
        stored.save(tmp_path / "predictions.csv")
    with pytest.raises(UserError, match="other columns"):
        files.write_predictions(pd.DataFrame({"node": [1]}), tmp_path)
    assert (tmp_path / "predictions.csv").read_text() == "node,my notes\n"


def test_conventions_of_scikit_learn(small):
    model = sklearn.base.clone(Classifier("gce:gcn", seed=1).set_params(settings={"epochs": 30}))
    with pytest.raises(NotFittedError):
        model.predict(small)
    y = np.where((np.arange(400) < 200) & (small.labels >= 0), 10 * small.labels, -1)
    assert model.fit(small, y) is model and model.classes_.tolist() == [0, 10, 20]
    is_right = model.predict(small) == 10 * small.labels
    assert model.score(small, y) == is_right[y >= 0].mean() and is_right[200:].mean() > 0.6
    with pytest.raises(UserError, match="cannot be kept"):
        Classifier("labelprop").fit(small)


def test_numbered_nodes_of_another_graph_are_not_taken_for_its_own(small):
    origin, order = Origin.of(small), np.random.default_rng(0).permutation(400)
    edges = small.adjacency[order][:, order]
    other = data.Dataset.from_arrays("other", small.features[order], edges, small.labels[order])
    assert (origin.known(small) == np.arange(400)).all() and (origin.known(other) == -1).all()
