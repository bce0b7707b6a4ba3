import os
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from rotorwatch.cli.main import main
from rotorwatch.logs import write_csv
from tools.synthetic_imu import hop


@pytest.fixture(scope="session")
def hops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hops")
    for seed, (name, roughness) in enumerate({"a": 1, "b": 1.1, "c": 1, "wreck": 15}.items()):
        write_csv(hop(roughness, seed=seed), folder / f"{name}.csv")
    arguments = ["calibrate", str(folder / "a.csv"), "-o", str(folder / "p.json")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    return folder


@pytest.fixture
def folder(hops, tmp_path):
    """Healthy flights a, b and c, a wreck, and a's profile p.json."""
    return shutil.copytree(hops, tmp_path / "work")


@pytest.fixture
def start(folder):
    """Starts the real command in `folder`, after the code in `first`, and ends it with the test."""
    started = []

    def start_command(line, first="", environment=None, **streams):
        code = f"{first}\nfrom rotorwatch.cli.main import main\nmain()"
        started.append(
            subprocess.Popen(
                [sys.executable, "-c", code, *line.split()],
                cwd=folder,
                env={**os.environ, **(environment or {})},
                text=True,
                **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
            )
        )
        return started[-1]

    yield start_command
    for process in started:
        process.kill()
        process.wait()
