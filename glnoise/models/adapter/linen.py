"""Runs a Linen module as a function of its parameters alone."""

import functools
from collections.abc import Callable, Mapping

import flax.linen as nn
import jax
from flax.linen.module import InterceptorContext

from glnoise.models.adapter.call import Call


class Runner:
    def __init__(self, source: Callable, arguments: Mapping[str, object], call: Call) -> None:
        self._module, self._call = source(**arguments, parent=None), call

    def init(self, key: jax.Array) -> Mapping:
        # A training pass may use parameters that evaluation does not.
        with nn.intercept_methods(self._adapt):
            return self._module.init(key, True, method=self._forward).get("params", {})

    def apply(self, params: Mapping, key: jax.Array, train: bool) -> object:
        # A stream without a key of its own, as for a layer's noise, draws from `params`.
        rngs = {"dropout": key, "params": jax.random.fold_in(key, 1)}
        variables, others = {"params": params}, nn.DenyList("params")
        with nn.intercept_methods(self._adapt):
            apply = functools.partial(self._module.apply, method=self._forward, mutable=others)
            return apply(variables, train, rngs=rngs)[0]

    def _forward(self, module: nn.Module, train: bool) -> object:
        return self._call.on(module.__call__, train)

    def _adapt(
        self, method: Callable, arguments: tuple, named: dict, context: InterceptorContext
    ) -> object:
        # These layers are bound copies, so the user's own objects do not change.
        layer = context.module if context.method_name == "__call__" else None
        if isinstance(layer, nn.Dense) and layer.dot_general is None:
            object.__setattr__(layer, "dot_general", self._call.dot_general)
        if isinstance(layer, nn.BatchNorm):
            object.__setattr__(layer, "use_running_average", None)
            x = arguments[0] if arguments else named["x"]
            return method(x, **self._call.whole_batch(x, named.get("mask")))
        return method(*arguments, **named)
