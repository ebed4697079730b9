"""Pre-training, and the curriculum that may follow it."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from glnoise.errors import choose
from glnoise.graph import Scalar
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks import ranking
from glnoise.methods.blocks.phases import fitted
from glnoise.methods.blocks.terms import given_label_loss
from glnoise.methods.supervised import Training, descend, supervised, with_dropout
from glnoise.models import Model


def unselected(method: Method, epochs: int) -> Method:
    """The method trained for just so many epochs, of which the last is kept."""
    schedule = dataclasses.replace(method.schedule, epochs=epochs, select="last")
    return method._replace(schedule=schedule)


def pretrained_logits(
    key: Array, model: Model, training: Training, task: Task, epochs: int
) -> Array:
    """The logits after so many epochs of plain cross entropy, with no selection."""
    stage = unselected(supervised(model, training), epochs)
    return stage.logits(task.fit(key, stage, task), task)


class Syllabus(NamedTuple):
    """Each node's difficulty, and the nodes that may be learned from at all."""

    difficulty: Array
    trusted: Array | bool = True


def curriculum(
    model: Model,
    training: Training,
    judge: Callable[[Array, Task], Syllabus],
    pacing: str,
    start: Scalar,
    length: int,
) -> Method:
    """Trains on the easiest share of the labels, which grows from `start` to all in `length`."""
    share, length = choose("pacing", pacing, ranking.PACINGS), fitted(length, training)

    def setup(key: Array, task: Task) -> tuple[Syllabus, Array]:
        syllabus = judge(key, task)
        return syllabus, ranking.ranks(syllabus.difficulty, task.train)

    def terms(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
        syllabus, ranks = task.derived
        count = ranking.count_of(task.train, share(start, ranking.progress(epoch, length)))
        logits = with_dropout(model, key, params, task.graph)
        return {"curriculum": given_label_loss(logits, task, syllabus.trusted & (ranks < count))}

    return descend(model, training, terms)._replace(setup=setup, warmup=length)
