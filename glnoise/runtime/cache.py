"""Keeps compiled programs on disk, in a cache that is bounded and that mends itself."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import pooch

_MOST_BYTES = 2**29
_FAULT = r"Error (?:reading|writing) persistent compilation cache entry for '([\w.<>-]+)'"


def keep_compiled() -> None:
    """Keeps compiled programs on disk. A `JAX_COMPILATION_CACHE_DIR` is not limited in size."""
    config: Any = jax.config
    if config.jax_compilation_cache_dir is None:
        config.update("jax_compilation_cache_dir", str(pooch.os_cache("glnoise") / "compiled"))
        if config.jax_compilation_cache_max_size < 0:
            config.update("jax_compilation_cache_max_size", _MOST_BYTES)
    config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    # JAX tells of a damaged entry by a warning alone, and never replaces it.
    warnings.filterwarnings("always", _FAULT)
    if not isinstance(warnings.showwarning, _Mender):
        warnings.showwarning = _Mender(warnings.showwarning)


class _Mender:
    """Shows warnings, except for those about cache entries that it can delete instead."""

    def __init__(self, show: Callable[..., None]) -> None:
        self._show = show

    def __call__(self, message: object, *rest: object, **named: object) -> None:
        fault = re.match(_FAULT, str(message))
        if not (fault and _forget(fault[1])):
            self._show(message, *rest, **named)


def _forget(program: str) -> bool:
    """Deletes the entries of this name, and those that JAX cannot evict for lack of a time."""
    config: Any = jax.config
    is_bounded = config.jax_compilation_cache_max_size >= 0
    entries = [
        entry
        for entry in Path(config.jax_compilation_cache_dir).glob("*-cache")
        if entry.name.startswith(f"{program}-")
        or (is_bounded and not Path(f"{str(entry).removesuffix('cache')}atime").exists())
    ]
    try:
        for entry in entries:
            entry.unlink(missing_ok=True)
    except OSError:
        return False
    return bool(entries)
