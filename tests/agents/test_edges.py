"""Ordinary code and output that an agent may have, and that the gate must still read."""

import sys

import pytest

from tests.support.desk import outcomes, run_gate, said, spans

RESPOND = "def respond(message):\n    return WORD\n"
STANDARD = "import http.client, email.utils\n"
LAYOUTS = {
    "named like its package": {
        "agent/__init__.py": "",
        "agent/agent.py": "from .words import WORD\nfrom agent import words\nimport near\n",
        "agent/words.py": "WORD = 'ok'",
        "agent/near.py": "",
    },
    "a package with no __init__": {
        "agent/agent.py": "from .words import WORD\n",
        "agent/words.py": "WORD = 'ok'",
    },
    "beside a standard name in a package": {
        "agent/__init__.py": "",
        "agent/agent.py": STANDARD + "from .email import WORD\n",
        "agent/email.py": "WORD = 'ok'",
    },
    "beside a standard name": {"agent/agent.py": STANDARD + "WORD = 'ok'\n", "agent/email.py": ""},
    "importing such a name on purpose": {
        "agent/agent.py": "from calendar import WORD\n",
        "agent/calendar.py": "WORD = 'ok'",
    },
    "parsing its arguments": {
        "agent/agent.py": "import argparse\nargparse.ArgumentParser().parse_args()\nWORD = 'ok'\n"
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_python_agent_is_imported(project, layout):
    for path, text in LAYOUTS[layout].items():
        project.write(path, text + RESPOND if path == "agent/agent.py" else text)
    [trial] = run_gate(project, {"python": "agent/agent.py:respond"}, {"a": {}}).values()
    assert trial["outcome"] == "pass", trial["cause"]


def test_a_message_after_other_output_is_read_once(project):
    project.write(
        "agent.py",
        """
        import json

        def send(before="", **message):
            print(before + json.dumps(message), flush=True)

        print("Loading... ", end="")
        while True:
            send(type="ready")
            input()
            send('{"half": Thinking', type="say", text="first")
            send("log: ", type="error", error={"type": "overloaded_error"})
            for before in ("sending: ", ""):
                send(before, type="call", name="send", args={"to": "Oslo"})
            input()
            send(type="say", text={"note": None})
            send(type="say", message="elsewhere")
            send(".", type="reply", reply="ok")
        """,
    )
    agent = {"command": [sys.executable, "agent.py"]}
    [trial] = run_gate(project, agent, {"a": {"turns": ["again"]}}).values()
    texts = ["first", '{"note": null}', '{"message": "elsewhere"}', "ok"]
    assert [span["output"] for span in spans(trial, "reply")] == texts * 2
    assert len(spans(trial, "tool")) == 2


def test_fields_that_are_named_like_a_report(project):
    project.write("agent.py", "import json\ndef respond(message):\n    return json.loads(message)")
    openai = '{"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11}'
    anthropic = '{"input_tokens": 4, "cache_read_input_tokens": 5, "output_tokens": 2}'
    fields = {
        "route": '"route": "billing"',
        "own": '"calls": 3, "documents": ["a.pdf"], "usage": {"minutes": 5}',
        "openai": f'"usage": {openai}',
        "anthropic": f'"usage": [{anthropic}]',
        "misspelt": '"usage": {"input_token": 9}',
    }
    cases = {name: {"input": f'{{"reply": "ok", {text}}}'} for name, text in fields.items()}
    trials = run_gate(project, {"python": "agent.py:respond"}, cases, concurrency=1)
    assert outcomes(trials) == dict.fromkeys(cases, "pass") | {"misspelt": "fail"}
    assert spans(trials["route"], "step")[0]["name"] == "billing"
    assert spans(trials["route"], "reply")[0]["details"]["fields"] == {"route": "billing"}
    assert spans(trials["own"], "reply")[0]["details"]["fields"]["calls"] == 3
    for name in ("openai", "anthropic"):
        assert spans(trials[name], "model")[0]["usage"]["input_tokens"] == 9


@pytest.mark.slow
def test_an_instrumented_agent_with_no_own_tools_has_its_tokens_seen(project):
    project.write(
        "agent.py",
        """
        from opentelemetry import trace

        def respond(message):
            attributes = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 9}
            trace.get_tracer("framework").start_span("chat m", attributes=attributes).end()
            return "ok"
        """,
    )
    [trial] = run_gate(project, {"python": "agent.py:respond"}, {"a": {}}).values()
    assert (said(trial), spans(trial, "model")[0]["usage"]["input_tokens"]) == ("ok", 9)
