"""The real SDKs behind the proxy, streamed and not, each with its own kind of memory."""

import json
from pathlib import Path

import pytest

from tests.proxy.conversations import ScriptedModel
from tests.proxy.desk import really_ran, run_proxied
from tests.support.desk import spans
from tests.support.frameworks import NO_TELEMETRY, use_node_frameworks, use_python_frameworks
from tests.support.provider import MockProvider, Say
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


@pytest.mark.parametrize("apps", [PYTHON, NODE], ids=["python", "node"])
def test_the_model_is_sent_the_same_conversation_as_when_the_real_tool_runs(project, apps):
    project.env |= NO_TELEMETRY
    keys = {"agent": {"env": list(NO_TELEMETRY)}, "world": {}}
    if apps is NODE:
        use_node_frameworks(project)
        project.write("vercel.mjs", (APPS / "vercel.mjs").read_text())
        keys["agent"]["command"], keys["concurrency"] = "node vercel.mjs", 3
    else:
        use_python_frameworks(project)
        # Each further copy of the app would import every framework anew.
        keys |= {"app": (APPS / "apps.py").read_text(), "concurrency": 1}
    names = [app + how for app in apps for how in ("", " streamed")]
    cases = {name: {"turns": ["again"], "world": WORLD} for name in names}
    cases |= {f"{name} real": {"turns": ["again"]} for name in names}
    model = ScriptedModel()
    with MockProvider(storing(model)) as mock:
        trials = run_proxied(project, mock, cases, code=0, **keys)

    def calls(name):
        made = spans(trials[name], "tool")
        return [(span["name"], span.get("input"), span.get("output")) for span in made]

    def conversations(name):
        return [parts[1:] for parts in model.seen[name]]

    for name in names:
        assert conversations(name) == conversations(f"{name} real"), name
        assert calls(name) == calls(f"{name} real"), name
        assert trials[name]["metrics"]["input_tokens"] == 800, name
    real_calls = [call[0] for name in names for call in calls(f"{name} real")]
    assert len(really_ran(project)) == real_calls.count("send") > 0


@pytest.mark.parametrize("proxied", [True, False], ids=["proxy", "no proxy"])
def test_a_framework_can_take_the_worlds_tools_from_the_gate(project, proxied):
    def respond(asked):
        calls = [(name, {"to": "a"}) for name in sorted(asked.tools)]
        return "ok" if asked.results else Say(calls=calls)

    use_python_frameworks(project)
    sent = {"call": "send", "args": {"to": "a"}, "times": 1}
    cases = {name: {"expect": [sent]} for name in ("agents", "langgraph")}
    # Without the proxy, only OpenTelemetry shows this call.
    cases["pydantic"] = {"expect": [sent, sent | {"call": "look"}]}
    with MockProvider(respond) as mock:
        variables = NO_TELEMETRY | {"OPENAI_BASE_URL": mock.url, "OPENAI_API_KEY": "not-a-real-key"}
        project.env |= variables
        agent = {"env": list(variables)} | (
            {} if proxied else {"proxy": None, "own_tools": ["look"]}
        )
        app = (APPS / "given_tools.py").read_text()
        run_proxied(project, mock, cases, app=app, agent=agent, concurrency=1, code=0)
    for asked in mock.requests:
        assert '"description": "Send a parcel."' in json.dumps(asked.body["tools"])
