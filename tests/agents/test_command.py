"""The line protocol, as used by a program in any language."""

import pytest

from tests.support.desk import outcomes, run_gate, said

PRELUDE = """
import json, os, sys

def send(**message):
    print(json.dumps(message), flush=True)
"""


@pytest.mark.slow
def test_one_process_serves_trials_that_stay_apart(project):
    project.write(
        "agent.py",
        PRELUDE
        + """
while True:
    send(type="ready")
    turn = json.loads(input())
    print("plain logging")
    send(level="info", msg="structured logging")
    if turn["message"] == "outage":
        send(type="error", error="429", cause="provider")
    if turn["message"] == "forgets":
        continue
    send(type="call", id=7, name="send", args={"to": 5 if turn["message"] == "bad" else "x"})
    answer = json.loads(input())
    send(type="reply", reply=f"ok {turn['message']} {answer['id']} {list(answer['result'])}")
    send(type="reply", reply="a stray second reply")
""",
    )
    cases = {name: {} for name in ("a", "bad", "c", "outage", "forgets")}
    trials = run_gate(project, {"command": "python -S agent.py"}, cases, concurrency=1)
    assert [said(trials[name]) for name in ("a", "bad", "c")] == [
        "ok a 7 ['sent']",
        "ok bad 7 ['error']",
        "ok c 7 ['sent']",
    ]
    assert (trials["outage"]["outcome"], trials["forgets"]["outcome"]) == ("error", "fail")
    assert "plain logging" in trials["a"]["trace"]["stderr"]
    assert "structured logging" in trials["a"]["trace"]["stderr"]


def test_a_program_may_exit_after_each_reply(project):
    script = """echo '{"type": "ready"}'; read -r turn; echo '{"type": "reply", "reply": "ok"}'"""
    cases = {f"case-{n}": {"turns": ["more"]} for n in range(12)}
    trials = run_gate(project, {"command": ["sh", "-c", script]}, cases, concurrency=3)
    assert outcomes(trials) == dict.fromkeys(cases, "pass")


@pytest.mark.parametrize(
    ("command", "outcome", "cause"),
    [
        (["sh", "-c", "echo Error: no config >&2; exit 4"], "fail", "with 4: Error: no config"),
        (["./absent"], "error", "could not start ./absent"),
    ],
)
def test_a_program_that_does_not_start(project, command, outcome, cause):
    [trial] = run_gate(project, {"command": command}, {"a": {}}).values()
    assert trial["outcome"] == outcome
    assert cause in trial["cause"]


def test_a_program_that_lacks_a_package_is_not_measured(project):
    project.write("agent.py", "import a_missing_package\n")
    [trial] = run_gate(project, {"command": "python agent.py"}, {"a": {}}).values()
    assert trial["outcome"] == "error"
    assert 'cannot import "a_missing_package"' in trial["cause"]
