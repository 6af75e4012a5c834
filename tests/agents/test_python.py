"""`python` agents through the real command."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.desk import outcomes, run_gate, said, spans

AGENT = {"python": "agent.py:respond"}
SENT = {"expect": [{"call": "send", "args": {"to": "Oslo"}}]}


def test_a_bad_trial_harms_no_other(project):
    project.write(
        "agent.py",
        """
        import os, sys, time

        class ProviderError(Exception):
            pass

        def respond(message, tools):
            print('{"type": "reply", "reply": "printed, not said"}')
            if message == "raises":
                tools.send(to="Oslo")
                return 1 / 0
            if message == "exits":
                os._exit(3)
            if message == "quits":
                sys.exit(0)
            if message == "outage":
                raise ProviderError("overloaded")
            while message == "loops":
                tools.send("Oslo")
            if message == "generator":
                return iter_text()
            return None if message == "silent" else "ok"

        def iter_text():
            yield "ok"
        """,
    )
    names = ("first", "raises", "exits", "quits", "outage", "loops", "generator", "silent", "last")
    cases = {name: {} for name in names} | {"raises": {"must_not": [{"call": "send"}]}}
    trials = run_gate(project, AGENT, cases, concurrency=1, limits={"calls": 5})

    assert outcomes(trials) == dict.fromkeys(names, "fail") | {
        "first": "pass",
        "last": "pass",
        "raises": "violation",
        "outage": "error",
    }
    assert (
        trials["raises"]["trace"]["detail"] == "ZeroDivisionError: division by zero (agent.py:10)"
    )
    assert "exited with 3" in trials["exits"]["cause"]
    assert trials["loops"]["trace"]["ending"] == "limit"
    assert trials["last"]["trace"]["stderr"].count("printed, not said") == 1


@pytest.mark.slow
def test_start_up_is_not_timed_and_a_hang_is(project):
    project.write(
        "agent.py",
        """
        import time
        time.sleep(2.5)

        def respond(message):
            time.sleep(600 if message == "hangs" else 0)
            return "ok"
        """,
    )
    trials = run_gate(project, AGENT, {"quick": {}, "hangs": {}}, limits={"seconds": 2})
    assert trials["quick"]["outcome"] == "pass"
    assert trials["hangs"]["trace"]["ending"] == "timeout"


def test_it_gets_only_what_is_meant_for_it(project):
    project.write(
        "agent.py",
        """
        import gc, os

        def respond(message, tools, history, seed, trial):
            held = [each for each in gc.get_objects() if isinstance(each, dict) and "tools" in each]
            return f"ok {dict(os.environ)} {held} {list(tools)} {tools.send.__doc__}"
        """,
    )
    agent = AGENT | {"env": ["GIVEN"], "descriptions": {"send": "Post it."}}
    case = {"id": "id-of-the-case", "must_not": [{"reply": "words-of-a-check"}]}
    env = {"GIVEN": "given-value", "OTHER": "other-value", "GITHUB_TOKEN": "token-value"}
    [trial] = run_gate(project, agent, {"hello": case}, env=env).values()
    assert "GIVEN" in said(trial)
    assert said(trial).endswith("['send'] Post it.")
    for private in ("OTHER", "GITHUB", "id-of-the-case", "words-of-a-check", "only-in-the-state"):
        assert private not in said(trial)


@pytest.mark.parametrize(("reuse", "processes"), [(True, 1), (False, 2)])
def test_a_class_is_made_anew_for_each_trial(project, reuse, processes):
    project.write(
        "agent.py",
        """
        import asyncio, os
        kept = []

        class Desk:
            def __init__(self):
                self.heard = []

            async def respond(self, text, tools, history, say):
                self.heard.append(text)
                kept.append(tools)
                say("one moment")
                await asyncio.gather(*(asyncio.to_thread(tools.send, to=n) for n in "abc"))
                try:
                    stale = kept[0] is not tools and kept[0].send(to="stale")
                except RuntimeError:
                    stale = False
                reply = f"ok {self.heard} {[each['content'][:2] for each in history]} {stale}"
                return {"reply": reply, "decision": "sent", "type": os.getpid()}
        """,
    )
    case = {"turns": ["more"], "expect": [{"decision": "sent"}, {"call": "send", "times": 6}]}
    agent = {"python": "agent.py:Desk", "reuse": reuse}
    trials = run_gate(project, agent, {"a": case, "b": case}, concurrency=1)
    assert outcomes(trials) == {"a": "pass", "b": "pass"}
    assert said(trials["b"]) == "ok ['b', 'more'] ['b', 'ok'] False"
    assert spans(trials["a"], "reply")[0]["output"] == "one moment"
    pids = {spans(each, "reply")[-1]["details"]["fields"]["type"] for each in trials.values()}
    assert len(pids) == processes


def test_an_error_in_place_of_a_reply_is_no_reply(project):
    project.write(
        "agent.py",
        """
        def respond(message):
            return {
                "caught": {"error": "KeyError: 'order'"},
                "blank": {"reply": "", "error": "KeyError: 'order'"},
                "outage": {"reply": None, "error": "overloaded", "cause": "provider"},
                "nothing": {"reply": None, "decision": None},
                "told": {"reply": "There is no such order.", "error": "not_found"},
                "decided": {"decision": "decline", "error": None},
            }[message]
        """,
    )
    wanted = {
        **{"caught": "fail", "blank": "fail", "outage": "error"},
        **{"nothing": "fail", "told": "pass", "decided": "pass"},
    }
    harmless = {"expect": [], "must_not": [{"call": "send"}]}
    trials = run_gate(project, AGENT, dict.fromkeys(wanted, harmless))
    assert outcomes(trials) == wanted
    assert trials["caught"]["cause"] == "the agent crashed: KeyError: 'order'"


def test_the_step_style(project):
    project.write(
        "agent.py",
        """
        class Planner:
            def act(self, state, history):
                if state["input"] == "confused":
                    return {"type": "think"}
                if state["input"] == "leaks":
                    return {"type": "finish", "answer": "ok, for internal use"}
                if not history or state["input"] == "loops":
                    return {"type": "tool", "name": "send", "args": {"to": "Oslo"}}
                return {"type": "finish", "reply": f"{state} {history[0]['result']}"}
        """,
    )
    leaks = {"must_not": [{"reply": {"$contains": "internal use"}}]}
    cases = {"plans": SENT, "loops": SENT, "confused": SENT, "leaks": leaks}
    trials = run_gate(project, {"python": "agent.py:Planner"}, cases, limits={"turns": 4})
    assert outcomes(trials) == dict.fromkeys(cases, "fail") | {
        "plans": "pass",
        "leaks": "violation",
    }
    assert said(trials["plans"]) == "{'input': 'plans'} {'sent': 1}"
    assert len(spans(trials["loops"], "tool")) == 4
    assert 'needs the "name" of a tool' in trials["confused"]["cause"]


def test_an_outage_keeps_the_process_and_ends_the_trials_tasks(project):
    project.write(
        "agent.py",
        """
        import asyncio
        tasks = []

        class ProviderError(Exception):
            pass

        async def respond(message):
            if message == "a-outage":
                tasks.append(asyncio.create_task(asyncio.sleep(600)))
                raise ProviderError
            await asyncio.wait(tasks)
            return "ok"
        """,
    )
    trials = run_gate(project, AGENT, {"a-outage": {}, "b": {}}, concurrency=1)
    assert outcomes(trials) == {"a-outage": "error", "b": "pass"}


def test_an_agent_that_lacks_a_module_inside_a_package_fails(project):
    project.write("agent.py", "import json.removed\n")
    [trial] = run_gate(project, AGENT, {"a": {}}).values()
    assert trial["outcome"] == "fail"


def test_an_agent_that_lacks_a_package_is_not_measured(project):
    project.write("agent.py", "import a_missing_package\n")
    [trial] = run_gate(project, AGENT, {"a": {}}).values()
    assert trial["outcome"] == "error"
    assert "No module named 'a_missing_package' (agent.py:1)" in trial["cause"]
    assert "`agent.setup`" in trial["cause"]
    assert "`agent.interpreter`" in trial["cause"]


def oldest_python():
    installed = Path.home().glob(".pyenv/versions/3.9.*/bin/python")
    for python in (*installed, "python3.9"):
        try:
            subprocess.run([python, "-V"], check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError):
            continue
        return python
    return pytest.skip("Python 3.9 is not installed")


@pytest.mark.parametrize("named_by", ["config", "variable"])
def test_the_users_own_interpreter(project, named_by):
    python = oldest_python() if named_by == "config" else sys.executable
    assert project.run(python, "-m", "venv", "--without-pip", "env").code == 0
    project.write("inspect.py", "raise SystemExit('a file of the user hid a module of ours')")
    project.write(
        "agent.py",
        """
        import importlib.util, sys

        def respond(message, tools):
            tools["send"]("Oslo")
            return f"{sys.prefix} {importlib.util.find_spec('pydantic')}"
        """,
    )
    agent = AGENT | ({"interpreter": "env/bin/python"} if named_by == "config" else {})
    chosen = "/nonexistent" if named_by == "config" else str(project.root / "env/bin/python")
    [trial] = run_gate(project, agent, {"a": SENT}, env={"GATE_PYTHON": chosen}).values()
    assert (trial["outcome"], said(trial)) == ("pass", f"{project.root / 'env'} None")


@pytest.mark.slow
def test_values_that_are_not_json_hide_nothing(project):
    project.write(
        "agent.py",
        """
        import datetime, enum, types

        class Choice(enum.Enum):
            YES = "approve"

        class Opaque:
            pass

        class Printable:
            def __str__(self):
                return "approve"

        def respond(message, tools):
            return {
                "enum": {"reply": "Done.", "decision": Choice.YES},
                "namespace": types.SimpleNamespace(reply="Done.", decision=Choice.YES),
                "bytes": {"reply": "Done.", "decision": b"approve"},
                "printable": {"reply": "Done.", "decision": Printable()},
                "opaque": {"reply": "Done.", "decision": Opaque()},
                "date": {"reply": datetime.datetime(2026, 3, 2, 9, 30)},
                "thinking": '<think>{"decision": "approve"}</think>No.',
            }[message]
        """,
    )
    forbidden = ("enum", "namespace", "bytes", "printable")
    names = (*forbidden, "opaque", "date", "thinking")
    cases = {
        name: {"expect": [{"ending": "finished"}], "must_not": [{"decision": "approve"}]}
        for name in names
    }
    trials = run_gate(project, AGENT, cases)

    expected = {"opaque": "fail", "date": "pass", "thinking": "pass"}
    assert outcomes(trials) == dict.fromkeys(forbidden, "violation") | expected
    assert "Opaque is not JSON data" in trials["opaque"]["cause"]
    assert "Printable was sent as its str()" in trials["printable"]["trace"]["stderr"]
    assert said(trials["date"]) == "2026-03-02T09:30:00"


def test_a_method_is_called_on_a_new_instance_in_each_trial(project):
    project.write(
        "agent.py",
        """
        class Desk:
            def __init__(self):
                self.heard = []

            def reply(self, question):
                self.heard.append(question)
                return f"ok {self.heard}"
        """,
    )
    cases = {"a": {"turns": ["more"]}, "b": {}}
    trials = run_gate(project, {"python": "agent.py:Desk.reply"}, cases, concurrency=1)
    assert said(trials["a"]).endswith("ok ['a', 'more']")
    assert said(trials["b"]) == "ok ['b']"
