"""What depends on the hardware: the backend's choices, the compiler, cores and memory."""

from glnoise.runtime.backends import (
    BACKENDS,
    PRECISIONS,
    Backend,
    backend,
    devices,
    host,
    on_host,
    platform,
    using,
)
from glnoise.runtime.compiler import compiler_options, jit, keep_compiled, precision
from glnoise.runtime.machine import environment, free_memory, usable_cores, use_whole_machine

__all__ = [
    "BACKENDS", "PRECISIONS", "Backend", "backend", "compiler_options", "devices", "environment",
    "free_memory", "host", "jit", "keep_compiled", "on_host", "platform", "precision",
    "usable_cores", "use_whole_machine", "using",
]  # fmt: skip
