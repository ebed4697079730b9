"""The splits and settings of the few-labels and pseudo-labels protocols."""

import dataclasses
import itertools
import types

import jax
import numpy as np
import pytest
import scipy.sparse

from glnoise import data, sweeps
from glnoise.data import splits
from glnoise.errors import UserError

KEY = jax.random.key(0, impl="rbg")
FEW, PSEUDO = sweeps.FewLabels(), sweeps.PseudoLabels()


def test_a_covering_split_is_uniform_among_those_that_cover(quickly):
    labels = np.array([0, 0, 0, 0, 0, 1, 1, 2, -1, 3])
    trainable = labels != 3

    def draw(key):
        return splits.covering(key, labels, 5, 2, num_classes=4, trainable=trainable)

    draws = quickly(lambda: jax.lax.map(draw, jax.random.split(jax.random.key(0), 3000)))()
    train, validation, test = np.array(draws)
    assert (validation.sum(axis=1) == 2).all() and test[:, 9].all()
    assert (1 * train + validation + test == (labels >= 0)).all()
    covers = [c for c in itertools.combinations(range(8), 5) if len(set(labels[[*c]])) == 3]
    found, counts = np.unique(np.nonzero(train)[1].reshape(-1, 5), axis=0, return_counts=True)
    assert [*map(tuple, found)] == covers
    np.testing.assert_allclose(counts, 3000 / len(covers), rtol=0.35)
    # Taking one node of each class, and then two more, would give 2/5 here.
    assert train[:, 5:7].all(axis=1).mean() == pytest.approx(1 / 3, abs=0.03)


def test_too_few_labels_to_cover_give_no_split(small, quickly):
    split = quickly(lambda: splits.covering(KEY, np.arange(6) % 3, 2, 1, num_classes=3))()
    assert not split.train.any()
    with pytest.raises(UserError, match="2 labels cannot cover the 3 classes"):
        FEW.check_budget(small, 2)


@pytest.mark.parametrize(
    ("name", "nodes", "budgets"),
    [
        ("cora", 2708, [13, 27, 54]),
        ("citeseer", 3327, [16, 33, 66]),
        ("pubmed", 19717, [5, 11, 19]),
        ("amazon_cs", 13752, [20, 27, 34]),
        ("amazon_photo", 7650, [11, 15, 19]),
    ],
)
def test_the_budgets_are_those_of_grafn(name, nodes, budgets):
    dataset = types.SimpleNamespace(published_name=name, num_nodes=nodes)
    assert FEW.default_budgets(dataset) == budgets


def test_label_rates_round_down():
    assert sweeps.Grid(label_rates=[0.001, 0.57, 1.999]).budgets_on(10_000) == [1, 57, 199]
    for wrong in ({"label_rates": [0]}, {"label_rates": []}, {"label_rates": [1], "budgets": [5]}):
        with pytest.raises(UserError, match="label rate"):
            sweeps.Grid(**wrong)


def test_few_labels_validates_on_a_tenth_and_always_leaves_three_sets(small, quickly):
    def sizes(labels, budget, trainable):
        dataset = types.SimpleNamespace(labels=labels, num_nodes=400, num_classes=3)
        return [mask.sum() for mask in FEW.split(KEY, dataset, budget, trainable)]

    sizes, known, some = quickly(sizes), small.labels >= 0, np.arange(400) < 100
    assert sizes(small.labels, 12, known) == [12, 38, known.sum() - 50]
    for budget in (12, 400):
        # Few nodes have a true label, and then few have a given one.
        assert all(sizes(np.where(some, small.labels, -1), budget, known & some))
        assert all(sizes(small.labels, budget, known & some))


def test_pseudo_labels_splits_at_random_unless_the_public_split_is_usual(quickly):
    dataset = data.generate(nodes=210, classes=3)
    public = np.arange(210) % 3 == np.arange(3)[:, None]
    cora = dataclasses.replace(dataset, name="cora", public_split=public, is_published=True)
    assert (PSEUDO.default_budgets(dataset), PSEUDO.default_budgets(cora)) == ([10], [])
    assert PSEUDO.preprocess(dataset) is dataset
    assert abs(PSEUDO.preprocess(cora).features).sum(axis=1).max() == pytest.approx(1)
    assert sweeps.PseudoLabels(public=False).default_budgets(cora) == [10]
    drawn, fixed = quickly(lambda: [PSEUDO.split(KEY, own, 10, True) for own in (dataset, cora)])()
    assert np.sum(drawn, axis=1).tolist() == [10, 31, 169]
    np.testing.assert_array_equal(fixed, public)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_only_rows_that_sum_to_over_one_are_normalised(form):
    rows = form([[1.0, 3.0], [0.2, 0.3], [0.0, 0.0], [-3.0, 1.0]])
    dataset = data.Dataset.from_arrays("four", rows, scipy.sparse.eye_array(4, k=1), [0, 1, 0, 1])
    scaled = scipy.sparse.csr_array(FEW.preprocess(dataset).features).toarray()
    np.testing.assert_allclose(scaled, [[0.25, 0.75], [0.2, 0.3], [0, 0], [-0.75, 0.25]], 1e-6)


GRAFN = "lr weight_decay label_consistency node_consistency confidence weak temperature"
GRAND = "steps samples temperature consistency input_dropout dropout lr"
VIEWS = "first_features first_edges second_features second_edges pre_lr"
GRACE = f"{VIEWS} embedding prelu temperature pre_epochs"
CPL = "per_round rounds view_features view_edges view_noise"
FIT = "hidden lr weight_decay decay_on epochs patience"
PUBLISHED = [
    (FEW, "grafn grafn_pseudo", GRAFN, {
        "cora": (0.001, 5e-4, 1.0, 0.5, 0.9, 0.2, 0.1),
        "citeseer": (0.001, 1e-2, 0.5, 2.0, 0.9, 0.4, 0.1),
        "pubmed": (0.1, 5e-4, 0.5, 1.0, 0.9, 0.2, 0.1),
        "amazon_cs": (0.005, 1e-2, 0.5, 0.5, 0.8, 0.2, 0.1),
        "amazon_photo": (0.1, 1e-2, 1.0, 0.5, 0.8, 0.2, 0.1),
    }),
    (FEW, "grand", GRAND, {  # All but the consistency, which validation chose.
        "cora": (8, 4, 0.5, 0.1, 0.5, 0.5, 0.01),
        "citeseer": (2, 2, 0.3, 0.1, 0, 0.2, 0.01),
        "pubmed": (5, 4, 0.2, 0.1, 0.6, 0.8, 0.2),
    }),
    (FEW, "grace", GRACE, {
        "cora": (0.3, 0.2, 0.4, 0.4, 5e-4, 128, False, 0.4, 200),
        "citeseer": (0.3, 0.2, 0.2, 0, 1e-3, 256, True, 0.9, 200),
        "pubmed": (0, 0.4, 0.2, 0.1, 1e-3, 256, False, 0.7, 1500),
    }),
    (FEW, "bgrl", VIEWS, {
        "amazon_cs": (0.2, 0.5, 0.1, 0.4, 5e-4),
        "amazon_photo": (0.1, 0.4, 0.2, 0.1, 1e-4),
    }),
    (FEW, "sgc", "lr weight_decay", {
        "cora": (0.2, 1.3e-5),
        "citeseer": (0.2, 2.35e-5),
        "pubmed": (0.2, 7.4e-5),
        "amazon_cs": (0.2, 5e-6),
    }),
    (FEW, "mlp glp igcn cotraining", FIT, {"cora": (16, 0.01, 5e-4, "", 1000, 200)}),
    (FEW, "self_training m3s", FIT, {"cora": (128, 0.01, 1e-5, "", 1000, 200)}),
    (FEW, "cgpn", FIT, {"cora": (128, 0.1, 0.01, "", 1000, 200)}),
    (PSEUDO, "cpl cpl_random:gat", CPL, {
        "cora": (100, 25, 0.1, 0.1, 0.1),
        "citeseer": (70, 30, 0.05, 0.05, 0.05),
        "pubmed": (1000, 20, 0.1, 0.1, 0.1),
        "amazon_photo": (200, 35, 0.1, 0.1, 0.1),
        "lastfm_asia": (400, 20, 0.2, 0.2, 0.2),
    }),
    (PSEUDO, "drgst", "threshold patience", {
        "cora": (0.5, 200),
        "citeseer": (0.2, 200),
        "amazon_photo": (0.9, 200),
        "lastfm_asia": (0.53, 200),
    }),
    (PSEUDO, "gcn gat sage_gcn cpl:appnp", FIT, {"cora": (128, 0.001, 5e-4 / 3, "", 2000, 500)}),
    (PSEUDO, "m3s_logits", FIT, {"cora": (128, 0.001, 5e-4, "", 2000, 200)}),
    (PSEUDO, "gcn cpl", "dropout input_dropout self_loops", {"cora": (0.3, 0, 2)}),
]  # fmt: skip


@pytest.mark.parametrize(("protocol", "methods", "names", "table"), PUBLISHED)
def test_the_settings_are_the_published_ones(protocol, methods, names, table):
    for candidate in sweeps.configure(methods.split(), protocol):
        for dataset, values in table.items():
            settings = protocol.settle(candidate, dataset).settings
            assert tuple(settings[name] for name in names.split()) == values, dataset


def test_a_variant_keeps_its_change_and_takes_the_rest_from_the_dataset():
    candidates = sweeps.configure(["gcn", "cpl:gat", "cpl_random"], PSEUDO)
    variant, *others = sweeps.ablations(candidates)
    settings = PSEUDO.settle(variant, "citeseer").settings
    assert variant.label == "cpl:gat with feature dropout alone" and len(others) == 3
    assert [settings[name] for name in CPL.split()] == [70, 30, 0.05, 0, 0]
    with pytest.raises(UserError, match="no part to leave out of gcn"):
        sweeps.ablations(candidates[:1])
