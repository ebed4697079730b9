import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from glnoise import data, sweeps
from glnoise.errors import UserError
from glnoise.methods import Method, Recipe, Schedule
from glnoise.problems.nodes.splitter import Splitter


def test_a_class_too_small_for_the_split_is_named():
    dataset = data.generate(nodes=300, classes=3, degree=12)
    labels = np.where(
        (dataset.labels == 1) & (np.cumsum(dataset.labels == 1) > 49), -1, dataset.labels
    )
    dataset = dataclasses.replace(dataset, labels=labels, class_names=("ant", "bee", "cat"))
    with pytest.raises(UserError, match=r"takes 50 .* class 'bee' has 49\."):
        sweeps.Sweep([dataset], sweeps.Pitfalls(), sweeps.Grid())


def test_pitfalls_binarises_only_bags_of_words(small):
    assert sweeps.Pitfalls().preprocess(small).features.max() > 1
    pubmed = dataclasses.replace(small, name="pubmed", is_published=True)
    assert sweeps.Pitfalls().preprocess(pubmed).features.max() == 1
    embedded = dataclasses.replace(pubmed, features=small.features.toarray() - 0.1)
    assert sweeps.Pitfalls().preprocess(embedded).features.max() > 1


def test_given_labels_follow_their_nodes_into_the_component(small):
    study = Splitter(small, sweeps.Pitfalls(5, 5), sweeps.Grid(), small.labels)
    assert study.dataset.num_nodes < 400
    np.testing.assert_array_equal(study.given(0), study.dataset.labels)


@pytest.mark.parametrize(("protocol", "accuracy"), [(None, 1.0), (sweeps.Pitfalls(5, 10), 0.7)])
def test_which_protocol_corrupts_validation_labels(run_sweep, protocol, accuracy):
    dataset = data.generate(nodes=200, classes=3, degree=20)

    def oracle(num_classes, schedule):
        logits = jax.nn.one_hot(dataset.labels, 3)
        return Method(
            lambda *_: jnp.zeros(()), lambda *x: (x[1], {}), lambda *_: logits, Schedule(1)
        )

    catalogue = sweeps.Catalogue().add(methods={"oracle": Recipe(oracle, None)})
    runs = run_sweep(
        ["oracle"],
        dataset=dataset,
        protocol=protocol,
        noise=["pair"],
        options={"catalogue": catalogue},
    )
    assert set(runs.val_accuracy) == {accuracy} and set(runs.test_accuracy) == {1.0}
