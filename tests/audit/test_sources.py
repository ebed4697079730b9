"""Several sources, the user's own backbones, and the detectors on arrays."""

import numpy as np
import pandas as pd
import pytest
from cleanlab.filter import find_label_issues

from glnoise import audit, data, inputs, sweeps
from glnoise.data import votes
from glnoise.errors import UserError

RATES = {"expert": 0.05, "model": 0.3, "rule": 0.45}


@pytest.fixture(scope="module")
def said(workspace):
    truth, rng = workspace.dataset.labels, np.random.default_rng(0)
    moves = rng.integers(1, 3, (3, 900)) * (rng.random((3, 900)) < np.c_[[*RATES.values()]])
    return np.where(rng.random((3, 900)) < 0.3, -1, (truth + moves) % 3)


def test_the_graph_and_the_sources_quality_beat_the_vote(said, workspace, auditor_of):
    truth, table = workspace.dataset.labels, pd.DataFrame(dict(zip(RATES, said, strict=True)))
    found = auditor_of(workspace.dataset, labels=table.mask(table < 0)).audit()
    has_one = (said >= 0).any(axis=0)
    corrected = found.predictions["corrected_label"].astype(int)
    plain = votes.one_hot(said, 3).sum(axis=0).argmax(axis=1)
    by_quality = votes.dawid_skene(said, np.ones((900, 3))).argmax(axis=1)
    errors = [(x != truth)[has_one].mean() for x in (corrected, by_quality, plain)]
    assert 2 * errors[0] < errors[1] < errors[2]
    assert found.sources["source"].tolist() == list(RATES)
    np.testing.assert_allclose(1 - found.sources["accuracy"], [*RATES.values()], atol=0.12)


def test_a_backbone_of_ones_own_gets_its_weight(case, auditor_of):
    dataset = case.workspace.dataset
    p = 0.02 + 0.94 * votes.one_hot(dataset.labels, 3)
    table = pd.DataFrame(p, columns=["p_0", "p_1", "p_2"]).rename_axis("node").iloc[::-1, ::-1]
    found = auditor_of(dataset, labels=case.labels, backbones={"oracle": table}).audit()
    assert found.backbones["backbone"][0] == "oracle (own)"
    assert (
        found.backbones["weight"].idxmax() == 0 and (found.suspects.index[:60] < 60).mean() > 0.95
    )
    for odd, message in [(p[1:], "needs the shape"), (np.log(p), "sum to one")]:
        with pytest.raises(UserError, match=message):
            audit.Auditor(dataset, backbones={"odd": odd})


@pytest.mark.parametrize("detector", ["stacked", "confident", "beta"])
def test_detectors_take_plain_arrays(detector, case):
    scores, flagged = audit.find_label_issues(case.given, case.out_of_fold, detector=detector)
    assert scores[:60].mean() > 3 * scores[60:].mean()
    assert flagged[:60].sum() > 2 * flagged[60:].sum() + 20
    if detector == "confident":
        assert (flagged != find_label_issues(case.given, case.out_of_fold, n_jobs=1)).sum() < 3


def test_a_table_gives_labels_to_a_graph_without_any(tmp_path):
    guess = ["cat", "dog"] * 15
    nodes = pd.DataFrame({"id": range(30), "size": np.sqrt(np.arange(30)), "guess": guess})
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    (tmp_path / "edges.csv").write_text("source,target\n0,1\n")
    rows = (f"{node}\t{guess[node]}\t{'?' if node else 'cat'}" for node in range(30))
    (tmp_path / "said.tsv").write_text("\n".join(["Export 2", "ID\tann\tbob", *rows]))
    dataset = audit.Auditor(tmp_path, labels=tmp_path / "said.tsv", unlabelled=["?"]).dataset
    assert dataset.class_names == ("cat", "dog") and dataset.labels.tolist() == [0, 1] * 15
    # As a feature, it would vouch for every label.
    assert [encoder.column for encoder in dataset.schema.encoders] == ["size"]
    with pytest.raises(UserError, match="row 1: this node has another label"):
        inputs.read_sources(pd.DataFrame({"node": [3, 3], "label": ["cat", "dog"]}), dataset)


def test_gpt35s_labels_for_cora(real_graph):
    for dataset in map(real_graph, ["cora", "cora_gnn_benchmark"]):
        assert (data.gpt35(dataset) != dataset.labels).sum() == 875
    cora, grid = real_graph("cora"), sweeps.Grid(["gpt35"], splits=1)
    [problem] = sweeps.Sweep([cora], sweeps.NoisyGL(), grid).problems
    [run] = grid.runs(problem.budgets, False)
    is_given = np.any(problem.split(0, run.budget)[:2], axis=0)
    assert (problem.corrupt(run) == np.where(is_given, data.gpt35(cora), cora.labels)).all()
    with pytest.raises(UserError, match="are for cora"):
        data.gpt35(data.generate(nodes=50))
