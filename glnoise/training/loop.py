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
# (the first head's logits, its validation score) -> what the history keeps beside the losses
Watch = Callable[[jax.Array, jax.Array], Mapping[str, jax.Array]]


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
    log: tuple[Mapping[str, jax.Array], ...]


def run_epochs(
    key: jax.Array,
    method: Method,
    task: object,
    judge: Judge,
    *,
    rows: int = 0,
    keep_last: jax.Array | bool = False,
    watch: Watch | None = None,
) -> Checkpoint:
    """Trains `method` and returns the checkpoint that its schedule selects.

    Args:
      key: Decides the initialisation and every epoch's randomness.
      method: What to train.
      task: What the method may see.
      judge: It alone holds the validation labels.
      rows: The size of a run, by which an accelerator shares its slots.
      keep_last: Whether every epoch counts as an improvement.
      watch: With it, the checkpoint has a `history`.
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
        steps, state, records, best, epochs_run, fault, was_done, log = carry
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
        if watch is not None:
            entry = terms, watch(logits[0], scores.accuracy[0])
            log = jax.tree.map(lambda column, x: column.at[steps].set(x), log, entry)
        return _Carry(steps + 1, state, records, best, epochs_run, fault, done, log)

    state = method.init(init_key, task)
    unbounded = jnp.full(len(jax.eval_shape(predict, state)), jnp.inf, jnp.float32)
    zero, records = jnp.int32(0), Scores(-unbounded, unbounded, -unbounded)
    best = _Best(state, zero - 1, jnp.float32(jnp.nan))
    log = ()
    if watch is not None:
        terms = jax.eval_shape(lambda: method.step(key, state, task, zero)[1])
        entry = terms, jax.eval_shape(lambda: watch(predict(state)[0], best.accuracy))
        log = jax.tree.map(lambda _: jnp.full(schedule.epochs + 1, jnp.nan), entry)
    start = _Carry(zero, state, records, best, zero, zero - 1, zero < 0, log)
    end = repeat(epoch, start, schedule, rows)

    epochs_run = minibatches.epochs_in(end.epochs_run, planned)
    # On a CPU, ReLU turns NaN into zero, so finite logits do not prove a finite state.
    at_end = non_finite({"state": end.state}, "was not finite after {epochs} epochs", epochs_run)
    failure = Failure(end.fault, epochs_run, tuple(causes)).or_else(at_end)
    best_epoch = minibatches.epochs_in(end.best.epoch + 1, planned) - 1
    history = None if watch is None else _history(end, planned)
    return Checkpoint(
        end.best.state, best_epoch, end.best.accuracy, epochs_run, failure, None, history
    )


def _history(end: _Carry, method: Method) -> dict[str, jax.Array]:
    """An epoch's losses are from before its step, and its scores from after."""
    terms, scores = end.log
    columns = {f"loss_{name}": x[:-1] for name, x in terms.items()}
    columns |= {name: x[1:] for name, x in scores.items()}
    steps = jnp.arange(len(next(iter(columns.values()))))
    # The step in which a run failed is kept too.
    has_run = steps < end.epochs_run + (end.fault >= 0)
    epochs = jnp.where(has_run, minibatches.epochs_in(steps + 1, method) - 1, -1)
    return {"epoch": epochs} | {name: jnp.where(has_run, x, jnp.nan) for name, x in columns.items()}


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
