import numpy as np
import scipy.sparse

from glnoise import data, inputs, sweeps


def test_weights_act_alike_on_a_pruned_graph():
    plain = data.generate(nodes=1500, classes=3, degree=3)
    edges = scipy.sparse.triu(plain.adjacency).tocoo()
    edges.data = np.random.default_rng(0).lognormal(0, 2, edges.nnz)
    weighted = inputs.from_matrices(edges, plain.labels, plain.features)

    def scores(dataset, prune):
        options = {"settings": {"*": {"epochs": 10}}, "execution": sweeps.Execution(prune=prune)}
        rows = sweeps.sweep(dataset, sweeps.NoisyGL(), ["gcn"], sweeps.Grid(), **options)
        return rows[["val_accuracy", "test_accuracy"]].to_numpy().tolist()

    assert scores(weighted, True) == scores(weighted, False) != scores(plain, False)
