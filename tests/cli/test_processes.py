"""Devices, hosts and crashes change no byte of `runs.csv`."""

import json
import random
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from glnoise import sweeps

SWEEP = [
    *("curves", "--dataset=csbm:nodes=300", "--methods=gcn", "--noise=pair", "--rates=0.3"),
    *("--budgets=20", "--runs=200", "--epochs=10"),
]


@pytest.fixture(scope="module")
def expected(start, finish, tmp_path_factory):
    out = tmp_path_factory.mktemp("alone")
    finish(start(*SWEEP, f"--out={out}", afresh=True))
    return (out / "runs.csv").read_text()


def parts(out):
    return {part.name: part.read_text() for part in out.glob("parts/[!.]*")}


def assert_complete(out, expected):
    assert (out / "runs.csv").read_text() == expected
    assert sum(len(json.loads(text)) for text in parts(out).values()) == 400


def test_four_devices(start, finish, expected, tmp_path):
    finish(start(*SWEEP, f"--out={tmp_path}", devices=4))
    assert sweeps.Folder(tmp_path).manifest()["environments"][0]["devices"] == 4
    assert_complete(tmp_path, expected)


def test_two_hosts_on_loopback(start, finish, expected, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        coordinator = f"--coordinator=127.0.0.1:{probe.getsockname()[1]}"
    for process in [
        start(*SWEEP, f"--out={tmp_path}", coordinator, f"--process={i}/2", afresh=True)
        for i in (0, 1)
    ]:
        finish(process)
    assert_complete(tmp_path, expected)


@pytest.mark.parametrize("shards", [("0/1", "0/1"), ("0/2", "1/2")])
def test_two_processes_on_one_folder(start, finish, expected, tmp_path, shards):
    for process in [start(*SWEEP, f"--out={tmp_path}", f"--shard={shard}") for shard in shards]:
        finish(process)
    assert_complete(tmp_path, expected)


def test_ten_kills(start, finish, expected, tmp_path):
    rng, stored = random.Random(0), {}
    for _ in range(10):
        process = start(*SWEEP, f"--out={tmp_path}")
        # Waiting for a new file puts the kill among the writes, not in the imports.
        while process.poll() is None and len(list(tmp_path.glob("parts/[!.]*"))) == len(stored):
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.05))
        process.kill()
        process.communicate()
        assert stored.items() <= parts(tmp_path).items()
        stored = parts(tmp_path)
        assert sweeps.load_runs(tmp_path).notna().all(axis=None)
    finish(start(*SWEEP, f"--out={tmp_path}"))
    assert_complete(tmp_path, expected)


@pytest.mark.parametrize("sign", ["jaxlib", "audit"])
def test_ctrl_c_ends_an_audit_while_it_starts_and_while_it_trains(sign, start, tmp_path):
    # If the tests run as a background job, the signal is ignored, and children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start("audit", "--dataset=csbm:nodes=20000", f"--out={tmp_path}/audit", afresh=True)
    own = psutil.Process(process.pid)
    # The audit makes its folder before it computes.
    while not (tmp_path / sign).exists() and not any(sign in x.path for x in own.memory_maps()):
        time.sleep(0.01)
    time.sleep(0.1 if sign == "jaxlib" else 3)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 130 and "Interrupted" in errors and "Traceback" not in errors


def test_the_benchmarks_import_without_the_module_that_windows_lacks():
    # psutil comes first, since its half for Linux needs the module.
    program = "import psutil, sys; sys.modules['resource'] = None\n"
    program += "import glnoise.benchmarks.noisy_methods"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
