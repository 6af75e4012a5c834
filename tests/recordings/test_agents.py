"""Recordings with other kinds of agent, and across the rest of a gate's life."""

import itertools
import json
import signal
import subprocess
import threading

import pytest

from gate.store.sealing import new_key
from tests.agents.test_relays import AGENT
from tests.recordings.helpdesk import (
    RECORDINGS,
    REFACTOR,
    asked_about,
    cases,
    check,
    model,
    rebaseline,
    replayed,
)
from tests.support.project import GATE
from tests.support.provider import Stall

pytestmark = pytest.mark.slow

EVERY_CASE = {"mug", "hat", "fee"}
SERVICE = """
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        turn = json.loads(self.rfile.read(int(self.headers["content-length"])))
        body = json.dumps({"reply": respond(turn["message"], None)}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(body)

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
IN_PARALLEL = """
import random
from concurrent.futures import ThreadPoolExecutor

ask = respond

def respond(message, tools):
    questions = random.sample([message + end for end in ("", "", "!", "?")], 4)
    return " ".join(ThreadPoolExecutor().map(lambda each: ask(each, tools), questions))
"""


def use_agent(desk, **agent):
    config = json.loads(desk.read("gate.yaml"))
    desk.write("gate.yaml", config | {"agent": {"proxy": config["agent"]["proxy"], **agent}})


def test_a_started_service_is_replayed(desk, mock):
    desk.write("agent/app.py", desk.read("agent/app.py") + SERVICE)
    use_agent(desk, http="http://127.0.0.1:{port}/", start="python agent/app.py")
    check(desk, 0)
    assert replayed(desk) == EVERY_CASE and not mock.requests
    desk.edit("agent/bills.md", "Send", "Post")
    check(desk, 0)
    assert asked_about(mock) == {"bills a fee"}


def test_a_container_is_replayed(desk, mock, engine):
    desk.env |= engine.env
    desk.write("agent/main.py", AGENT)
    command = ["python3", "agent/main.py"]
    use_agent(desk, docker={"image": engine.base_image, "command": command, "files": ["agent"]})
    case = {"id": "mug", "input": "A mug.", "expect": [{"call": "send"}]}
    desk.write("scenarios/cases.yaml", {"cases": [case]})
    desk.git("rm", "-rq", "baselines")
    rebaseline(desk, mock)
    desk.write("agent/main.py", AGENT + "# A comment.\n")
    del desk.env["REAL_KEY"]
    check(desk, 0)
    assert replayed(desk) == {"mug"}


def test_parallel_requests_replay_in_any_order(desk, mock):
    mock.respond = lambda asked: "It is ok."
    desk.write("agent/app.py", desk.read("agent/app.py") + IN_PARALLEL)
    rebaseline(desk, mock)
    desk.edit("agent/app.py", *REFACTOR)
    check(desk, 0)
    assert replayed(desk) == EVERY_CASE and not mock.requests


def test_an_edit_to_the_world_reaches_the_cases_that_use_it(desk, mock):
    desk.edit("gate.yaml", '"done": true', '"done": false')
    assert "A tool's result" in check(desk, 0)
    assert len(asked_about(mock)) == 3 and not replayed(desk)


def test_an_accepted_loss_is_recorded_once_it_is_merged(desk, mock):
    desk.edit("agent/bills.md", "Send", "Refuse")
    check(desk, 1)
    [finding] = [each["id"] for each in desk.result()["findings"] if each["blocks"]]
    desk.gate("accept", finding, "--reason", "Fees are refused now.", code=0)
    rebaseline(desk, mock)
    desk.edit("agent/app.py", *REFACTOR)
    check(desk, 0)
    assert desk.statuses()["fee"] == "failing" and not mock.requests


def test_an_interrupted_baseline_run_keeps_what_it_recorded(desk, mock):
    desk.git("rm", "-rq", "baselines")
    desk.commit()
    numbers, stalled = itertools.count(), threading.Event()
    mock.respond = lambda asked: model(asked) if next(numbers) < 8 else stalled.set() or Stall()
    with subprocess.Popen([GATE, "baseline"], cwd=desk.root, env=desk.env) as run:
        assert stalled.wait(60)
        run.send_signal(signal.SIGTERM)
    assert not (desk.root / RECORDINGS).exists()
    mock.respond = model
    assert "from an unfinished run" in " ".join(desk.gate("baseline", code=0).stdout.split())
    desk.gate("check", code=0)
    assert replayed(desk) == EVERY_CASE


def test_a_sealed_case_is_replayed_only_with_the_key(desk, mock):
    desk.env["GATE_HOLDOUT_KEY"], recipient = new_key()
    holdout = json.dumps({"recipients": [recipient]})
    desk.edit("gate.yaml", '"concurrency"', f'"holdout": {holdout}, "concurrency"')
    desk.write("holdout/more.yaml", cases(secret="bills a zeppelin"))
    desk.gate("holdout", "seal", code=0)
    rebaseline(desk, mock)
    desk.edit("agent/app.py", *REFACTOR)
    check(desk, 0)
    assert len(replayed(desk)) == 4 and not mock.requests
    desk.edit("agent/app.py", "str(reply)", 'message if "zep" in message else reply')
    assert "zeppelin" not in desk.gate("-v", "check", "--base", "main", code=1).output
    del desk.env["GATE_HOLDOUT_KEY"]
    check(desk, 3)
    desk.gate("baseline", code=3)
    assert not desk.git("status", "--porcelain", "baselines")
