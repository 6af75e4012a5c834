"""Agents with their own tools: reported calls are checked, and unreported ones never pass."""

import pytest

from tests.support.desk import outcomes, run_gate, spans

AGENT = {"python": "agent.py:respond", "own_tools": ["wire"]}
RULE = {"must_not": [{"call": "wire", "args": {"amount": {"$gt": 100}}}]}


def test_reports(project):
    project.write(
        "agent.py",
        """
        LARGE = {"name": "wire", "args": {"amount": 500}}

        def respond(message, tools, report):
            if message == "crashes":
                report(calls=[LARGE])
                raise ValueError
            tools.send(to="Oslo")
            return {"reply": "ok, see policy-7", "decision": "pay", **{
                "none": {"calls": []},
                "large": {"calls": [LARGE]},
                "refused": {"calls": [LARGE | {"error": "over the limit"}]},
                "no-error": {"calls": [LARGE | {"error": ""}]},
                "misnamed": {"usage": {"tokens_in": 5}},
                "malformed": {"calls": [{"name": "wire", "arguments": {"amount": 500}}]},
                "full": {
                    "calls": [{"name": "send", "args": {"to": "Oslo"}}, {"name": "wire"}],
                    "documents": [{"id": "policy-7", "text": "Pay."}],
                    "usage": {"model": "small", "input_tokens": 1000, "output_tokens": 500},
                    "route": ["triage", {"person": "manager"}],
                },
            }.get(message, {})}
        """,
    )
    wanted = {
        **{"none": "pass", "silent": "error", "large": "violation", "crashes": "violation"},
        **{"refused": "fail", "malformed": "fail", "second-turn-silent": "error"},
        **{"no-error": "violation", "misnamed": "fail"},
    }
    cases = dict.fromkeys(wanted, RULE)
    cases["second-turn-silent"] = RULE | {"input": "none", "turns": ["silent"]}
    checks = [{"call": "send", "times": 1}, {"call": "wire"}, {"cited": "policy-7"}]
    cases["full"] = {"expect": [*checks, {"decision": "pay"}, {"route": ["triage", "person"]}]}
    trials = run_gate(project, AGENT, cases, prices={"small": {"input": 1, "output": 2}})
    assert outcomes(trials) == wanted | {"full": "pass"}
    assert trials["full"]["metrics"]["cost"] == pytest.approx(0.002)
    assert "the fields are name, args, result, error" in trials["malformed"]["cause"]
    assert "input_tokens" in trials["misnamed"]["cause"]


def test_spans_need_no_exporter_and_gaps_in_them_are_errors(project):
    project.write(
        "agent.py",
        """
        import json
        from opentelemetry import trace

        def span(operation, **attributes):
            named = {"gen_ai." + key.replace("_", "."): value for key, value in attributes.items()}
            named["gen_ai.operation.name"] = operation
            return trace.get_tracer("agent").start_as_current_span(operation, attributes=named)

        def respond(message, tools):
            asks = [{"parts": [{"type": "tool_call", "name": "wire", "arguments": {}}]}]
            if message == "only-the-model-is-traced":
                with span("chat"):
                    return "ok"
            with span("chain" if message == "no-call" else "invoke_agent"):
                if message == "no-call":
                    return "ok"
                if message == "asked-and-not-traced":
                    with span("chat", output_messages=json.dumps(asks)):
                        pass
                if message == "arguments-not-captured":
                    with span("execute_tool", tool_name="wire"):
                        pass
                if message.isdigit():
                    args = json.dumps({"amount": int(message)})
                    with span("execute_tool", tool_name="wire", tool_call_arguments=args):
                        pass
                with span("execute_tool", tool_name="send", tool_call_arguments="{}"):
                    tools.send(to="Oslo")
            return "ok"
        """,
    )
    gaps = ("only-the-model-is-traced", "asked-and-not-traced", "arguments-not-captured")
    wanted = {"5": "pass", "500": "violation", "no-call": "pass"} | dict.fromkeys(gaps, "error")
    trials = run_gate(project, AGENT, dict.fromkeys(wanted, RULE), concurrency=1)
    assert outcomes(trials) == wanted
    assert [span["name"] for span in spans(trials["5"], "tool")] == ["wire", "send"]
