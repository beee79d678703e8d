"""What the tests of deployment share."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


def pytest_configure(config):
    config.addinivalue_line("markers", "arm: needs a command that was built with LFC_CROSS=1")


@pytest.fixture(scope="session")
def arm_root():
    return Path(subprocess.check_output([HERE.parent / "install-arm-root"], text=True).strip())


@pytest.fixture
def eventually():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never came true"
            time.sleep(0.1)
        return found

    return wait


@pytest.fixture
def other_host(folder):
    """With these variables `ssh` runs its command in `home`, and keeps its input in `sent`."""
    for name in ["path", "home", "far"]:
        (folder.path / name).mkdir()
    script = f"""#!/bin/bash
        cd '{folder.path}/home'
        export SSH_CONNECTION=127.0.0.1 XDG_CACHE_HOME=$PWD/cache PATH="{folder.path}/far:$PATH"
        unset LD_LIBRARY_PATH LF_STARTED_IN
        exec sh -c "${{!#}}" < <(exec tee -a ../sent)"""
    (folder.path / folder.write("path/ssh", script)).chmod(0o755)
    return {"PATH": f"{folder.path}/path:{os.environ['PATH']}"}


@pytest.fixture
def project(folder):
    """Runs the command in a copy of the folder `project`, which has a library of its own."""
    inside, example = type(folder)(folder.path / "project"), HERE.parents[1] / "examples/trellis"
    shutil.copytree(HERE / "project", inside.path)
    shutil.copy(example / "motor.trellis", inside.path / "src")
    shutil.copy(example / "levels.npy", inside.path / "data")
    inside.write("key.pem", "not for others")
    inside.run("cc", "-shared", "-fPIC", "twice.c", "-o", "libtwice.so")
    here = str(inside.path)
    return lambda *words: inside.lfc(*words, LIBRARY_PATH=here, LD_LIBRARY_PATH=here)
