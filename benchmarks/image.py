"""Build the action's image, and compare a one-case check in it with the installed command.

The base image is the stand-in that `.ci/docker` makes, and both sides run its build of Python.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from tabulate import tabulate

from tests.support.docker_engine import DockerEngine, running_engine
from tests.support.engine import CACHE
from tests.support.image import IMAGE, build_image, install_layer_megabytes
from tests.support.project import REPOSITORY, Project

AGENT = 'def respond(message, tools):\n    return "Your order has shipped."\n'
CASE = {"id": "order", "input": "Where is it?", "expect": [{"reply": {"$contains": "shipped"}}]}
CHECK = ("check", "--base", "main")
# The shell reports the seconds that its arguments took, as its last line of standard error.
TIMED = ("-c", 'TIMEFORMAT=%R; time "$@"', "-")


def install(folder: Path) -> Path:
    """Install the command as a user does, with the image's versions of its packages."""
    subprocess.run([CACHE / "docker/python/bin/python", "-m", "venv", folder], check=True)
    pip = [folder / "bin/pip", "install", "-q", "--constraint", REPOSITORY / "requirements.lock"]
    subprocess.run([*pip, REPOSITORY], check=True)
    return folder / "bin/gate"


def changed_agent(folder: Path, gate: Path) -> Project:
    """Make a gate of one case with a baseline, and edit its agent on a branch."""
    project = Project(folder)
    project.write("gate.yaml", {"agent": {"python": "agent.py:respond"}})
    project.write("scenarios/cases.yaml", [CASE])
    project.write("agent.py", AGENT)
    project.write(".gitignore", ".gate/\n__pycache__/\n")
    project.commit()
    recorded = project.run(gate, "baseline")
    assert recorded.code == 0, recorded.output
    project.commit()
    project.git("checkout", "-q", "-b", "change")
    project.edit("agent.py", "Your order", "It")
    project.commit()
    return project


def one_round(engine: DockerEngine, project: Project, gate: Path) -> dict[str, float]:
    def seconds(code: int, said: str) -> float:
        assert code == 0 and project.trials(), said
        (project.root / ".gate/latest/traces.jsonl").unlink()
        return float(said.split()[-1])

    ran = project.run("bash", *TIMED, gate, *CHECK)
    installed = seconds(ran.code, ran.stderr)
    began = time.perf_counter()
    done = engine.docker(
        *("run", "--rm", "--network=none", f"--volume={project.root}:/work", "--workdir=/work"),
        *("--entrypoint=bash", IMAGE, *TIMED, "/opt/gate/bin/python", "-I", "-m", "gate", *CHECK),
    )
    whole = time.perf_counter() - began
    return {
        "The installed command": installed,
        "Inside a new container": seconds(done.returncode, done.stderr),
        "With the container's start and removal": whole,
    }


def measure(engine: DockerEngine, scratch: Path, rounds: int) -> None:
    build_image(engine)
    gate = install(scratch / "venv")
    project = changed_agent(scratch / "project", gate)
    times = [one_round(engine, project, gate) for _ in range(1 + rounds)][1:]
    medians = {name: statistics.median(each[name] for each in times) for name in times[0]}
    installed = medians["The installed command"]
    rows = [[name, f"{took:.3f}", f"{took / installed:.2f}"] for name, took in medians.items()]
    header = ["A check of one case", "Seconds", "Ratio"]
    print(tabulate(rows, header, tablefmt="github", disable_numparse=True))
    print(f"\nThe install layer is {install_layer_megabytes(engine):.1f} MB.")
    print("The targets are a ratio of at most 1.3 inside the container, and at most 90 MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    try:
        with running_engine() as engine, tempfile.TemporaryDirectory() as scratch:
            measure(engine, Path(scratch), rounds)
    except pytest.skip.Exception as missing:
        print(f"The image was not measured. {missing}.", file=sys.stderr)


if __name__ == "__main__":
    main()
