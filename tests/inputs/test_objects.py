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
    assert (dataset.adjacency != small.adjacency).nnz == 0
    assert not dataset.records.is_directed and set(dataset.records.weights) == {2.5}


def test_geometric_masks_weights_and_other_tensors():
    torch, geometric = map(pytest.importorskip, ("torch", "torch_geometric"))
    x, edges = torch.tensor([[1.0, 0], [0, 2], [4, 0]]), torch.tensor([[0, 2], [1, 1]])
    data = geometric.data.Data(x.bfloat16(), edges, y=np.array([0, 1, 0]))
    data.edge_weight, data.train_mask = torch.tensor([1.0, 3.0]), torch.tensor([True, True, False])
    dataset = inputs.from_geometric(data)
    assert (dataset.features == x.numpy()).all()
    assert dataset.public_split[0].tolist() == [True, True, False]
    assert dataset.weighted.toarray()[1].tolist() == [0.5, 0, 1.5]
    transposed = torch.sparse_coo_tensor(edges.flip(0), data.edge_weight, (3, 3)).to_sparse_csr()
    other = geometric.data.Data(x.to_sparse_csc(), y=data.y, adj_t=transposed)
    other.train_mask = data.train_mask
    assert inputs.from_geometric(other).checksum == dataset.checksum


def test_a_row_of_zeros_among_one_hot_labels_is_unlabelled():
    dataset = inputs.from_matrices([(0, 1)], np.array([[0, 1], [0, 0], [1, 0]]))
    assert dataset.labels.tolist() == [1, -1, 0]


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
