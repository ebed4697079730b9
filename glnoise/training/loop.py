"""The one epoch loop. Every problem, method, stage and round is trained and selected here."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp

from glnoise.errors import choose
from glnoise.graph import Scalar
from glnoise.methods import Checkpoint, Failure, Method
from glnoise.methods.base import State
from glnoise.runtime.batching import where
from glnoise.training import minibatches
from glnoise.training.repeat import repeat
from glnoise.training.selection import RULES, Scores

# (logits of each head, penalty) -> validation scores
Judge = Callable[[jax.Array, Scalar], Scores]


class _Best(NamedTuple):
    state: State
    epoch: jax.Array
    accuracy: jax.Array


class _Carry(NamedTuple):
    steps: jax.Array
    state: State
    records: Scores
    best: _Best
    epochs_run: jax.Array
    fault: jax.Array
    done: jax.Array


def run_epochs(
    key: jax.Array,
    method: Method,
    task: object,
    judge: Judge,
    *,
    rows: int = 0,
    keep_last: jax.Array | bool = False,
) -> Checkpoint:
    """Trains `method` and returns the checkpoint that its schedule selects.

    Args:
      key: Decides the initialisation and every epoch's randomness.
      method: What to train.
      task: What the method may see.
      judge: It alone holds the validation labels.
      rows: The size of a run, by which an accelerator shares its slots.
      keep_last: Whether every epoch counts as an improvement.
    """
    planned, method = method, minibatches.in_spans(method)
    schedule = method.schedule
    improves = choose("selection rule", schedule.select, RULES)
    init_key, epoch_key = jax.random.split(key)
    causes: list[str] = []

    def predict(state: State) -> jax.Array:
        logits = method.predict(state, task)
        return logits.reshape(-1, *logits.shape[-2:])

    def epoch(carry: _Carry) -> _Carry:
        # Validating the state that the next step starts from lets XLA share the two passes' work
        # up to the first dropout. It costs one step whose result is not used.
        steps, state, records, best, epochs_run, fault, was_done = carry
        logits = predict(state)
        scores = judge(logits, method.penalty(state))
        is_trained = steps > 0
        improved = is_trained & ~was_done & (improves(scores, records) | keep_last)
        records = where(is_trained, records.best_of(scores), records)
        best = where(improved[0], _Best(state, steps - 1, scores.accuracy[0]), best)

        state = method.react(state, task, improved)
        state, terms = method.step(jax.random.fold_in(epoch_key, steps), state, task, steps)

        watched = {"the logits": logits} | {f"loss_{name}": x for name, x in terms.items()}
        failure = non_finite(watched, "stopped being finite after {epochs} epochs", steps)
        causes[:] = failure.causes  # Known only now, so they cannot be part of the first carry.
        fault = jnp.where(was_done, fault, failure.index)
        idle = steps - 1 - jnp.maximum(best.epoch, method.warmup)
        is_stale = (schedule.patience > 0) & (idle >= schedule.patience)
        done = (fault >= 0) | is_stale | (steps >= schedule.epochs)
        epochs_run = where(was_done, epochs_run, steps)
        return _Carry(steps + 1, state, records, best, epochs_run, fault, done)

    state = method.init(init_key, task)
    unbounded = jnp.full(len(jax.eval_shape(predict, state)), jnp.inf, jnp.float32)
    zero, records = jnp.int32(0), Scores(-unbounded, unbounded, -unbounded)
    best = _Best(state, zero - 1, jnp.float32(jnp.nan))
    end = repeat(
        epoch, _Carry(zero, state, records, best, zero, zero - 1, zero < 0), schedule, rows
    )

    epochs_run = minibatches.epochs_in(end.epochs_run, planned)
    # On a CPU, ReLU turns NaN into zero, so finite logits do not prove a finite state.
    at_end = non_finite({"state": end.state}, "was not finite after {epochs} epochs", epochs_run)
    failure = Failure(end.fault, epochs_run, tuple(causes)).or_else(at_end)
    best_epoch = minibatches.epochs_in(end.best.epoch + 1, planned) - 1
    return Checkpoint(end.best.state, best_epoch, end.best.accuracy, epochs_run, failure)


def non_finite(trees: Mapping[str, object], words: str, epochs: jax.Array) -> Failure:
    """The first array in these named pytrees that is not finite. `words` follow its name."""
    faults = {}
    for name, tree in trees.items():
        for path, leaf in jax.tree.leaves_with_path(tree):
            if is_float(leaf):
                place = f"{name}/{jax.tree_util.keystr(path, simple=True, separator='/')}"
                faults[f"{place.rstrip('/')} {words}"] = ~jnp.isfinite(leaf).all()
    return Failure.first_of(faults, epochs)


def is_float(leaf: jax.Array) -> bool:
    return jnp.issubdtype(jax.typeof(leaf).dtype, jnp.floating)
