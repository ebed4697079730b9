"""What the compiler is told: its options, and the precision of products."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from glnoise.runtime.backends import Backend, backend, platform

_CPU_OPTIONS: dict[str, Any] = {
    # Compiles sooner, and runs as fast.
    "xla_backend_optimization_level": 1,
    "xla_cpu_prefer_vector_width": 512,
    # The library's reductions are slow on narrow rows. In jaxlib 0.10.2 they are also wrong after
    # a product of over 32,768 rows: https://github.com/jax-ml/jax/issues/39103.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
}
_CPU_PASSES_OFF = (
    # Hoisting hides from XLA that validation and training share their first layer.
    "while-loop-invariant-code-motion",
    # This would remove the sparse product's barriers before they can stop a bad fusion.
    "cse_barrier_expander",
)


def compiler_options(*, threads: bool = False) -> dict[str, Any]:
    """Options for `jax.jit` that speed up training on a CPU, as far as this jaxlib knows them.

    Those that `XLA_FLAGS` sets are left to it.

    Args:
      threads: Let one operation use several cores. That pays only on a large graph: on a small
        one, it takes cores from the other runs.
    """
    if platform() != "cpu":
        return {}
    passes = _CPU_PASSES_OFF if threads else (*_CPU_PASSES_OFF, "cpu-parallel-task-assigner")
    options = _CPU_OPTIONS | {
        "xla_disable_hlo_passes": ",".join(passes),
        "xla_cpu_multi_thread_eigen": threads,
    }
    chosen = os.environ.get("XLA_FLAGS", "")
    return {n: x for n, x in options.items() if f"--{n}" not in chosen and _is_known(n, x)}


@functools.cache
def _is_known(name: str, value: object) -> bool:
    """XLA has no list of its options, and refuses a program that names an unknown one."""
    try:
        jax.jit(lambda x: x, compiler_options={name: value}).lower(np.float32(0)).compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


@contextlib.contextmanager
def precision(*, full: bool = False) -> Iterator[None]:
    """Multiplies matrices as the backend says. JAX alone would take TF32 or bfloat16.

    Args:
      full: Use float32 in any case, for what a lower precision would spoil.
    """
    with jax.default_matmul_precision("float32" if full else backend().precision):
        yield


def jit(function: Callable[..., Any], *, threads: bool = True, **options: Any) -> Any:
    """`jax.jit` with `compiler_options` and `precision`, as they are when it is called."""

    @functools.cache
    def jitted(choices: Backend, outermost_on: str | None) -> Callable[..., Any]:
        # A new function, since JAX would serve a trace that was made under other choices.
        @functools.wraps(function)
        def traced(*arguments: object, **named: object) -> Any:
            with precision():
                return function(*arguments, **named)

        own = compiler_options(threads=threads) if outermost_on else None
        return jax.jit(traced, compiler_options=own, **options)

    @functools.wraps(function)
    def call(*arguments: object, **named: object) -> Any:
        # Only the outermost `jit` may have options. Within one, even a constant is traced.
        is_nested = isinstance(jax.lax.iota(np.int32, 1), jax.core.Tracer)
        return jitted(backend(), None if is_nested else platform())(*arguments, **named)

    return call


def bytes_needed(compiled: Any) -> int:
    """What a compiled program holds on each of its devices, by the compiler's own count."""
    memory = compiled.memory_analysis()
    return memory.temp_size_in_bytes + memory.argument_size_in_bytes


def is_out_of_memory(error: jax.errors.JaxRuntimeError) -> bool:
    return "RESOURCE_EXHAUSTED" in str(error)
