import pandas as pd

from tests.estimator.payments import among, payments


def test_a_model_that_was_fitted_predicts_in_another_process(start, finish, tmp_path):
    nodes, edges = payments(200)
    graphs = {"old": among(nodes[:150], edges), "new": (nodes.drop(columns="label"), edges)}
    for name, tables in graphs.items():
        (tmp_path / name).mkdir()
        for stem, table in zip(("nodes", "edges"), tables, strict=True):
            table.to_csv(tmp_path / name / f"{stem}.csv", index=False)
    old, new, model, out = (tmp_path / name for name in ("old", "new", "model", "out"))
    settings = "--methods=mlp", "--set=features=table", "--epochs=30"
    finish(start("fit", f"--dataset={old}", f"--out={model}", *settings))
    finish(start("predict", f"--dataset={new}", f"--model={model}", f"--out={out}"))
    found = pd.read_csv(out / "predictions.csv")
    assert found["node"].tolist() == nodes["id"].tolist()
    assert (found["predicted_label"] == nodes["label"]).mean() > (nodes["label"] == "legit").mean()
