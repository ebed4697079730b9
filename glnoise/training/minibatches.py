"""Lets the epoch loop train a method that steps on minibatches."""

import dataclasses
import math
import operator

import jax
import jax.numpy as jnp

from glnoise.methods.base import Array, Method, State, Terms

_Totals = tuple[State, Terms, Array]


def in_spans(method: Method) -> Method:
    """A method whose step is all the steps between two validations, with their mean terms."""
    if method.batches is None:
        return method
    (draw, every), schedule = method.batches, method.schedule

    def span(key: Array, state: State, task: object, number: Array) -> tuple[State, Terms]:
        @jax.jit  # So that it is traced once, for the shapes of its terms and for the loop.
        def step(key: Array, state: State, epoch: Array, batches: object, nth: Array) -> tuple:
            batch = jax.tree.map(operator.itemgetter(nth), batches)
            return method.step(jax.random.fold_in(key, nth), state, task, epoch, batch)

        def epoch(index: Array, totals: _Totals) -> _Totals:
            batch_key, step_key = jax.random.split(jax.random.fold_in(key, index))
            count, batches = draw(batch_key, task)

            def add_step(nth: Array, totals: _Totals) -> _Totals:
                state, terms = step(step_key, totals[0], number * every + index, batches, nth)
                return state, jax.tree.map(jnp.add, totals[1], terms), totals[2] + 1

            return jax.lax.fori_loop(zero, jnp.int32(count), add_step, totals)

        zero = jnp.int32(0)
        _, terms = jax.eval_shape(step, key, state, number, draw(key, task)[1], zero)
        start = state, jax.tree.map(jnp.zeros_like, terms), zero
        # The loop steps once more after its last validation. That span is empty here.
        length = jnp.clip(schedule.epochs - number * every, 0, every)
        state, sums, steps = jax.lax.fori_loop(zero, length, epoch, start)
        return state, {name: total / jnp.maximum(steps, 1) for name, total in sums.items()}

    epochs, patience, warmup = (
        math.ceil(n / every) for n in (schedule.epochs, schedule.patience, method.warmup)
    )
    spans = dataclasses.replace(schedule, epochs=epochs, patience=patience)
    return method._replace(step=span, schedule=spans, warmup=warmup, batches=None)


def epochs_in(spans: Array, method: Method) -> Array:
    """The method's own epochs in so many steps of `in_spans(method)`."""
    if method.batches is None:
        return spans
    return jnp.minimum(spans * method.batches.validate_every, method.schedule.epochs)
