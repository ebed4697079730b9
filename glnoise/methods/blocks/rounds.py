"""Training in rounds, each on more pseudo-labels, and the choice among the rounds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from glnoise.methods.base import Array, Method, Round, Schedule, State, Task, Terms
from glnoise.methods.blocks.stages import unselected
from glnoise.methods.blocks.terms import given_label_loss
from glnoise.methods.supervised import Descent, Params, Training, supervised
from glnoise.models import Model
from glnoise.runtime.batching import when


class Taught(NamedTuple):
    """What a round leaves for the next: its network, its record, and anything else."""

    params: Params
    record: Round
    extra: Any = None


def with_labels(task: Task, labels: Array) -> Task:
    """The task of learning these labels, given and pseudo alike."""
    return task._replace(labels=labels, train=labels >= 0, max_train=None)


def unlabelled(labels: Array, task: Task) -> Array:
    """The nodes that have neither a given label nor a pseudo-label."""
    return task.others & (labels < 0)


def from_snapshot(
    model: Model, training: Training, epochs: int
) -> tuple[Callable[[Array, Task], Taught], Callable[[Array, Taught, Task], Taught]]:
    """A `first` and a `learn` for which every round starts from one briefly trained network.

    They keep its parameters in `Taught.extra`.
    """
    plain = supervised(model, training)

    def first(key: Array, task: Task) -> Taught:
        early = unselected(plain, epochs)
        snapshot = task.fit(key, early, task)
        params = snapshot.state.params
        return Taught(params, Round(task.labels, early.logits(snapshot, task)), params)

    def learn(key: Array, taught: Taught, task: Task) -> Taught:
        start = Descent(taught.extra, training.optimiser().init(taught.extra))
        student = plain._replace(init=lambda key, task: start)
        best = task.fit(key, student, with_labels(task, taught.record.labels))
        record = taught.record._replace(logits=student.logits(best, task))
        return Taught(best.state.params, record, taught.extra)

    return first, learn


def best_round(
    first: Callable[[Array, Task], Taught],
    relabel: Callable[[Array, Taught, Task], Taught],
    learn: Callable[[Array, Taught, Task], Taught],
    rounds: int,
    select: str,
    candidates: Callable[[Array, Task], Array] = lambda labels, task: task.others,
) -> Method:
    """Learns from the given labels, then `rounds` times relabels and learns again.

    An epoch of the resulting method is a round, so the one loop chooses among them on validation.

    Args:
      first: What round 0 starts from.
      relabel: Changes `record.labels`, by the latest network.
      learn: Trains on them, and fills in `params` and `record.logits`.
      rounds: How many follow round 0.
      select: The selection rule.
      candidates: The nodes that a round may label, given the labels so far. With none left, it
        repeats the round before, and gives validation no further network to choose from.
    """

    def setup(key: Array, task: Task) -> Round:
        def advance(taught: Taught, number: Array) -> Taught:
            label_key, learn_key = jax.random.split(jax.random.fold_in(round_key, number))
            taught = when(number > 0, lambda: relabel(label_key, taught, task), taught)
            return learn(learn_key, taught, task)

        def one(taught: Taught, number: Array) -> tuple[Taught, Round]:
            has_work = (number == 0) | candidates(taught.record.labels, task).any()
            taught = when(has_work, lambda: advance(taught, number), taught)
            return taught, taught.record

        first_key, round_key = jax.random.split(key)
        return jax.lax.scan(one, first(first_key, task), jnp.arange(rounds + 1))[1]

    def step(key: Array, shown: State, task: Task, number: Array) -> tuple[Array, Terms]:
        shown = jnp.minimum(number, rounds)
        own = with_labels(task, task.derived.labels[shown])
        return shown, {"supervised": given_label_loss(task.derived.logits[shown], own)}

    return Method(
        lambda key, task: jnp.int32(0),
        step,
        lambda shown, task: task.derived.logits[shown],
        Schedule(rounds + 1, select=select),
        setup=setup,
        rounds=lambda derived: derived,
    )
