import numpy as np

from glnoise import audit, data
from glnoise.audit.copies import Copies
from glnoise.methods.blocks.ridge import left_out


def test_copies_are_rare_equal_rows():
    x = np.random.default_rng(0).normal(size=(30, 3))
    x[[7, 9]], x[20], x[10:19], x[25:28] = x[2], x[21], x[19], 0
    groups = {frozenset(row[row >= 0]) for row in Copies.among(x).groups}
    assert groups == {frozenset({2, 7, 9}), frozenset({20, 21})}


def test_a_group_is_scored_by_a_fit_without_any_of_its_labels():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(40, 5)).astype(np.float32), rng.integers(0, 3, 40)
    labels[8], groups, penalty = -1, np.array([[0, 5, 8], [2, 3, -1]]), np.float32([0.5])
    scores, x = left_out(rows, labels, 3, penalty, groups), np.c_[rows, np.ones(40)]
    for group in ([0, 5], [2, 3], [39]):
        kept = (labels >= 0) & ~np.isin(np.arange(40), group)
        gram = x[kept].T @ x[kept] + 0.5 * np.eye(6)
        kernel = np.linalg.solve(gram, x[kept].T @ np.eye(3)[labels[kept]])
        np.testing.assert_allclose(scores[np.array(group)], x[group] @ kernel, atol=1e-4)


def test_copies_do_not_vouch_for_each_other():
    once = data.generate(nodes=300, classes=3, signal=3.0, homophily=0.9)
    is_wrong, edges = np.arange(300) % 10 == 0, np.array(once.adjacency.nonzero())
    labels = np.tile((once.labels + is_wrong) % 3, 2)
    edges = np.c_[edges, edges + 300, edges + np.array([[0], [300]])]
    features = np.tile(once.features, (2, 1))
    found = audit.audit(data.Dataset.from_arrays("twice", features, edges, labels))
    assert "600 nodes have the same features" in str(found)
    assert is_wrong[found.suspects.index[:60] % 300].mean() > 0.8
