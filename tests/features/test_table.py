import numpy as np
import pandas as pd
import scipy.special
import scipy.stats

from glnoise import sweeps
from glnoise.features import embeddings
from glnoise.features.encodings import encoded
from glnoise.features.fitted import Estimates
from glnoise.features.flows import flows
from glnoise.graph.records import EdgeRecords


def test_flows_match_pandas():
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(0, 20, (300, 2)), columns=["source", "target"])
    edges["x"] = np.where(rng.random(300) < 0.1, np.nan, rng.lognormal(size=300))
    records = EdgeRecords(edges["source"], edges["target"], edges[["x"]].to_numpy(), ("x",), True)
    statistics = ["size", "sum", "mean", lambda x: x.std(ddof=0), "max"]
    into, out = (edges.groupby(end)["x"].agg(statistics).to_numpy() for end in ("target", "source"))
    expected = np.c_[into, out, ((into - out) / (into + out))[:, :2]]
    np.testing.assert_allclose(flows(records, 20)[:, :-1], expected, atol=1e-9)


def test_normal_scores_are_those_of_the_ranks_and_apply_to_other_rows():
    x, first = np.random.default_rng(0).poisson(3, (200, 2)), Estimates()
    scores = embeddings.normal_scores(x, first)
    expected = scipy.special.ndtri((scipy.stats.rankdata(x, axis=0) - 0.5) / 200)
    np.testing.assert_allclose(scores, expected, atol=1e-6)
    again = embeddings.normal_scores(np.r_[x[:3], [[99, -99]]], Estimates(first.kept))
    assert (again[:3] == scores[:3]).all() and np.isfinite(again).all()


def test_the_setting_gives_a_method_the_encoded_features(small):
    def run(dataset, features):
        settings = {"*": {"features": features, "epochs": 5}}
        rows = sweeps.sweep(dataset, sweeps.NoisyGL(), ["gcn"], sweeps.Grid(), settings=settings)
        return rows[["val_accuracy", "test_accuracy", "test_macro_f1"]].to_numpy().tolist()

    assert run(small, "table") == run(encoded(small, "table"), "given")
    assert encoded(small, "table").features.shape[1] > small.features.shape[1]
