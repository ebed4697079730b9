"""The one epoch loop. Every method, stage and round is trained and selected here."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from glnoise.errors import choose
from glnoise.methods import Checkpoint, Method, Task
from glnoise.runtime.batching import where
from glnoise.training import selection
from glnoise.training.repeat import repeat


class _Carry(NamedTuple):
    steps: jax.Array
    state: Any
    records: selection.Scores
    best: Checkpoint
    done: jax.Array


def fit(
    key: jax.Array,
    method: Method,
    task: Task,
    validation_labels: jax.Array,
    score: Callable[..., selection.Scores] = selection.score,
) -> Checkpoint:
    """Trains `method` and returns the checkpoint that its schedule selects.

    Args:
      key: Decides the initialisation and every epoch's randomness.
      method: What to train.
      task: What the method may see.
      validation_labels: `int32[N]`, -1 outside the validation set. The method never sees them.
      score: `(logits, validation_labels, penalty) -> Scores`, for a task other than classifying.
    """
    schedule = method.schedule
    improves = choose("selection rule", schedule.select, selection.RULES)
    # With no validation label all epochs tie, and the first, untrained one would be kept.
    is_unjudged = score is selection.score and (validation_labels < 0).all()
    if score is selection.score and schedule.select in ("macro_f1", "adaptive"):
        score = selection.scorer(validation_labels, always_f1=schedule.select == "macro_f1")
    stage = functools.partial(_stage, validation_labels)
    task = task._replace(fit=stage, class_balance=schedule.class_balance)
    init_key, epoch_key = jax.random.split(key)
    if method.setup is not None:
        task = task._replace(derived=method.setup(jax.random.fold_in(key, 2), task))

    def predict(state: Any) -> jax.Array:
        logits = method.predict(state, task)
        return logits.reshape(-1, *logits.shape[-2:])

    def epoch(carry: _Carry) -> _Carry:
        # Validating the state that the next step starts from lets XLA share the two passes' work
        # up to the first dropout. It costs one step whose result is not used.
        steps, state, records, best, was_done = carry
        logits = predict(state)
        scores = score(logits, validation_labels, method.penalty(state))
        is_trained = steps > 0
        improved = is_trained & ~was_done & (improves(scores, records) | is_unjudged)
        records = where(is_trained, records.best_of(scores), records)
        candidate = best._replace(state=state, epoch=steps - 1, accuracy=scores.accuracy[0])
        best = where(improved[0], candidate, best)

        state = method.react(state, task, improved)
        state, terms = method.step(jax.random.fold_in(epoch_key, steps), state, task, steps)

        diverged = best.diverged | ~_is_finite((logits, terms))
        idle = steps - 1 - jnp.maximum(best.epoch, method.warmup)
        is_stale = (schedule.patience > 0) & (idle >= schedule.patience)
        done = diverged | is_stale | (steps >= schedule.epochs)
        best = best._replace(diverged=diverged, epochs_run=where(was_done, best.epochs_run, steps))
        return _Carry(steps + 1, state, records, best, done)

    state = method.init(init_key, task)
    heads = len(jax.eval_shape(predict, state))
    zero, no = jnp.int32(0), jnp.bool(False)
    unbounded = jnp.full(heads, jnp.inf, jnp.float32)
    start = _Carry(
        steps=zero,
        state=state,
        records=selection.Scores(-unbounded, unbounded, -unbounded),
        best=Checkpoint(state, zero - 1, jnp.float32(jnp.nan), zero, no),
        done=no,
    )
    end = repeat(epoch, start, schedule, len(validation_labels))
    # On a CPU, ReLU turns NaN into zero, so finite logits do not prove a finite state.
    diverged = end.best.diverged | ~_is_finite((end.state, task.derived))
    return end.best._replace(diverged=diverged, derived=task.derived)


def _stage(validation_labels: jax.Array, key: jax.Array, method: Method, task: Task) -> Checkpoint:
    """`fit` for a stage within a method. Its state is NaN if it diverged, so that the run fails."""
    best = fit(key, method, task, validation_labels)

    def spoil(leaf: jax.Array) -> jax.Array:
        return jnp.where(best.diverged, jnp.nan, leaf) if _is_float(leaf) else leaf

    return best._replace(state=jax.tree.map(spoil, best.state))


def _is_float(leaf: jax.Array) -> bool:
    return jnp.issubdtype(jax.typeof(leaf).dtype, jnp.floating)


def _is_finite(tree: Any) -> jax.Array:
    leaves = filter(_is_float, jax.tree.leaves(tree))
    return functools.reduce(
        jnp.logical_and, (jnp.isfinite(x).all() for x in leaves), jnp.bool(True)
    )
