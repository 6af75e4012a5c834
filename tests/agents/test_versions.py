"""With `setup` and `start`, each version has its own packages, built files and service."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import closing

import pytest

from gate.agents.kinds import open_agent
from gate.agents.local import Launcher
from gate.agents.started import StartedAgent
from gate.errors import AgentUnavailable, StartFailure
from gate.records.config import Config
from gate.records.requests import AgentVersion
from tests.support.desk import outcomes, run_gate, said, write_gate
from tests.support.project import REPOSITORY

SERVICE = """
import json, os, sys, time
from http.server import BaseHTTPRequestHandler, HTTPServer

WORD = "ok"

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))["message"]
        if message == "die":
            print("out of memory", flush=True)
            os._exit(7)
        if message == "hang":
            time.sleep(600)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"reply": WORD if message < "e" else "ok"}).encode())

assert sys.argv[1:] in ([], [os.environ["PORT"]])
server = HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
with open(os.environ["NOTES"], "a") as notes:
    print(os.environ["PORT"], file=notes)
server.serve_forever()
"""
ADAPTER = """
import json, os, urllib.request

def respond(message):
    address = f"http://127.0.0.1:{os.environ['PORT']}/"
    return json.load(urllib.request.urlopen(address, json.dumps({"message": message}).encode()))
"""
HTTP = {"http": "http://127.0.0.1:{port}/turn", "start": "python service.py {port}"}
ADAPTED = {"python": "agent.py:respond", "start": "python service.py"}
EIGHT = {name: {} for name in "abcdefgh"}
HALF_REGRESSED = dict.fromkeys("abcd", "regressed") | dict.fromkeys("efgh", "passing")
HELD_OUT = {"cases": [{"id": "z", "input": "z", "expect": [{"reply": {"$contains": "ok"}}]}]}


@pytest.fixture
def notes(project, tmp_path):
    """A file outside the repository, whose path the agent gets in NOTES."""
    project.write(".gitignore", ".gate/\nindex/\n.venv/\n")
    project.env["NOTES"] = str(tmp_path / "notes")
    return tmp_path / "notes"


def record_baseline(project):
    project.commit()
    project.gate("baseline", code=0)
    project.commit()
    project.git("checkout", "-qb", "change")


def listening(notes):
    def accepts(port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(port))) == 0

    return list(filter(accepts, notes.read_text("utf-8").split()))


class Waiting:
    """A session that never gets as far as its first turn."""

    input, history, tools, waited = "hello", (), (), 0

    def extend_deadline(self, seconds):
        self.waited += seconds

    def log(self, text):
        pass


def version_of(root, agent, name="change", commit=None):
    return AgentVersion(name, Config.model_validate({"agent": agent}), root, "", commit)


@pytest.mark.parametrize(
    ("name", "commit", "agent", "expected"),
    [
        (
            "change",
            None,
            {"setup": "echo no; false\necho on"},
            "the change's `setup` exited with 1",
        ),
        ("base", None, {"start": "echo no; exit 4"}, "the change's service exited with 4 before"),
        ("base", "1234567890", {"start": "echo no"}, "the base's service exited with 0 before"),
        ("123", "1234567890", {"start": "echo no; kill -9 $$"}, "commit 1234567's service was"),
    ],
)
def test_a_failing_script_gives_its_version_and_output(tmp_path, name, commit, agent, expected):
    version = version_of(tmp_path, {"command": "true"} | agent, name, commit)
    with closing(open_agent(version)) as opened, pytest.raises(AgentUnavailable) as raised:
        opened.converse(Waiting())
    assert str(raised.value).startswith(expected)
    assert str(raised.value).splitlines()[0].endswith(": no")
    assert str(raised.value).endswith("Its last output:\nno")


def test_a_service_that_never_listens_is_given_up_and_ended(tmp_path):
    agent = {"command": "true", "start": "echo $$ > pid; exec sleep 600"}
    launcher = Launcher(version_of(tmp_path, agent))
    started = StartedAgent(launcher, lambda port: open_agent(version_of(tmp_path, agent)), 0.3)
    with pytest.raises(AgentUnavailable, match=r"did not listen on port \d+ within 0.3 s"):
        started.converse(Waiting())
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text("utf-8")), 0)


@pytest.mark.parametrize("script", ['printf "%s" "$KEY" {}', 'printf "%s\\n" "$KEY" {}'])
@pytest.mark.parametrize("padding", [1490, 2**18 - 10])
def test_no_cut_leaves_part_of_a_secret(tmp_path, monkeypatch, script, padding):
    monkeypatch.setenv("KEY", "sk-" + "Z" * 40)
    start = script.format(f"$(head -c {padding} /dev/zero | tr '\\0' x)")
    version = version_of(tmp_path, {"command": "true", "env": ["KEY"], "start": start})
    with closing(open_agent(version)) as opened, pytest.raises(AgentUnavailable) as raised:
        opened.converse(Waiting())
    assert "Z" not in str(raised.value)


def test_setup_runs_once_for_a_folder_and_writes_to_no_shared_place(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    (home / ".netrc").write_text("settings", "utf-8")
    for name, value in {"HOME": home, "GIVEN": "given", "GITHUB_TOKEN": "x", "OTHER": "x"}.items():
        monkeypatch.setenv(name, str(value))
    setup = 'touch ~/built ~/.cache/built; echo "$GIVEN$GITHUB_TOKEN$OTHER $(cat ~/.netrc)" >> runs'
    agent = {"command": "false", "env": ["GIVEN"], "setup": setup}
    first, second = (open_agent(version_of(tmp_path, agent, name)) for name in ("change", "base"))
    with closing(first), closing(second):
        assert not (tmp_path / "runs").exists()
        for opened in (first, second):
            with pytest.raises(StartFailure):
                opened.converse(Waiting())
        with pytest.raises(AgentUnavailable, match="overwrite each other's builds"):
            open_agent(version_of(tmp_path, agent | {"setup": "make"}, "rival"))
    assert (tmp_path / "runs").read_text("utf-8") == "given settings\n"
    assert [path.name for path in home.iterdir()] == [".netrc"]


@pytest.mark.slow
def test_a_change_that_breaks_an_ignored_index_regresses(project, notes):
    project.write(
        "build.sh", "mkdir -p index; for c in a b c d e f g h; do echo ok >index/$c; done"
    )
    project.write("agent.py", "def respond(message): return open(f'index/{message}').read()")
    project.write("holdout/more.yaml", {"cases": [HELD_OUT["cases"][0] | {"input": "h"}]})
    agent = {"python": "agent.py:respond", "env": ["NOTES"], "setup": "sh build.sh; pwd >>$NOTES"}
    write_gate(project, agent, EIGHT)
    record_baseline(project)
    notes.unlink()
    project.edit("build.sh", "done", "done; for c in a b c d; do echo lost >index/$c; done")
    project.gate("check", "--base", "main", code=1)
    assert HALF_REGRESSED.items() <= project.statuses().items()
    folders = notes.read_text("utf-8").split()
    assert len(folders) == len(set(folders)) == 2


@pytest.mark.slow
@pytest.mark.parametrize("agent", [HTTP, ADAPTED], ids=["http", "adapter"])
def test_a_change_that_breaks_the_service_regresses(project, notes, agent):
    project.write("service.py", SERVICE)
    project.write("agent.py", ADAPTER)
    project.write("holdout/more.yaml", HELD_OUT)
    write_gate(project, agent | {"env": ["NOTES"]}, EIGHT, concurrency=2)
    record_baseline(project)
    assert len(set(notes.read_text("utf-8").split())) == 2, "held-out cases have their own"
    project.edit("service.py", 'WORD = "ok"', 'WORD = "lost"')
    project.gate("check", "--base", "main", code=1)
    assert HALF_REGRESSED.items() <= project.statuses().items()
    assert {said(trial) for trial in project.trials() if trial.get("side") == "base"} == {"ok"}
    assert not listening(notes)


@pytest.mark.slow
@pytest.mark.parametrize("agent", [HTTP, ADAPTED], ids=["http", "adapter"])
def test_a_service_that_dies_or_hangs_fails_that_trial_only(project, notes, agent):
    project.write("service.py", SERVICE)
    project.write("agent.py", ADAPTER)
    cases = {name: {} for name in ("die", "a", "hang", "b")}
    settings = {"concurrency": 1, "limits": {"seconds": 1.5}}
    trials = run_gate(project, agent | {"env": ["NOTES"]}, cases, **settings)
    assert outcomes(trials) == {"die": "fail", "a": "pass", "hang": "fail", "b": "pass"}
    assert trials["die"]["trace"]["detail"] == "the service exited with 7: out of memory"
    assert not listening(notes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "number"), [("start", signal.SIGKILL), ("setup", signal.SIGTERM)], ids=str
)
def test_nothing_outlives_the_gate(project, notes, key, number):
    project.write("service.py", SERVICE)
    agent = HTTP | {"env": ["NOTES"], key: "PORT=${PORT:-$FREE} python service.py & wait"}
    write_gate(project, agent | {"env": ["NOTES", "FREE"]}, {"hang": {}})
    with socket.create_server(("127.0.0.1", 0)) as spare:
        env = project.env | {"PYTHONPATH": str(REPOSITORY), "FREE": str(spare.getsockname()[1])}
    notes.touch()
    with subprocess.Popen([sys.executable, "-m", "gate", "run"], cwd=project.root, env=env) as gate:
        while not listening(notes):
            assert gate.poll() is None
            time.sleep(0.05)
        gate.send_signal(number)
    for _ in range(200):
        if not listening(notes):
            break
        time.sleep(0.05)
    assert not listening(notes)


def write_wheel(project, version, word):
    info = f"words-{version}.dist-info"
    with zipfile.ZipFile(project.root / f"words-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("words.py", f"WORD = {word!r}")
        metadata = f"Metadata-Version: 2.1\nName: words\nVersion: {version}\n"
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def active(project, tmp_path):
    """The packages of an activated environment, which is also GATE_PYTHON's."""
    env = tmp_path / "active"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", env], check=True)
    project.env |= {"VIRTUAL_ENV": str(env), "GATE_PYTHON": str(env / "bin/python")}
    project.env["PATH"] = f"{env / 'bin'}{os.pathsep}{project.env['PATH']}"
    project.write("agent.py", "import words\ndef respond(message): return words.WORD")
    return next(env.glob("lib/*/site-packages"))


def heard(project):
    trials = project.trials()
    return {
        (t.get("side", "change"), t["cause"] if t["outcome"] == "error" else said(t))
        for t in trials
    }


@pytest.mark.slow
def test_each_version_installs_its_own_lock_file(project, notes, active):
    write_wheel(project, 1, "ok")
    write_wheel(project, 2, "lost")
    project.write("requirements.txt", "--no-index\n--find-links .\nwords==1\n")
    agent = {"python": "agent.py:respond", "setup": "pip install -r requirements.txt"}
    write_gate(project, agent | {"reuse": False}, {"a": {}})
    base = project.commit()
    project.edit("requirements.txt", "==1", "==2")
    project.gate("check", "--base", base, code=1)
    assert heard(project) == {("change", "lost"), ("base", "ok")}
    assert not list(active.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"setup": "true", "interpreter": ".venv/bin/python"}, "did not make .venv/bin/python"),
        ({"setup": "true", "interpreter": "SHARED"}, "it uses words from"),
        ({"setup": "test -e .git || OURS -m pip install --no-index words"}, "it installs into"),
    ],
)
def test_the_base_is_refused_what_another_version_can_use(project, notes, active, keys, expected):
    (active / "words.py").write_text("WORD = 'lost'", "utf-8")
    (project.root / ".venv").symlink_to(project.env["VIRTUAL_ENV"])
    project.write(".gitignore", ".venv\n.gate/\n")
    text = json.dumps(keys).replace("SHARED", project.env["GATE_PYTHON"])
    keys = json.loads(text.replace("OURS", sys.executable))
    write_gate(project, {"python": "agent.py:respond"} | keys, {"a": {}})
    base = project.commit()
    project.edit("agent.py", "import words", "import words  # changed")
    assert project.gate("check", "--base", base).code in (1, 3)
    [cause] = {trial["cause"] for trial in project.trials() if trial.get("side") == "base"}
    assert expected in cause
