"""Training in rounds, each on more pseudo-labels, and the choice among the rounds."""

from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp

from glnoise.methods.base import Array, Method, Round, Schedule, Task, Terms
from glnoise.methods.blocks.stages import unselected
from glnoise.methods.blocks.terms import given_label_loss
from glnoise.methods.supervised import Training, TrainState, supervised
from glnoise.models import Model
from glnoise.runtime.batching import when


class _HasRound(Protocol):
    @property
    def round(self) -> Round: ...


State = TypeVar("State", bound=_HasRound)


class Rounds(NamedTuple, Generic[State]):
    """One run of a method of rounds. Its state holds the latest `round`, and whatever it likes.

    Attributes:
      start: What round 0 learns from.
      relabel: `(key, state) -> state`. Changes the labels, by the latest network.
      learn: `(key, state) -> state`. Trains on them, and fills in the parameters and logits.
    """

    start: State
    relabel: Callable[[Array, State], State]
    learn: Callable[[Array, State], State]


def with_labels(task: Task, labels: Array) -> Task:
    """The task of learning these labels, given and pseudo alike."""
    return task._replace(labels=labels, train=labels >= 0, max_train=None)


def unlabelled(labels: Array, task: Task) -> Array:
    """The nodes that have neither a given label nor a pseudo-label."""
    return task.others & (labels < 0)


def from_snapshot(
    key: Array, model: Model, training: Training, task: Task, epochs: int
) -> tuple[Round, Callable[[Array, Round], Round]]:
    """A briefly trained network, and a function that trains it further on a round's labels."""
    plain = supervised(model, training)
    snapshot = task.fit(key, unselected(plain, epochs), task)
    params = snapshot.state.params

    def retrain(key: Array, latest: Round) -> Round:
        start = TrainState(params, training.optimiser().init(params))
        student = plain._replace(init=lambda key, task: start)
        best = task.fit(key, student, with_labels(task, latest.labels))
        return latest._replace(logits=plain.logits(best, task), params=best.state.params)

    return Round(task.labels, plain.logits(snapshot, task), params), retrain


def best_round(
    begin: Callable[[Array, Task], Rounds],
    rounds: int,
    select: str,
    candidates: Callable[[Array, Task], Array] = lambda labels, task: task.others,
) -> Method:
    """Learns from the given labels, then `rounds` times relabels and learns again.

    An epoch of the resulting method is a round, so the one loop chooses among them on validation.

    Args:
      begin: `(key, task) -> Rounds`.
      rounds: How many follow round 0.
      select: The selection rule.
      candidates: The nodes that a round may label, given the labels so far. With none left, it
        repeats the round before, and gives validation no further network to choose from.
    """

    def setup(key: Array, task: Task) -> Round:
        first_key, round_key = jax.random.split(key)
        start, relabel, learn = begin(first_key, task)

        def advance(state: State, number: Array) -> State:
            label_key, learn_key = jax.random.split(jax.random.fold_in(round_key, number))
            return learn(learn_key, when(number > 0, lambda: relabel(label_key, state), state))

        def one(state: State, number: Array) -> tuple[State, Round]:
            has_work = (number == 0) | candidates(state.round.labels, task).any()
            state = when(has_work, lambda: advance(state, number), state)
            return state, state.round

        return jax.lax.scan(one, start, jnp.arange(rounds + 1))[1]

    def step(key: Array, shown: Array, task: Task, number: Array) -> tuple[Array, Terms]:
        shown = jnp.minimum(number, rounds)
        own = with_labels(task, task.derived.labels[shown])
        return shown, {"supervised": given_label_loss(task.derived.logits[shown], own)}

    return Method(
        lambda key, task: jnp.int32(0),
        step,
        lambda shown, task: task.derived.logits[shown],
        Schedule(rounds + 1, select=select),
        setup=setup,
        # What nothing reads is never stored, so a sweep holds only the latest round's parameters.
        rounds=lambda derived: derived._replace(params=None),
        params=lambda best: jax.tree.map(lambda x: x[best.state], best.derived.params),
    )
