import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "experiments"


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    """Starts a script as a user would. Whatever still runs at the end is killed."""
    home, started = tmp_path_factory.mktemp("home"), []

    def start(script, *flags, devices=1):
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
        command = [sys.executable, SCRIPTS / f"{script}.py", *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=home, env=environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture(scope="session")
def finish():
    def finish(process):
        printed, errors = process.communicate(timeout=300)
        assert process.returncode == 0, errors
        assert not re.search(r"^I\d{4} .*\.py", errors, re.MULTILINE), errors
        return printed

    return finish
