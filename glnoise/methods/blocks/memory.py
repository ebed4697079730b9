"""Lets a method remember what is not a parameter, such as corrected labels or pseudo-labels."""

from collections.abc import Callable
from typing import Generic, NamedTuple

from glnoise.methods.base import Array, Memory, Method, State, Task, Terms


class Remembered(NamedTuple, Generic[Memory]):
    inner: State
    memory: Memory


def remembering(
    method: Method,
    first: Callable[[State, Task], Memory],
    *,
    before_step: Callable[[State, Task, Array], Memory] | None = None,
    on_validation: Callable[[State, Task, Array], Memory] | None = None,
) -> Method:
    """Gives `method` a `task.memory`, which is part of its checkpoints.

    Args:
      method: What reads the memory.
      first: `(state, task) -> memory`, after `init`.
      before_step: `(state, task, epoch) -> memory`.
      on_validation: `(state, task, improved) -> memory`, with `improved` as for `react`.
    """

    def seen(state: Remembered, task: Task) -> tuple[State, Task]:
        return state.inner, task._replace(memory=state.memory)

    def updated(update: Callable | None, state: Remembered, task: Task, cue: Array) -> Remembered:
        return state._replace(memory=update(*seen(state, task), cue)) if update else state

    def init(key: Array, task: Task) -> Remembered:
        inner = method.init(key, task)
        return Remembered(inner, first(inner, task))

    def step(
        key: Array, state: Remembered, task: Task, epoch: Array, *batch: object
    ) -> tuple[Remembered, Terms]:
        state = updated(before_step, state, task, epoch)
        inner, terms = method.step(key, *seen(state, task), epoch, *batch)
        return state._replace(inner=inner), terms

    def react(state: Remembered, task: Task, improved: Array) -> Remembered:
        state = state._replace(inner=method.react(*seen(state, task), improved))
        return updated(on_validation, state, task, improved)

    return method._replace(
        init=init,
        step=step,
        predict=lambda state, task: method.predict(*seen(state, task)),
        penalty=lambda state: method.penalty(state.inner),
        react=react,
        reach=None,
        params=lambda best: method.params(best._replace(state=best.state.inner)),
    )
