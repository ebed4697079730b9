"""This machine: its cores, its free memory, and what its compiler should be told."""

import importlib.metadata
import math
import os
from pathlib import Path
from typing import Any

import jax
import pooch
import psutil

import glnoise

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_CPU_OPTIONS: dict[str, Any] = {
    # Compiles sooner, and runs as fast.
    "xla_backend_optimization_level": 1,
    "xla_cpu_prefer_vector_width": 512,
    # The library's reductions are slow on narrow rows.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
}
_CPU_PASSES_OFF = (
    # Hoisting hides from XLA that validation and training share their first layer.
    "while-loop-invariant-code-motion",
    # This would remove the sparse product's barriers before they can stop a bad fusion.
    "cse_barrier_expander",
)


def use_whole_machine() -> None:
    """Makes each core a device, and keeps compiled programs on disk. Call it before using JAX.

    `JAX_NUM_CPU_DEVICES` and `JAX_COMPILATION_CACHE_DIR` are honoured.
    """
    config: Any = jax.config
    is_forced = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if config.jax_num_cpu_devices < 0 and not is_forced:
        config.update("jax_num_cpu_devices", usable_cores())
    keep_compiled()


def keep_compiled() -> None:
    """Keeps compiled programs on disk."""
    config: Any = jax.config
    if config.jax_compilation_cache_dir is None:
        config.update("jax_compilation_cache_dir", str(pooch.os_cache("glnoise") / "compiled"))
    config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def environment() -> dict[str, Any]:
    """The packages and devices in use, as a manifest lists them."""
    packages = ("jax", "jaxlib", "flax", "optax", "numpy")
    return {
        "glnoise": glnoise.__version__,
        **{name: importlib.metadata.version(name) for name in packages},
        "device": jax.local_devices()[0].device_kind,
        "devices": jax.local_device_count(),
    }


def usable_cores() -> int:
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    quotas = (math.ceil(quota / period) for quota, period in _cgroup_limits("cpu.max"))
    return min([cores, *quotas])


def compiler_options(*, threads: bool = False) -> dict[str, Any]:
    """Options for `jax.jit` that speed up training on a CPU. They change only the rounding.

    Args:
      threads: Let one operation use several cores. That pays only on a large graph: on a small
        one, it takes cores from the other runs.
    """
    if jax.default_backend() != "cpu":
        return {}
    passes = _CPU_PASSES_OFF if threads else (*_CPU_PASSES_OFF, "cpu-parallel-task-assigner")
    return _CPU_OPTIONS | {
        "xla_disable_hlo_passes": ",".join(passes),
        "xla_cpu_multi_thread_eigen": threads,
    }


def free_memory(device: Any) -> int:
    """Free bytes on an accelerator, or on the host, which all its CPU devices share."""
    stats = device.memory_stats() or {}
    if "bytes_limit" in stats:
        return stats["bytes_limit"] - stats["bytes_in_use"]
    own = psutil.Process().memory_info().rss
    limits = _cgroup_limits("memory.max") + _cgroup_limits("memory.limit_in_bytes")
    return min([psutil.virtual_memory().available, *(limit - own for [limit] in limits)])


def _cgroup_limits(name: str) -> list[list[int]]:
    """The limits of this name that a container or Slurm has set on the process or its parents."""
    if not _MEMBERSHIP.exists():
        return []
    files = set()
    for line in _MEMBERSHIP.read_text().splitlines():
        _, controller, group = line.split(":", 2)
        folder = Path(group.lstrip("/"))
        files |= {_CGROUPS / controller / level / name for level in (folder, *folder.parents)}
    limits = [file.read_text().split() for file in files if file.is_file()]
    return [list(map(int, limit)) for limit in limits if limit[0].isdigit()]
