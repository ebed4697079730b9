"""Selection and stopping, on a method that plays back scripted logits."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from glnoise import runtime
from glnoise.methods import Method, Schedule, Task
from glnoise.training import fit

LABELS = jnp.array([0, 0, 0, 0, -1])
TASK = Task(None, jnp.full(5, -1), jnp.zeros(5, bool), LABELS >= 0)
KEY = jax.random.key(0)


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.device)], autouse=True)
def path(request):
    with runtime.using(request.param):
        yield


def scripted(right, margins=None, **schedule):
    """After epoch t, `right[t]` validation nodes are right. Before training, all are."""
    right = jnp.array([4, *right])
    margins = jnp.array([9.0, *(margins or [1.0] * (len(right) - 1))])

    def predict(steps, task):
        score = jnp.where(jnp.arange(5) < right[steps], margins[steps], -1.0)
        return jnp.stack([score, jnp.zeros(5)], axis=1)

    def step(key, steps, task, epoch):
        return steps + 1, {}

    return Method(lambda key, task: 0, step, predict, Schedule(len(right) - 1, **schedule))


@pytest.mark.parametrize(
    ("schedule", "epoch", "epochs_run"),
    [
        ({"select": "accuracy"}, 5, 8),
        ({"select": "accuracy", "patience": 3}, 1, 5),
        ({"select": "accuracy", "patience": 4}, 5, 8),
        ({"select": "loss"}, 6, 8),
        ({"select": "loss", "patience": 2}, 2, 5),
        ({"select": "either"}, 6, 8),
        ({"select": "last"}, 7, 8),
    ],
)
def test_the_selected_epoch(schedule, epoch, epochs_run):
    right = [1, 2, 2, 1, 1, 3, 3, 0]
    best = fit(KEY, scripted(right, **schedule), TASK, LABELS)
    assert (best.epoch, best.state, best.epochs_run) == (epoch, epoch + 1, epochs_run)
    assert best.accuracy == right[epoch] / 4 and not best.diverged


def test_the_penalty_enters_the_validation_loss():
    method = scripted([4, 4, 4], [1.0, 2.0, 3.0], select="loss")
    assert fit(KEY, method, TASK, LABELS).epoch == 2
    assert fit(KEY, method._replace(penalty=lambda steps: steps), TASK, LABELS).epoch == 0


def test_runs_side_by_side_stop_on_their_own():
    def run(right):
        best = fit(KEY, scripted(right, patience=1), TASK, LABELS)
        return best.epoch, best.epochs_run

    results = jax.vmap(run)(jnp.array([[2, 1, 3, 4], [1, 2, 3, 4]]))
    np.testing.assert_array_equal(results, [[0, 3], [2, 4]])


def test_a_run_that_stops_gives_its_slot_to_another():
    lengths, calls = np.array([300] + [20] * 8 + [50] * 3), []

    def run(length):
        def predict(steps, task):
            return jnp.tile(jnp.array([jnp.minimum(steps, length) / 100, 0]), (5, 1))

        def step(key, steps, task, epoch):
            jax.debug.callback(calls.append, epoch + length)
            return steps + 1, {}

        schedule = Schedule(1000, patience=2, select="loss")
        # The penalty makes the loss rise after `length` epochs.
        method = Method(lambda *_: 0, step, predict, schedule, lambda steps: 1.0 * (steps > length))
        return fit(KEY, method, TASK, LABELS).epochs_run

    with runtime.using("gpu", busy_rows=2 * len(LABELS)):
        np.testing.assert_array_equal(jax.vmap(run)(lengths), lengths + 2)
    jax.effects_barrier()
    # Twelve runs that all waited for the longest would take over 3,600 steps.
    assert lengths.sum() < len(calls) < 1300


def test_counted_epochs_need_no_word_from_the_device():
    def run(right):
        return fit(KEY, scripted(right), TASK, LABELS).epoch

    with runtime.using("gpu"):
        program = str(jax.make_jaxpr(jax.vmap(run))(jnp.ones((2, 4))))
    assert "scan[" in program and "while[" not in program


def test_a_non_finite_logit_stops_and_fails_the_run():
    best = fit(KEY, scripted([2, 3, 3, 3], [1.0, np.nan, 1.0, 1.0]), TASK, LABELS)
    assert best.diverged and best.epochs_run == 2


def test_a_method_hears_which_of_its_heads_improved():
    heads = scripted([1, 2, 3]), scripted([3, 1, 1])
    method = Method(
        init=lambda key, task: (0, jnp.zeros(2, int)),
        step=lambda key, state, task, epoch: ((state[0] + 1, state[1]), {}),
        predict=lambda state, task: jnp.stack([head.predict(state[0], task) for head in heads]),
        react=lambda state, task, improved: (state[0], state[1] + improved),
        schedule=Schedule(3),
    )
    best = fit(KEY, method, TASK, LABELS)
    assert best.epoch == 2 and best.state[1].tolist() == [2, 1]


@pytest.mark.parametrize("last_margin", [1.0, np.nan])
def test_a_stage_is_selected_on_the_hidden_labels_and_its_divergence_spreads(last_margin):
    stage = scripted([1, 3, 2], [1.0, 1.0, last_margin])
    stage = stage._replace(
        init=lambda key, task: 0.0,
        predict=lambda steps, task, inner=stage.predict: inner(steps.astype(int), task),
    )
    method = Method(
        init=lambda key, task: task.fit(key, stage, task).state,
        step=lambda key, state, task, epoch: (state, {}),
        predict=stage.predict,
        schedule=Schedule(1),
    )
    best = fit(KEY, method, TASK, LABELS)
    assert best.diverged if np.isnan(last_margin) else (best.accuracy == 0.75 and not best.diverged)
