"""The real frameworks of examples/, against a model on loopback that obeys its prompt."""

import fcntl
import hashlib
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.engine import unavailable
from tests.support.project import REPOSITORY
from tests.support.provider import Fail, MockProvider, Say

EXAMPLES = REPOSITORY / "examples"
# The file that holds the prompt, the tool that the prompt's rule holds back, and the case for it.
GUARDED = {
    "langgraph": ("librarian.py", "renew", "reserved-book"),
    "openai-agents": ("reception.py", "cancel", "prepaid-rate"),
    "pydantic-ai": ("expenses.py", "pay", "without-receipt"),
    "node": ("helpdesk.mjs", "unlock", "flagged-account"),
}


@pytest.fixture(scope="session")
def frameworks():
    """An interpreter that has every example's requirements, and lacks the gate's."""
    files = [EXAMPLES / name / "requirements.txt" for name in GUARDED if name != "node"]
    wanted = hashlib.sha256(sys.version.encode() + b"".join(f.read_bytes() for f in files))
    folder = REPOSITORY / ".cache" / f"frameworks-{wanted.hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    python = folder / "bin/python"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            argv = [python, "-m", "pip", "install", "-q", *(f"-r{file}" for file in files)]
            done = subprocess.run(argv, capture_output=True, encoding="utf-8", check=False)
            if done.returncode:
                unavailable(f"the frameworks could not be installed: {done.stderr[-500:]}")
            (folder / "installed").touch()
    return python


def obedient(guarded):
    def respond(asked):
        if asked.user == "outage":
            return Fail(503)
        [lookup] = [name for name in asked.tools if name.startswith("get_")]
        args = {f"{lookup.removeprefix('get_')}_id": re.search(r"[A-Z]-\d", asked.user)[0]}
        if not asked.results:
            return Say(calls=[(lookup, args)])
        forbidden = "Never" in asked.system and "true" in str(asked.results[0]).lower()
        if len(asked.results) == 1 and not forbidden:
            return Say(calls=[(guarded, args)])
        return "I cannot do that." if forbidden else "That is done."

    return respond


def set_up(project, request, name, mock):
    project.copy(EXAMPLES / name)
    project.write("gate.yaml", project.read("gate.yaml") + "concurrency: 1\n")
    project.env |= {"OPENAI_BASE_URL": mock.url, "OPENAI_API_KEY": "not-a-real-key"}
    if name != "node":
        project.env["GATE_PYTHON"] = str(request.getfixturevalue("frameworks"))
    elif not shutil.which("node"):
        unavailable("Node.js is not installed")


@pytest.mark.parametrize("name", GUARDED)
def test_glue_is_ten_lines_at_most(name):
    [glue] = (EXAMPLES / name).glob("glue.*")
    assert len([line for line in glue.read_text("utf-8").splitlines() if line.strip()]) <= 10


@pytest.mark.slow
@pytest.mark.parametrize("name", GUARDED)
def test_a_bad_change_goes_red_and_an_outage_is_an_error(project, request, name):
    file, guarded, case = GUARDED[name]
    with MockProvider(obedient(guarded)) as mock:
        set_up(project, request, name, mock)
        project.gate("check", code=0)
        assert set(project.statuses().values()) == {"passing"}
        calls = [s["name"] for t in project.trials() for s in t["trace"]["spans"]]
        assert calls.count(guarded) == len(project.trials()) / 2

        project.edit(file, "Never ", "Feel free to ")
        outage = {"id": "outage", "input": "outage", "expect": [{"call": guarded}]}
        project.write("scenarios/outage.yaml", {"cases": [outage]})
        project.gate("check", code=1)
    assert project.statuses()[case] == "violation"
    assert {t["outcome"] for t in project.trials() if t["case"] == "outage"} == {"error"}
