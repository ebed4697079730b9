import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.forked import Forked

SCRIPTS = Path(__file__).parents[2] / "experiments"


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    """Starts a script, `afresh` as a user would, or forked. What is left is killed at the end."""
    home, started = tmp_path_factory.mktemp("home"), []

    def start(script, *flags, devices=1, afresh=False):
        command = [SCRIPTS / f"{script}.py", *flags]
        if not afresh:
            started.append(Forked(command, home, devices))
            return started[-1]
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(
            subprocess.Popen([sys.executable, *command], cwd=home, env=environment, **pipes)
        )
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
