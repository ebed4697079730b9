import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from glnoise import inputs
from glnoise.errors import UserError


def test_networkx():
    networkx = pytest.importorskip("networkx")
    club = networkx.karate_club_graph()
    for node in club:
        club.nodes[node]["vector"] = np.array([node / 64, 0.5])
    del club.nodes[3]["club"]
    dataset = inputs.from_networkx(networkx.MultiDiGraph(club), label_column="club")
    assert (dataset.adjacency.toarray() == networkx.to_numpy_array(club, weight=None)).all()
    assert dataset.class_names == ("Mr. Hi", "Officer")
    assert dataset.labels[[0, 3, 33]].tolist() == [0, -1, 1]
    assert dataset.features.toarray()[32].tolist() == [0.5, 0.5]


def test_geometric_and_scipy_give_the_dataset_back(small):
    torch, geometric = map(pytest.importorskip, ("torch", "torch_geometric"))
    graph = small.graph
    data = geometric.data.Data(
        torch.tensor(graph.nodes, requires_grad=True),
        torch.tensor(np.stack([graph.senders, graph.receivers])),
        y=torch.tensor(small.labels)[:, None],
    )
    assert inputs.from_geometric(data).checksum == small.checksum
    data.x = data.x.to_sparse()
    assert inputs.from_geometric(data).checksum == small.checksum
    weighted = 2.5 * scipy.sparse.triu(small.adjacency)
    dataset = inputs.from_matrices(weighted, small.labels, small.features)
    assert dataset.checksum == small.checksum and "Edge weights are dropped." in dataset.notes


def test_a_frame_of_numbers_with_an_index_for_ids():
    nodes = pd.DataFrame({"label": [10, np.nan, 2], "name": list("abc")})
    dataset = inputs.from_tables(nodes, pd.DataFrame([(0, 2), (1, 2)]))
    assert dataset.class_names == ("2", "10") and dataset.labels.tolist() == [1, -1, 0]
    assert dataset.ids.tolist() == ["0", "1", "2"] and dataset.num_edges == 2


@pytest.mark.parametrize("wrap", [list, jnp.array, lambda x: np.array(x)[:, None]])
def test_labels_in_any_container(wrap):
    dataset = inputs.from_matrices([(0, 1), (2, 3)], wrap([0, 1, -1, 1]))
    assert dataset.labels.tolist() == [0, 1, -1, 1] and dataset.adjacency[0, 1] == 1


def test_ids_must_differ():
    with pytest.raises(UserError, match="different id"):
        inputs.from_matrices([(0, 1)], "ab", ids=[1, 1])
