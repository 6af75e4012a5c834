"""Starting the command in the background, and watching what it does."""

import os
import subprocess
import sys
import time
from pathlib import Path

from tests.support.project import REPOSITORY


def start(project, *args, path=()):
    """Start this checkout's `gate`, whichever one the environment has installed."""
    pipe, env = (
        subprocess.PIPE,
        project.env | {"PYTHONPATH": os.pathsep.join(map(str, [*path, REPOSITORY]))},
    )
    argv = [sys.executable, "-P", "-m", "gate", *args]
    return subprocess.Popen(argv, cwd=project.root, env=env, stdout=pipe, stderr=pipe)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            if link.readlink().is_relative_to(folder):
                found.append(link.parent.name)
        except OSError:
            continue
    return found
