"""The agent's own packages, in an environment apart from the gate's."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from gate.errors import InputError, Location, Problem, Unmeasured
from gate.process.environment import clean_environment
from gate.process.reaper import scratch_folder

_LAST_LINES = 4


@contextlib.contextmanager
def installed(requirements: Path | None) -> Iterator[None]:
    """Within this block, `GATE_PYTHON` names an interpreter that has the packages."""
    if requirements is None:
        yield
        return
    if not requirements.is_file():
        advice = "the `requirements` input is a path from the root of the workspace"
        where = Location(str(requirements))
        raise InputError(Problem("no-requirements", "there is no such file", advice, where))
    with scratch_folder() as folder:
        python = folder / "bin/python"
        print(f"Installing {requirements} for the agent.")
        parent = os.environ.get("GATE_PYTHON") or sys.executable
        _run(requirements, parent, "venv", "--without-pip", str(folder))
        install = ("--python", str(python), "install", "--quiet", "-r", str(requirements))
        _run(requirements, sys.executable, "pip", *install)
        os.environ["GATE_PYTHON"] = str(python)
        yield


def _run(requirements: Path, python: str, module: str, *arguments: str) -> None:
    # Installing runs the packages' own code, so it gets pip's settings and no secret of ours.
    settings = [
        name
        for name in os.environ
        if name.startswith("PIP_") or name.upper().endswith(("_PROXY", "_CA_BUNDLE"))
    ]
    # HOME belongs to the runner's user, who could not remove a cache that root had left there.
    quietly = {"PIP_NO_CACHE_DIR": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    try:
        done = subprocess.run(
            [python, "-I", "-m", module, *arguments],
            env=quietly | clean_environment(settings),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
    except OSError as error:
        raise Unmeasured(f"could not start {python}: {error.strerror}") from error
    if done.returncode:
        said = " ".join(done.stdout.decode(errors="replace").splitlines()[-_LAST_LINES:])
        raise Unmeasured(f"could not install {requirements}: {said}")
