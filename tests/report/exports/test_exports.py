import base64
import contextlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from gate.records.export import Exports
from gate.report.exports.delivery import export
from tests.support.engine import unavailable
from tests.support.project import Project
from tests.support.provider import MockProvider, Say
from tests.support.reports import desk_case, reply, row, run_of, trial, write_desk

KEYS = {
    "LANGFUSE_PUBLIC_KEY": "pk-lf-public",
    "LANGFUSE_SECRET_KEY": "sk-lf-do-not-show",
    "OTEL_EXPORTER_OTLP_HEADERS": "x-team=returns, authorization=Bearer%20otlp-do-not-show",
}


@contextlib.contextmanager
def receiver(*answers):
    """Yields its address and the requests. It gives `answers` in turn, and then accepts."""
    requests, left = [], list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            requests.append((self.path, self.headers, json.loads(body), len(body)))
            status, answer = left.pop(0) if left else (200, {})
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def parsed_spans(document):
    """By the official package. OTLP/JSON has ids in hex where protobuf's own JSON has base64."""

    def with_base64_ids(data):
        ids = data.keys() & {"traceId", "spanId", "parentSpanId"}
        return data | {key: base64.b64encode(bytes.fromhex(data[key])).decode() for key in ids}

    data = json.loads(json.dumps(document), object_hook=with_base64_ids)
    request = ParseDict(data, ExportTraceServiceRequest())
    return [span for r in request.resource_spans for s in r.scope_spans for span in s.spans]


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A real run with every export on: its project, and what was received, by path."""
    project = Project(tmp_path_factory.mktemp("exported") / "project")

    def respond(asked):
        return "No." if asked.results else Say(calls=[("send_label", {"order": asked.user})])

    with MockProvider(respond) as mock, receiver() as (url, requests):
        write_desk(
            project,
            [desk_case("boots", tags=["policy"], expect=[{"reply": "No."}])],
            [desk_case("secret-coat")],
            agent={"model": "m", "base_url": mock.url, "system": "Hi", "params": {"top_p": 0.5}},
            prices={"m": {"input": 1, "output": 1}},
            export={"otlp": url, "otlp_file": True, "langfuse": url},
        )
        project.gate("run", code=1, env=KEYS)
    return project, {path: (headers, body) for path, headers, body, _ in requests}


def test_the_file_is_otlp_with_the_genai_conventions(exported):
    project, received = exported
    document = json.loads(project.read(".gate/latest/otlp.json"))
    spans = parsed_spans(document)
    first = {span.name: span for span in reversed(spans)}
    root, chat, tool = (
        first[n] for n in ("invoke_agent boots", "chat m", "execute_tool send_label")
    )

    assert (len(root.trace_id), len(root.span_id), root.parent_span_id) == (16, 8, b"")
    assert (chat.parent_span_id, tool.parent_span_id) == (root.span_id, chat.span_id)
    assert len({span.span_id for span in spans}) == len(spans)
    assert (
        1.7e18 < root.start_time_unix_nano <= tool.start_time_unix_nano <= root.end_time_unix_nano
    )
    assert root.status.code == root.status.STATUS_CODE_ERROR
    assert [attributes(e)["gen_ai.evaluation.score.label"] for e in root.events] == [
        "pass",
        "violation",
    ]
    assert attributes(tool)["gen_ai.tool.call.arguments"] == '{"order": "boots"}'
    assert attributes(chat).items() >= {
        ("gen_ai.request.model", "m"),
        ("gen_ai.request.top_p", 0.5),
        ("gen_ai.usage.input_tokens", 100),
        ("gen_ai.system_instructions", '[{"type": "text", "content": "Hi"}]'),
    }
    assert json.loads(attributes(chat)["gen_ai.output.messages"])[0]["parts"] == [
        {"type": "tool_call", "name": "send_label", "arguments": {"order": "boots"}}
    ]
    headers, body = received["/v1/traces"]
    assert body == document
    assert (headers["x-team"], headers["authorization"]) == ("returns", "Bearer otlp-do-not-show")


def test_nothing_held_out_is_exported(exported):
    bodies = json.dumps([body for _, body in exported[1].values()])

    assert "invoke_agent held-" in bodies
    assert "secret-coat" not in bodies


def test_a_revealed_trial_stays_on_this_machine(tmp_path):
    run = run_of(
        [row("a"), row("h", set="holdout")], [trial("a"), trial("h", "pass", reply("hush"))]
    )

    assert export(run, Exports(otlp_file=True), tmp_path) == []

    document = json.loads((tmp_path / "otlp.json").read_text("utf-8"))
    assert [span.name for span in parsed_spans(document)] == ["invoke_agent a"]


def test_a_trials_span_holds_a_step_that_came_after_a_wait(tmp_path):
    late = reply("Done.") | {"start": 30, "seconds": 2}

    export(run_of([row("a")], [trial("a", "pass", late)]), Exports(otlp_file=True), tmp_path)

    root = parsed_spans(json.loads((tmp_path / "otlp.json").read_text("utf-8")))[0]
    assert root.end_time_unix_nano - root.start_time_unix_nano == 32 * 10**9


@pytest.mark.slow
def test_langfuse_gets_traces_and_scores_in_its_own_types(exported):
    try:
        from langfuse import LangfuseOtelSpanAttributes, api
    except ImportError:
        unavailable("langfuse is not installed")
    headers, traces = exported[1]["/api/public/otel/v1/traces"]
    _, scores = exported[1]["/api/public/scores"]

    assert base64.b64decode(headers["authorization"][6:]) == b"pk-lf-public:sk-lf-do-not-show"
    (resource,) = (api.core.parse_obj_as(api.OtelResourceSpan, r) for r in traces["resourceSpans"])
    roots = {s.name: s.trace_id for s in resource.scope_spans[0].spans if not s.parent_span_id}
    ours = {key for span in parsed_spans(traces) for key in attributes(span) if "langfuse" in key}
    assert {"langfuse.observation.cost_details"} < ours
    assert ours <= set(vars(LangfuseOtelSpanAttributes).values())
    typed = [api.core.parse_obj_as(api.CreateScoreRequest, score) for score in scores]
    assert not any(score.model_extra for score in typed)
    assert {score.trace_id for score in typed} == set(roots.values())
    assert {s.name: s.value for s in typed if s.trace_id == roots["invoke_agent boots"]} == {
        "outcome": "violation",
        "passed": 0,
        'expect: reply is "No."': 1,
        "must_not: send prepaid label": 0,
    }


@pytest.mark.parametrize(
    ("answers", "warned"),
    [
        ([(503, {})], None),
        ([(200, {"partialSuccess": {}})], None),
        ([(401, {"error": "bad key sk-echoed"})], "the server answered 401."),
        ([(200, {"partialSuccess": {"rejectedSpans": "1"}})], "the server rejected part of it."),
        ([(207, {"accepted": 1, "rejected": 1})], "the server rejected part of it."),
    ],
)
def test_a_rejected_export_is_a_warning_that_does_not_quote_the_server(tmp_path, answers, warned):
    with receiver(*answers) as (url, _):
        warnings = export(run_of([row()], [trial()]), Exports(otlp=url), tmp_path)

    assert [warning.rpartition(": ")[2] for warning in warnings] == ([warned] if warned else [])


def test_a_large_run_goes_in_batches(tmp_path):
    trials = [trial("a", "pass", reply("x" * 100_000), number=n) for n in range(12)]

    with receiver() as (url, requests):
        assert export(run_of([row()], trials), Exports(otlp=f"{url}/v1/traces"), tmp_path) == []

    assert {path for path, *_ in requests} == {"/v1/traces"}
    assert max(size for *_, size in requests) < 1_000_000
    assert sum(len(parsed_spans(body)) for _, _, body, _ in requests) == 24


@pytest.mark.slow
def test_a_failed_export_changes_no_verdict_and_can_be_made_later(project):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        write_desk(project, [desk_case("a")], export={"otlp": closed, "langfuse": closed})
        project.gate("run", code=0)

    otlp, langfuse = project.result()["notes"]
    assert "`export.otlp` failed" in otlp
    assert "set LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY" in langfuse
    assert "`export.otlp` failed" in project.read(".gate/latest/comment.md")
    with receiver() as (url, requests):
        project.edit("gate.yaml", closed, url)
        project.gate("report", "--export", code=0, env=KEYS)
    assert len(requests) == 3


def test_an_address_may_hold_no_secret():
    for address in ("collector:4318", "https://me:pw@example.com", "https://example.com?key=1"):
        with pytest.raises(ValueError, match="no password or query"):
            Exports(otlp=address)
