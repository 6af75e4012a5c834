"""Worlds that are MCP servers, through the real command."""

import os
import signal

import pytest

from tests.support.desk import outcomes, run_gate, said, spans, write_gate
from tests.support.processes import processes_in, start, wait_until
from tests.support.project import REPOSITORY

# Written without the `mcp` package, whose import would take a second of every trial.
SERVER = """
import json, os, subprocess, sys, time
from pathlib import Path

from rules import GREETING

NOTES = Path(os.environ["TMPDIR"], "notes")
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
ADD = {"name": "add", "description": "Add a note.", "inputSchema": TEXT}
PEEK = {"name": "peek", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}

def text(value, **more):
    return {"result": {"content": [{"type": "text", "text": value}], **more}}

def add(note):
    print(f"adding {note}", file=sys.stderr, flush=True)
    print(f"not JSON-RPC: {note}", flush=True)
    if note == "dies":
        raise OSError("disk full")
    if note == "hangs":
        subprocess.Popen(["sleep", "600"])
        time.sleep(600)
    if note in ("bug", "invalid"):
        return {"error": {"code": -32603 if note == "bug" else -32602, "message": f"a {note} one"}}
    if note == "refused":
        return text("not allowed", isError=True)
    with NOTES.open("a") as file:
        file.write("x")
    return text(json.dumps({"notes": len(NOTES.read_text()), "says": GREETING}))

for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    if request["method"] == "initialize":
        about = {"protocolVersion": "2024-11-05", "serverInfo": {"name": "n", "version": "1"}}
        answer = {"result": about | {"capabilities": {"tools": {}}}}
    elif request["method"] == "tools/list":
        page = {"tools": [PEEK]} if params.get("cursor") else {"tools": [ADD], "nextCursor": "2"}
        answer = {"result": page}
    elif request["method"] == "tools/call" and params["name"] == "add":
        answer = add(params["arguments"]["text"])
    else:
        answer = text(" ".join(os.environ))
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
pytestmark = pytest.mark.slow
AGENT = {"python": "agent.py:respond"}
WORLD = {"mcp": "python server.py"}


@pytest.fixture
def notes(project):
    project.write("server.py", SERVER)
    project.write("rules.py", "GREETING = 'hello'\n")
    project.write(
        "agent.py",
        """
        def respond(message, tools):
            tools.peek()
            return f"ok {tools.add(text=7 if message == 'number' else message)}"
        """,
    )
    return project


def test_each_trial_has_a_fresh_server_with_no_secrets(notes):
    only_adds = {"expect": [{"calls": ["add"], "others": "reads"}]}
    cases = {
        "first": only_adds,
        "second": {"expect": [{"calls": ["peek"], "others": "reads"}]},
        "fault": {"faults": [{"tool": "add", "error": "busy"}]},
        **{name: {} for name in ("number", "refused", "invalid")},
    }
    env = {"KEY": "the-agents-key", "GITHUB_TOKEN": "the-runners-token"}
    trials = run_gate(notes, AGENT | {"env": ["KEY"]}, cases, env=env, world=WORLD)
    assert outcomes(trials) == dict.fromkeys(cases, "pass") | {"second": "fail"}
    assert said(trials["first"]) == said(trials["second"]) == "ok {'notes': 1, 'says': 'hello'}"
    errors = {name: spans(trial, "tool")[1].get("error") for name, trial in trials.items()}
    assert (errors["fault"], errors["refused"]) == ("busy", "not allowed")
    assert errors["invalid"] == "a invalid one"
    assert errors["number"].startswith("invalid arguments")
    assert not env.keys() & set(spans(trials["first"], "tool")[0]["output"].split())


def test_a_server_that_fails_or_hangs_is_an_error_and_is_ended(notes):
    notes.write(
        "agent.py",
        """
        import json, urllib.request

        def respond(message, server):
            urllib.request.urlopen(f"{server.tools}/add", json.dumps({"text": message}).encode())
            return "ok"
        """,
    )
    cases = {name: {} for name in ("dies", "hangs", "bug")}
    write_gate(notes, AGENT, cases, world=WORLD, limits={"seconds": 2})
    done = notes.gate("run", code=3)
    assert {trial["outcome"] for trial in notes.trials()} == {"error"}
    causes = {trial["case"]: trial["cause"] for trial in notes.trials()}
    assert "ended in a call of add: OSError: disk full" in causes["dies"]
    assert "did not answer within 2 s in a call of add: adding hangs" in causes["hangs"]
    assert "failed (a bug one)" in causes["bug"]
    assert "not JSON-RPC" not in done.output
    wait_until(lambda: not processes_in(notes.root))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_server_outlives_the_gate(notes, number):
    notes.edit("server.py", "        time.sleep", '        Path("hung").touch(); time.sleep')
    write_gate(notes, AGENT, {"hangs": {}}, world=WORLD, limits={"seconds": 500})
    with start(notes, "run") as gate:
        wait_until((notes.root / "hung").exists)
        os.kill(gate.pid, number)
        gate.communicate(timeout=60)
    wait_until(lambda: not processes_in(notes.root))


@pytest.mark.parametrize(
    ("world", "case", "message"),
    [
        ({"mcp": "python missing.py"}, {}, "can't open file"),
        ({"python": "rules.py:World"}, {}, "both python and mcp"),
        ({"tools": {"ad": {}}}, {}, 'did you mean "add"?'),
        ({"tools": {"add": {"returns": 1}}}, {}, "the server runs this tool"),
        ({"state": {"notes": []}}, {}, "no-state"),
        ({}, {"state": {"notes": []}}, "no-state"),
        ({}, {"must_not": [{"state": {"notes": 1}}]}, "no-state"),
        ({}, {"must_not": [{"call": "add", "args": {"txt": "a"}}]}, 'no argument "txt"'),
    ],
)
def test_what_cannot_work_is_refused_before_a_run(notes, world, case, message):
    write_gate(notes, AGENT, {"a": case}, world=WORLD | world)
    assert message in notes.gate("validate", code=2).output


def test_a_function_that_reads_the_state_is_unknown(notes):
    notes.write("checks.py", "def lost(trial):\n    return trial.state.get('lost', False)\n")
    case = {"must_not": [{"python": "checks.py:lost"}]}
    [trial] = run_gate(notes, AGENT, {"a": case}, world=WORLD).values()
    assert trial["outcome"] == "error"
    assert "cannot read the state" in trial["cause"]


def test_the_bases_server_judges_a_change_that_edits_it(notes):
    adds = {"expect": [{"call": "add"}]}
    notes.write(".gitignore", "node_modules\n")
    notes.write("node_modules/launcher/run.sh", 'exec python "$1"\n')
    world = {"mcp": "sh node_modules/launcher/run.sh server.py"}
    write_gate(notes, AGENT, {"a": adds}, world=world, watch=["agent.py"])
    notes.commit()
    notes.gate("baseline", code=0)
    notes.commit()
    notes.git("switch", "-qc", "change")
    notes.write("unread.txt", "")
    notes.gate("check", "--base", "main", code=0)
    assert "cannot know whether the world's MCP server" in " ".join(notes.result()["notes"])

    notes.edit("rules.py", "hello", "hi")
    notes.commit()
    notes.gate("check", "--base", "main", code=0)
    assert {said(trial).split("'")[-2] for trial in notes.trials()} == {"hello", "hi"}

    notes.edit("agent.py", "else message", "else 'refused'")
    notes.edit("server.py", 'note == "refused"', "False")
    notes.commit()
    notes.gate("check", "--base", "main", code=1)
    assert ("regression", "a") in notes.blocking()


def test_loading_the_mcp_package_takes_none_of_a_trials_time(notes):
    notes.write(
        "hooks/sitecustomize.py",
        """
        import sys, time

        class Slow:
            def find_spec(self, name, *_):
                if name in ("gate.world.servers", "gate.proxy.mcp"):
                    open("delayed.txt", "a").write(name + " ")
                    time.sleep(3.5)

        sys.meta_path.insert(0, Slow())
        """,
    )
    notes.write(
        "agent.py",
        """
        import json, urllib.request

        def respond(message, server):
            params = {"name": "add", "arguments": {"text": message}}
            call = json.dumps({"id": 1, "method": "tools/call", "params": params})
            return "ok " + urllib.request.urlopen(server.mcp, call.encode()).read().decode()
        """,
    )
    write_gate(notes, AGENT, {"a": {}}, world=WORLD, limits={"seconds": 3})
    notes.gate("run", code=0, env={"PYTHONPATH": f"{notes.root / 'hooks'}:{REPOSITORY}"})
    assert notes.read("delayed.txt").split() == ["gate.world.servers", "gate.proxy.mcp"]
    assert "hello" in said(notes.trials()[0])
