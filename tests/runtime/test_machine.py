import jax
import psutil
import pytest

from glnoise import audit, data, inputs
from glnoise.errors import UserError
from glnoise.runtime import machine


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/job/step", "job/memory.max"),
        ("4:memory:/job/step", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_a_containers_limits_count(tmp_path, monkeypatch, membership, file):
    limit = psutil.Process().memory_info().rss + 10**8
    files = {"self": f"{membership}\n0::/\n", file: f"{limit}\n", "cpu.max": "50000 100000\n"}
    for name, text in (files | {"memory.max": "max\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "self")
    assert machine.usable_cores() == 1
    assert 0 < machine.free_memory(jax.devices("cpu")[0]) < 2 * 10**8


def test_every_memory_check_heeds_a_containers_limit(small, tmp_path, monkeypatch):
    (tmp_path / "nodes.csv").write_text("id,label\n" + "0,a\n" * 1000)
    (tmp_path / "edges.csv").write_text("source,target\n0,0\n")
    limit = psutil.Process().memory_info().rss
    monkeypatch.setattr(machine, "_cgroup_limits", lambda name: [[limit // 2]])
    for refused in (data.generate, lambda: audit.audit(small), lambda: inputs.read(tmp_path)):
        with pytest.raises(UserError, match="free"):
            refused()
