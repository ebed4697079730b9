"""Reads the hidden vectors of a network that was not written to show them."""

from collections.abc import Callable

import flax.linen as nn
import jax
from flax.linen.module import InterceptorContext


class _Tap(nn.Module):
    def __call__(self, x: jax.Array) -> None: ...


def shown(x: jax.Array) -> jax.Array:
    """`x`, which `last_hidden` sees as if it were a Linen layer's input."""
    _Tap(parent=None).apply({}, x)
    return x


def last_hidden(predict: Callable[[], jax.Array]) -> jax.Array | None:
    """`[N, width]`, the input of the last Linen layer that gives a row of logits for each node.

    Failing that, it is the last input with a row for each node. None if `predict` calls no layer.
    """
    calls: list[tuple[jax.Array, object]] = []

    def record(method: Callable, arguments: tuple, named: dict, _: InterceptorContext) -> object:
        output = method(*arguments, **named)
        if arguments and isinstance(arguments[0], jax.Array) and arguments[0].ndim == 2:
            calls.append((arguments[0], getattr(output, "shape", None)))
        return output

    with nn.intercept_methods(record):
        shape = predict().shape
    by_node = [(x, output) for x, output in calls if len(x) == shape[0]]
    heads = [x for x, output in by_node if output == shape] or [x for x, _ in by_node]
    return heads[-1] if heads else None
