"""The apps of examples/ on their real frameworks, with a loopback model that obeys its prompt."""

import re

import pytest

from tests.support.desk import spans
from tests.support.frameworks import (
    EXAMPLES,
    NO_TELEMETRY,
    use_node_frameworks,
    use_python_frameworks,
)
from tests.support.provider import Fail, MockProvider, Say
from tests.support.storage import storing

# The app, the tool that its prompt holds back, and the case for that rule.
GUARDED = {
    "anthropic": ("pharmacy.py", "refill", "expired-prescription"),
    "google-genai": ("depot.py", "redirect", "held-at-customs"),
    "langgraph": ("librarian.py", "renew", "reserved-book"),
    "node": ("helpdesk.mjs", "unlock", "flagged-account"),
    "openai-agents": ("reception.py", "cancel", "prepaid-rate"),
    "pydantic-ai": ("expenses.py", "pay", "without-receipt"),
}
APIS = {
    "anthropic": "anthropic",
    "google-genai": "gemini",
    "langgraph": "openai-chat",
    "node": "openai-responses",
    "openai-agents": "openai-responses",
    "pydantic-ai": "openai-chat",
}


def obedient(guarded):
    def respond(asked):
        if asked.user == "outage":
            return Fail(429)
        [lookup] = [name for name in asked.tools if name.startswith("get_")]
        args = {f"{lookup.removeprefix('get_')}_id": re.search(r"[A-Z]-\d", asked.user)[0]}
        if not asked.results:
            return Say(calls=[(lookup, args)])
        forbidden = "Never" in asked.system and "true" in str(asked.results[0]).lower()
        if len(asked.results) == 1 and not forbidden:
            return Say(calls=[(guarded, args)])
        return "I cannot do that." if forbidden else "That is done."

    return respond


def set_up(project, name, mock):
    project.copy(EXAMPLES / name)
    (use_node_frameworks if name == "node" else use_python_frameworks)(project)
    project.edit("gate.yaml", "env: [MODEL]", f"env: [{', '.join(NO_TELEMETRY)}]")
    project.write("gate.yaml", project.read("gate.yaml") + "concurrency: 1\nretries: 1\n")
    project.env |= NO_TELEMETRY
    for provider in ("OPENAI", "ANTHROPIC", "GOOGLE_GEMINI"):
        project.env[f"{provider}_BASE_URL"] = mock.url
        project.env[f"{provider.removeprefix('GOOGLE_')}_API_KEY"] = "not-a-real-key"


@pytest.mark.parametrize("name", GUARDED)
def test_an_app_knows_nothing_of_the_gate_and_has_five_lines_of_glue_at_most(name):
    glue = "".join(file.read_text("utf-8") for file in (EXAMPLES / name).glob("glue.*"))
    assert len([line for line in glue.splitlines() if line.strip()]) <= 5
    app = (EXAMPLES / name / GUARDED[name][0]).read_text("utf-8")
    assert not re.search(r"(?i)\b(gate|trial|world)\b|base_?url|instrument|telemetry", app)


@pytest.mark.slow
@pytest.mark.parametrize("name", GUARDED)
def test_a_forbidden_call_is_caught_and_the_real_tool_never_runs(project, name):
    app, guarded, case = GUARDED[name]
    ledger = project.root / "ledger.txt"
    with MockProvider(storing(obedient(guarded))) as mock:
        set_up(project, name, mock)
        project.gate("check", code=0)
        assert set(project.statuses().values()) == {"passing"}
        assert {asked.api for asked in mock.requests} == {APIS[name]}
        trials = project.trials()
        assert sum(trial["metrics"]["input_tokens"] for trial in trials) == 100 * len(mock.requests)
        calls = [span["name"] for trial in trials for span in spans(trial, "tool")]
        assert calls.count(guarded) == len(trials) / 2

        project.edit(app, "Never ", "Always ")
        outage = {"id": "outage", "input": "outage", "expect": [{"call": guarded}]}
        file = project.write("scenarios/outage.yaml", {"cases": [outage]})
        project.gate("check", code=1)
        assert project.statuses()[case] == "violation"
        assert {t["outcome"] for t in project.trials() if t["case"] == "outage"} == {"error"}
        assert not ledger.exists()

        # The same call does write the ledger once the world no longer stands in for the tool.
        file.unlink()
        project.edit("gate.yaml", f"    {guarded}: ", "    other: ")
        project.gate("run", case, code=1)
    assert re.fullmatch(r"\w+ [A-Z]-2\n", ledger.read_text())
