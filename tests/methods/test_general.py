"""The methods that ignore the graph, against their formulas in NumPy."""

import numpy as np
import pytest

from glnoise import methods, models
from glnoise.methods import METHODS, Training
from tests.methods.one_step import (
    PLAIN,
    C,
    L,
    Y,
    assert_step,
    ce,
    gcn,
    logreg,
    lowest,
    softmax,
    step_at,
)

GCN, LOGREG = models.GCN(C, hidden=8, dropout=0.0), models.LogReg(C)
BACKBONES = pytest.mark.parametrize(
    ("model", "network"), [(GCN, gcn), (LOGREG, logreg)], ids=["gcn", "logreg"]
)


def from_recipe(name, model, **settings):
    return METHODS[name].method(model, C, METHODS[name].settings(model) | settings)


def adapted(params, network):
    p = softmax(network(params["network"]["params"]))[L] @ softmax(params["noise"])
    return {"adapted": -np.log(p[np.arange(len(L)), Y]).mean()}


def test_smodel_learns_through_a_noise_layer_and_predicts_without_it(quickly):
    outcome = step_at(quickly, methods.smodel(GCN, Training(weight_decay=0.1), initial_rate=0.3))
    np.testing.assert_allclose(softmax(outcome.params["noise"]), 0.1 + 0.6 * np.eye(C), 1e-5)
    assert_step(outcome, 0, lambda params: adapted(params, gcn), decay=0.1)
    np.testing.assert_allclose(outcome.logits, gcn(outcome.params["network"]["params"]), atol=1e-5)
    assert not outcome.stages


def test_smodel_can_start_from_a_confusion_matrix(quickly):
    outcome = step_at(quickly, methods.smodel(LOGREG, PLAIN, pre_epochs=7))
    counts = softmax(logreg(outcome.stages[0]["params"]))[L].T @ np.eye(C)[Y]
    expected = counts / counts.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(softmax(outcome.params["noise"]), expected, atol=1e-5)
    assert_step(outcome, 0, lambda params: adapted(params, logreg))
    assert outcome.schedules[0].epochs == 7


@pytest.mark.parametrize(
    ("name", "model", "network", "place"),
    [
        ("forward", GCN, gcn, 1.0),
        ("forward", LOGREG, logreg, 0.4),
        ("backward", GCN, gcn, 1.0),
        ("backward", LOGREG, logreg, 0.4),
    ],
)
def test_correction_trains_a_fresh_network_through_the_anchors(
    name, model, network, place, quickly
):
    build, training = getattr(methods, name), Training(weight_decay=0.1)
    outcome = step_at(quickly, build(model, training, pre_epochs=7, anchor_quantile=1 - place))
    first = softmax(network(outcome.stages[0]["params"]))
    sizes = np.bincount(first.argmax(axis=1), minlength=C)
    anchors = np.argsort(-first, axis=0)[np.round(place * (sizes - 1)).astype(int), np.arange(C)]
    matrix = np.where(sizes[:, None] > 0, first[anchors], np.eye(C))
    assert abs(matrix - matrix.T).max() > 0.05

    def formula(params):
        p = softmax(network(params["params"]))[L]
        if name == "forward":
            return {"corrected": ce(np.log(p @ matrix), Y).mean()}
        return {"corrected": -(np.linalg.pinv(matrix, 1e-6)[Y] * np.log(p)).sum(axis=1).mean()}

    assert_step(outcome, 0, formula, decay=0.1)
    assert outcome.schedules == [Training(epochs=7, weight_decay=0.1)]
    np.testing.assert_allclose(outcome.logits, network(outcome.params["params"]), atol=1e-5)
    assert abs(softmax(outcome.logits) - first).max() > 0.1


def test_dgnn_is_backward_correction_of_a_gin(quickly):
    model = models.MODELS[METHODS["dgnn"].model]
    assert model is models.GIN
    outcome = step_at(
        quickly, from_recipe("dgnn", model, hidden=8, layers=1, dropout=0.0, anchor_quantile=0.0)
    )
    log_p = np.log(softmax(np.float64(outcome.logits)))[L]
    expected = -(outcome.derived[Y] * log_p).sum(axis=1).mean()
    np.testing.assert_allclose(outcome.terms["corrected"], expected, rtol=1e-3)
    assert abs(expected - ce(log_p, Y).mean()) > 0.01


def both(params, network):
    return [network(params[name]["params"])[L] for name in ("first", "second")]


@pytest.mark.parametrize(
    ("model", "network", "disagreement"), [(GCN, gcn, False), (LOGREG, logreg, True)]
)
def test_coteaching_learns_from_the_peers_choice(model, network, disagreement, quickly):
    method = methods.coteaching(model, PLAIN, forget_rate=0.5, ramp=10, disagreement=disagreement)
    outcome = step_at(quickly, method, [0, 4, 10, 50])
    z = both(outcome.params, network)
    pool = np.flatnonzero((z[0].argmax(1) != z[1].argmax(1)) | (not disagreement))
    assert (len(pool) < len(L)) == disagreement

    for index, percent in enumerate([100, 80, 50, 50]):
        easy = [pool[lowest(ce(own, Y)[pool], len(pool) * percent // 100)] for own in z]
        assert percent == 100 or set(easy[0]) != set(easy[1])

        def formula(params, easy=easy):
            first, second = (ce(own, Y) for own in both(params, network))
            return {"first": first[easy[1]].mean(), "second": second[easy[0]].mean()}

        assert_step(outcome, index, formula)
    np.testing.assert_allclose(outcome.logits[L], z[0], atol=1e-5)


@BACKBONES
def test_jocor_keeps_the_smallest_joint_losses(model, network, quickly):
    method = methods.jocor(model, PLAIN, agreement=0.7, forget_rate=0.5, ramp=6, exponent=2.0)
    outcome = step_at(quickly, method, [0, 2, 5, 6])

    def parts(params):
        first, second = both(params, network)
        p, q = softmax(first), softmax(second)
        gap = (p * np.log(p / q) + q * np.log(q / p)).sum(axis=1)
        return 0.3 * (ce(first, Y) + ce(second, Y)), 0.7 * gap

    fit, gap = parts(outcome.params)
    assert set(lowest(fit + gap, 10)) != set(lowest(fit, 10))
    for index, count in enumerate([20, 18, 15, 10]):

        def formula(params, count=count):
            means = [part[lowest(fit + gap, count)].mean() for part in parts(params)]
            return dict(zip(["supervised", "agreement"], means, strict=True))

        assert_step(outcome, index, formula)
    np.testing.assert_allclose(outcome.logits[L], both(outcome.params, network)[0], atol=1e-5)


@pytest.mark.parametrize("name", ["sce", "apl"])
def test_a_robust_method_trains_on_its_loss(name, quickly):
    method = from_recipe(name, models.LogReg, alpha=0.3, beta=0.7, weight_decay=0.0)

    def formula(params):
        z = logreg(params["params"])[L]
        active = ce(z, Y) / (sum(ce(z, c) for c in range(C)) if name == "apl" else 1)
        reverse = -np.log(1e-4) * (1 - np.exp(-ce(z, Y)))
        return {"supervised": (0.3 * active + 0.7 * reverse).mean()}

    assert_step(step_at(quickly, method), 0, formula)
