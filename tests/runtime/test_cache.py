import os
import subprocess
import sys

PROGRAM = """
import jax
from glnoise import runtime
runtime.keep_compiled()
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
assert jax.jit(lambda x: x + 1)(1) == 2 and jax.config.jax_compilation_cache_max_size > 0
"""


def test_a_truncated_entry_is_replaced_without_a_warning(tmp_path):
    environment = {n: x for n, x in os.environ.items() if n != "JAX_COMPILATION_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path)}

    def run():
        command = [sys.executable, "-c", PROGRAM]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    run()
    [entry] = tmp_path.rglob("jit__lambda*-cache")
    entry.write_bytes(entry.read_bytes()[:20])
    # As release 0.4 left its entries, without a time.
    entry.with_name("jit_old-0-cache").write_bytes(b"old")
    assert "cache" not in run().stderr and entry.stat().st_size > 20
