"""Runs an NNX module as a function of its parameters alone."""

import inspect
from collections.abc import Callable, Mapping

import jax
from flax import nnx

from glnoise.models.adapter.call import Call
from glnoise.models.embeddings import shown


class Runner:
    """A class is constructed afresh for each run. An instance starts each from its own weights."""

    def __init__(self, source: Callable, arguments: Mapping[str, object], call: Call) -> None:
        self._source, self._arguments, self._call = source, arguments, call

    def init(self, key: jax.Array) -> Mapping:
        return {name: x[...] for name, x in _variables(self._construct(key), nnx.Param).items()}

    def apply(self, params: Mapping, key: jax.Array, train: bool) -> object:
        module = self._construct(jax.random.key(0))
        for name, variable in _variables(module, nnx.Param).items():
            variable[...] = params[name]
        for number, stream in enumerate(_variables(module, nnx.RngKey).values(), start=1):
            stream[...] = jax.random.fold_in(key, number)
        for _, layer in nnx.iter_graph(module):
            if isinstance(layer, nnx.Linear) and layer.dot_general is jax.lax.dot_general:
                layer.dot_general = lambda x, *y, **z: self._call.dot_general(shown(x), *y, **z)
            if isinstance(layer, nnx.BatchNorm):
                layer.__class__ = self._on_whole_batch(type(layer))
        (module.train if train else module.eval)()
        return self._call.on(module.__call__, train, rngs=nnx.Rngs(key))

    def _construct(self, key: jax.Array) -> nnx.Module:
        if isinstance(self._source, nnx.Module):
            return nnx.clone(self._source)
        kind = getattr(self._source, "func", self._source)
        has_rngs = "rngs" in inspect.signature(kind.__init__).parameters
        return self._source(**self._arguments, **({"rngs": nnx.Rngs(key)} if has_rngs else {}))

    def _on_whole_batch(self, kind: type[nnx.BatchNorm]) -> type[nnx.BatchNorm]:
        def normalise(
            layer: nnx.BatchNorm,
            x: jax.Array,
            *_: object,
            mask: jax.Array | None = None,
            **__: object,
        ) -> jax.Array:
            return kind.__call__(layer, x, **self._call.whole_batch(x, mask))

        return type(kind.__name__, (kind,), {"__call__": normalise})


def _variables(module: nnx.Module, kind: type[nnx.Variable]) -> dict[str, nnx.Variable]:
    found = nnx.iter_graph(module)
    return {"/".join(map(str, path)): x for path, x in found if isinstance(x, kind)}
