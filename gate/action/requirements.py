"""Installing the agent's packages, in a virtual environment separate from the gate's."""

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from gate.errors import InputError, Location, Problem, Unmeasured
from gate.process.environment import clean_environment
from gate.process.reaper import scratch_folder

_LAST_LINES = 4
_LONGEST = 450
_NETWORK_FAULT = re.compile(r"connection broken|Max retries exceeded|timed out|HTTP error 5\d\d")


@contextlib.contextmanager
def installed(requirements: Path | None) -> Iterator[None]:
    """Install the packages, and set `GATE_PYTHON` to an interpreter that has them in this block.

    Raises `InputError`, or `Unmeasured` if the requirements file is clearly not the cause.
    """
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
        if output := _run_module(parent, "venv", "--without-pip", str(folder)):
            raise Unmeasured(f"could not make an environment for the agent: {_last_lines(output)}")
        install = ("--python", str(python), "install", "--quiet", "-r", str(requirements))
        if output := _run_module(sys.executable, "pip", *install):
            raise _failure(requirements, output)
        os.environ["GATE_PYTHON"] = str(python)
        yield


def _failure(requirements: Path, output: str) -> Exception:
    # An address that the file itself gives may be mistyped rather than down.
    if _NETWORK_FAULT.search(output) and b"://" not in requirements.read_bytes():
        return Unmeasured(
            f"the network failed while installing {requirements}: {_last_lines(output)}"
        )
    message = f"pip cannot install it: {_last_lines(output)}"
    advice = "correct the file; if it is right and a package index was down, re-run this job"
    return InputError(Problem("bad-requirements", message, advice, Location(str(requirements))))


def _last_lines(output: str) -> str:
    text = " ".join(output.splitlines()[-_LAST_LINES:])
    # pip may list every version that it knows ahead of its conclusion.
    return text if len(text) <= _LONGEST else f"...{text[-_LONGEST:]}"


def _run_module(python: str, module: str, *arguments: str) -> str | None:
    """Run a Python module. Return its output if it failed, or None."""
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
    if not done.returncode:
        return None
    return done.stdout.decode(errors="replace").strip() or f"exit code {done.returncode}"
