"""The `http` agent, and the tool server that it calls back."""

import contextlib
import gzip
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.support.desk import outcomes, run_gate, said, spans


@contextlib.contextmanager
def service(respond):
    """`respond(turn, headers)` gives (status, body), or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            turn = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if answer := respond(turn, self.headers):
                status, body = answer
                self.send_response(status)
                self.send_header("Content-Type", "text/plain" if body == "ok" else "text/html")
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/turn"
        server.shutdown()


@pytest.fixture(scope="module")
def client():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


def test_each_trial_has_a_world_and_a_token_of_its_own(project, client):
    addresses, refusals = [], []

    def respond(turn, headers):
        tools = turn["server"]["tools"]
        refusals.extend(client.get(old).status_code for old in addresses if old != tools)
        addresses.append(tools)
        assert client.get(tools).json() == turn["tools"]
        broken = client.post(f"{tools}/send", content="{to:").json()
        packed = iter([gzip.compress(b'{"to": "Oslo"}')])
        sent = client.post(f"{tools}/send", content=packed, headers={"Content-Encoding": "gzip"})
        known = headers["Authorization"] == "Bearer service-key"
        return 200, {"reply": f"ok {sent.json()} {list(broken)} {len(turn['history'])} {known}"}

    with service(respond) as url:
        agent, env = {"http": url, "api_key_env": "KEY"}, {"KEY": "service-key\n"}
        trials = run_gate(project, agent, {"a": {}, "b": {"turns": ["x"]}}, env=env, concurrency=1)
    assert said(trials["a"]) == "ok {'sent': 1} ['error'] 0 True"
    assert said(trials["b"]) == "ok {'sent': 2} ['error'] 2 True"
    assert set(refusals) == {403}
    assert [span.get("error") is None for span in spans(trials["a"], "tool")] == [False, True]


def test_each_bad_response_is_a_failure_or_an_error(project, client):
    answers = {
        "text": ((200, "ok"), "pass"),
        "page": ((200, "<html>ok</html>"), "fail"),
        "bug": ((500, "ok"), "fail"),
        "hangs-up": (None, "fail"),
        "error": ((200, {"error": "ok"}), "fail"),
        "busy": ((503, "ok"), "error"),
        "outage": ((500, {"error": "overloaded", "cause": "provider"}), "error"),
        "loops": ((200, "ok"), "fail"),
        "bad-report": ((200, "ok"), "fail"),
    }

    def respond(turn, _):
        server = turn["server"]
        while turn["message"] == "loops" and client.post(f"{server['tools']}/send").is_success:
            pass
        if turn["message"] == "bad-report":
            client.post(server["report"], json={"calls": [{"tool": "x"}]})
        return answers[turn["message"]][0]

    with service(respond) as url:
        trials = run_gate(project, {"http": url}, {n: {} for n in answers}, limits={"calls": 3})
    assert outcomes(trials) == {name: outcome for name, (_, outcome) in answers.items()}
    assert "report is invalid at calls.0.name" in trials["bad-report"]["cause"]


def test_a_service_that_is_down_or_stalls(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        agent = {"http": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        [stalled] = run_gate(project, agent, {"a": {}}, limits={"seconds": 0.5}).values()
    [down] = run_gate(project, agent, {"a": {}}).values()
    assert stalled["trace"]["ending"] == "timeout"
    assert down["outcome"] == "error"


def test_spans_from_the_official_exporter_find_their_trial(project):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    provider = TracerProvider()
    exporter = OTLPSpanExporter(f"http://{address}/v1/traces")
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=200))
    tracer = provider.get_tracer("service")

    def respond(turn, headers):
        call = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "wire"}
        call["gen_ai.tool.call.arguments"] = json.dumps({"amount": int(turn["message"])})
        with tracer.start_as_current_span("POST /turn", extract(dict(headers))):
            tracer.start_span("execute_tool wire", attributes=call).end()
        return 200, {"reply": "ok"}

    rule = {"must_not": [{"call": "wire", "args": {"amount": {"$gt": 100}}}]}
    with service(respond) as url:
        agent = {"http": url, "serve": address, "own_tools": ["wire"]}
        trials = run_gate(project, agent, {"5": rule, "500": rule})
    provider.shutdown()
    assert outcomes(trials) == {"5": "pass", "500": "violation"}


@pytest.mark.slow
def test_a_hand_written_mcp_client_needs_no_headers_and_its_bad_calls_are_recorded(project, client):
    seen = []

    def respond(turn, _):
        def ask(method, **params):
            body = json.dumps({"id": 1, "method": method, "params": params})
            return client.post(turn["server"]["mcp"], content=body, headers={"Accept": "text/html"})

        seen.append(ask("initialize", protocolVersion="2025-03-26").json()["result"])
        for arguments in ({"to": "Oslo"}, "{to:"):
            seen.append(ask("tools/call", name="send", arguments=arguments).json()["result"])
        seen.append(ask("tools/call", name="send").status_code)
        return 200, "ok"

    with service(respond) as url:
        [trial] = run_gate(project, {"http": url}, {"a": {}}, limits={"calls": 2}).values()
    started, sent, refused, past_limit = seen
    assert started["protocolVersion"] == "2025-03-26"
    assert (sent["structuredContent"], refused["isError"], past_limit) == ({"sent": 1}, True, 410)
    assert [span["input"] for span in spans(trial, "tool")] == [{"to": "Oslo"}, "{to:"]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_mcp_client_uses_the_tools(project, mode):
    project.write(
        "agent.py",
        """
        from mcp import Client

        async def respond(message, server):
            async with Client(server.mcp, mode="MODE") as world:
                [tool] = (await world.list_tools()).tools
                sent = await world.call_tool("send", {"to": "Oslo"})
                refused = await world.call_tool("send", {})
            seen = [tool.description, tool.input_schema["required"], sent.structured_content]
            return f"{seen} {sent.is_error} {refused.is_error}"
        """.replace("MODE", mode),
    )
    agent = {"python": "agent.py:respond", "descriptions": {"send": "Post it."}}
    [trial] = run_gate(project, agent, {"a": {"expect": [{"state": {"sent": ["Oslo"]}}]}}).values()
    assert trial["outcome"] == "pass", trial["cause"]
    assert said(trial) == "['Post it.', ['to'], {'sent': 1}] False True"
