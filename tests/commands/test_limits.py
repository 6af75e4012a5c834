"""Absurd input is refused, an endless agent is stopped, and nothing outlives the gate."""

import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.processes import processes_in, start, wait_until

pytestmark = pytest.mark.slow
needs_proc = pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="it reads /proc")
START = """\
import json, os, pathlib, subprocess, sys, time
def send(**message): print(json.dumps(message))
send(type="ready")
input()
"""
KEY = "sk-9fQ2xLw7Rt4ZpB1mNc8VhK3d"


def write_agent(project, body, agent=None, **config):
    project.write("agent.py", START + body)
    agent = {"command": "python agent.py"} | (agent or {})
    project.write("gate.yaml", {"agent": agent, **config})
    project.write("scenarios/a.yaml", [{"id": "a", "input": "Hi", "expect": [{"reply": "ok"}]}])


@pytest.mark.parametrize("words", ["run --trials", "compare --trials", "simulate --runs"])
def test_an_absurd_count_is_refused(project, words):
    assert "not in the range" in project.gate(*words.split(), 10**9, code=2).stderr


def test_absurd_files_are_refused(project):
    write_agent(project, "", policy={"trials": 10**9})
    assert "10000" in project.gate("check", code=2).stderr
    write_agent(project, "")
    project.write("scenarios/b.yaml", f"[{'1,' * 5_000_000}1]")
    assert "1,000,000 items" in project.gate("validate", code=2).output


@pytest.mark.parametrize(
    "message",
    [
        'type="say", text=text',
        'type="report", documents=[{"id": "d", "text": text}]',
        'type="call", name="note", args={"text": text}',
    ],
)
def test_an_agent_that_never_stops_sending_fails_at_the_size_of_a_trace(project, message):
    write_agent(project, f"text = 'x' * 900_000\nwhile True: send({message})")
    project.gate("run", code=1)
    (trial,) = project.trials()
    assert "32,000,000 characters in a trace" in trial["cause"]
    assert len(project.read(".gate/latest/traces.jsonl")) < 34_000_000


@pytest.mark.parametrize("attributes", ["{}", "{'gen_ai.tool.name': 'a', 'output.value': text}"])
def test_spans_that_are_never_recorded_have_a_limit_too(project, attributes):
    span = f"dict(name='a', context=dict(trace_id='0x1', span_id=hex(n)), attributes={attributes})"
    body = f"""
text, count = 'x' * 900_000, {1 if "text" in attributes else 5000}
for start in range(1, 10**9, count):
    send(type="spans", spans=[{span} for n in range(start, start + count)])
"""
    write_agent(project, body)
    project.gate("run", code=1)
    assert "spans that are not part of the trace" in project.trials()[0]["cause"]


@pytest.mark.parametrize("message", ['type="call", name="a", args=deep', 'type="reply", a=deep'])
def test_a_value_nested_too_deeply_to_store_fails_the_trial(project, message):
    write_agent(project, f"deep = {{'x': json.loads('[' * 300 + ']' * 300)}}\nsend({message})")
    project.gate("run", code=1)
    assert "levels of nesting" in project.trials()[0]["cause"]


def test_a_key_across_the_cut_of_a_log_is_redacted(project):
    body = "sys.stderr.write(os.environ['KEY'] + '.' * 7990)\nsend(type='reply', reply='ok')"
    write_agent(project, body, {"env": ["KEY"]})
    project.gate("run", code=0, env={"KEY": KEY})
    assert project.trials()[0]["trace"]["stderr"] == "…[KEY]" + "." * 7990


def test_a_budget_of_no_real_limit_is_no_crash(project):
    write_agent(project, "send(type='reply', reply='ok')", budget={"seconds": 1e300})
    project.gate("run", code=0)


@needs_proc
@pytest.mark.parametrize("number", [None, signal.SIGKILL])
def test_children_that_leave_the_agents_session_end_with_the_gate(project, number):
    body = (
        "subprocess.Popen(['/bin/sleep', '600'], start_new_session=True, env={})\n"
        "subprocess.run(['sh', '-c', 'sleep 600 &'], start_new_session=True)\n"
        "pathlib.Path('started').touch()\n"
    )
    reply = "" if number else "send(type='reply', reply='ok')\n"
    write_agent(project, f"{body}{reply}time.sleep(600)")
    with subprocess.Popen(["sleep", "600"], cwd=project.root) as stranger:
        try:
            gate = start(project, "run")
            wait_until((project.root / "started").exists)
            if number:
                gate.send_signal(number)
            gate.communicate()
            wait_until(lambda: processes_in(project.root) == [str(stranger.pid)])
        finally:
            stranger.kill()


# Each is put in place of a library that the command imports, and signals from inside its import.
SIGNAL = "import os, signal, time\ndef stop(): os.kill(os.getpid(), {number}); time.sleep(600)\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    ("library", "body"),
    [
        ("click", "stop()"),
        ("pydantic", "try: stop()\nexcept BaseException: raise ImportError"),
        ("pydantic", "class Last:\n    def __del__(self): stop()\nLast()\ntime.sleep(600)"),
        ("pydantic", "try: stop()\nexcept BaseException: raise SystemExit(0)"),
    ],
    ids=["first import", "wrapped", "in a finalizer", "swallowed"],
)
def test_a_signal_during_start_up_is_a_clean_stop(project, number, library, body):
    project.write(f"first/{library}.py", SIGNAL.format(number=int(number)) + body)
    gate = start(project, "run", path=[project.root / "first"])
    assert gate.communicate() == (b"", b"inconclusive: interrupted\n")
    assert gate.returncode == 3
