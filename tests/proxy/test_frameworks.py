"""The real SDKs behind the proxy, streamed and not, each with its own kind of memory."""

from pathlib import Path

import pytest

from tests.proxy.conversations import ScriptedModel
from tests.proxy.desk import really_ran, run_proxied
from tests.support.desk import spans
from tests.support.frameworks import NO_TELEMETRY, use_node_frameworks, use_python_frameworks
from tests.support.provider import MockProvider
from tests.support.storage import storing

pytestmark = pytest.mark.slow

APPS = Path(__file__).with_name("frameworks")
WORLD = {"tools": {"send": {"returns": {"sent": "{{ args.to }}"}}}}
PYTHON = [
    *("agents", "agents chat", "agents stored", "agents handoff", "agents structured"),
    *("langgraph", "langgraph chat", "langgraph stored", "anthropic", "genai"),
    *("pydantic chat", "pydantic responses", "pydantic anthropic", "pydantic google"),
    "pydantic chat structured",
]
NODE = ["vercel", "vercel chat", "vercel stored"]


def run(project, respond, cases, **keys):
    """Run the cases on the Python apps, unless `agent` names a command."""
    project.env |= NO_TELEMETRY
    agent = {"env": list(NO_TELEMETRY)} | keys.pop("agent", {})
    keys = {"app": (APPS / "apps.py").read_text(), "world": WORLD} | keys
    with MockProvider(storing(respond)) as mock:
        return run_proxied(project, mock, cases, agent=agent, **keys)


@pytest.mark.parametrize("apps", [PYTHON, NODE], ids=["python", "node"])
def test_the_model_is_sent_the_same_conversation_as_when_the_real_tool_runs(project, apps):
    (use_node_frameworks if apps is NODE else use_python_frameworks)(project)
    project.write("vercel.mjs", (APPS / "vercel.mjs").read_text())
    agent = {"command": "node vercel.mjs"} if apps is NODE else {}
    cases = {app + how: {"turns": ["again"]} for app in apps for how in ("", " streamed")}
    simulated, real = ScriptedModel(), ScriptedModel()
    # Each copy of the Python app would import every framework anew.
    keys = {"agent": agent, "code": 0, "concurrency": 3 if apps is NODE else 1}

    trials = run(project, simulated, cases, **keys)
    assert really_ran(project) == []
    real_trials = run(project, real, cases, world={}, **keys)
    assert really_ran(project)

    def calls(trial):
        return [(span["name"], span.get("input")) for span in spans(trial, "tool")]

    for name in cases:
        assert simulated.seen[name] == real.seen[name], name
        assert calls(trials[name]) == calls(real_trials[name]), name
        assert trials[name]["metrics"]["input_tokens"] == 800, name
