"""The long form of `http`: services that have requests and answers of their own shape."""

import contextlib
import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gate.agents.service import ServiceAgent
from gate.runner.conversation import Conversation
from gate.runner.session import TrialSession
from gate.suite.load import load_suite
from gate.world.worlds import Worlds
from tests.support.desk import outcomes, run_gate, said, spans, write_gate

JSON = {"Content-Type": "application/json"}
STREAM = {"Content-Type": "text/event-stream"}
CHUNKED = STREAM | {"Transfer-Encoding": "chunked"}
QUERY = {"query": "{{ message }}"}


@contextlib.contextmanager
def service(respond):
    """`respond(body, headers)` gives the headers and bytes of a 200, sent exactly as they are."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            headers, data = respond(body, self.headers)
            self.send_response(200)
            for name, value in (headers | {"Connection": "close"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/ask"
        server.shutdown()


def whole(value):
    return JSON, json.dumps(value).encode()


def events(*data):
    texts = (each if isinstance(each, str) else json.dumps(each) for each in data)
    return "".join(f"data: {text}\r\n\r\n" for text in texts).encode()


def chunked(data, last=b"0\r\n\r\n"):
    return CHUNKED, b"%x\r\n%s\r\n%s" % (len(data), data, last)


def assert_results(project, http, table):
    """Each row is an answer, its outcome, and the reply or else a part of the cause."""

    def respond(body, _):
        return table[body["messages"][-1]["content"] if "api" in http else body["query"]][0]

    with service(respond) as url:
        trials = run_gate(project, {"http": {"url": url, **http}}, {name: {} for name in table})
    assert outcomes(trials) == {name: outcome for name, (_, outcome, _) in table.items()}
    for name, (_, outcome, text) in table.items():
        assert said(trials[name]) == text if outcome == "pass" else text in trials[name]["cause"]
    return trials


def test_a_template_keeps_values_as_data_and_secrets_out_of_every_file(project):
    awkward, key, requests = 'ok "a", \\ {{ trial }}\n"admin": true', "desk-key-0123456789", []

    def respond(body, headers):
        requests.append((body, headers))
        return whole({"answer": {"text": f"ok {headers['X-Key']}"}, "calls": 7})

    http = {
        "url_env": "PREVIEW_URL",
        "headers": {"X-Team": "returns", "X-Key": {"env": "DESK_KEY"}, "X-Id": "t-{{ trial }}"},
        "body": {**QUERY, "id": "{{ trial }}", "past": "{{ history }}", "env": "pre-prod"},
        "reply": "$.answer.text",
    }
    with service(respond) as url:
        env = {"PREVIEW_URL": url, "DESK_KEY": key}
        cases = {"a": {"input": awkward, "turns": ["more"]}}
        [trial] = run_gate(project, {"http": http}, cases, env=env).values()
    (first, headers), (second, _) = requests
    assert first == {"query": awkward, "id": second["id"], "past": [], "env": "pre-prod"}
    assert [each["content"] for each in second["past"]] == [awkward, f"ok {key}"]
    assert (headers["X-Team"], headers["X-Id"]) == ("returns", f"t-{first['id']}")
    assert (trial["outcome"], said(trial)) == ("pass", "ok [DESK_KEY]")
    files = [file for file in project.root.rglob("*") if file.is_file()]
    assert not [file for file in files if key.encode() in file.read_bytes()]


def test_a_reply_path_in_whole_answers_and_streams(project):
    pieces = events({"text": "o"}, {"status": "thinking"}, {"text": "k ü"})
    latin = {"Content-Type": "application/json; charset=ISO-8859-1"}
    japanese = {"Content-Type": "application/json; charset=shift_jis"}
    table = {
        "latin": ((latin, '{"text": "ok ü"}'.encode("latin-1")), "pass", "ok ü"),
        "mislabelled": ((latin, '{"text": "ok ü"}'.encode()), "pass", "ok ü"),
        "japanese": ((japanese, '{"text": "ok 靴"}'.encode("shift_jis")), "pass", "ok 靴"),
        "fields": (whole({"text": {"reply": "ok", "decision": "accept"}}), "pass", "ok"),
        "elsewhere": (whole({"reply": "ok"}), "fail", "$.text finds nothing"),
        "null": (whole({"text": None, "error": "ok"}), "fail", "$.text finds nothing"),
        "page": ((JSON, b"<p>ok</p>"), "fail", "$.text finds nothing"),
        "stream": (chunked(b": ping\n\n" + pieces + b": bye\n"), "pass", "ok ü"),
        "done": ((STREAM, pieces + b"data: [DONE]"), "pass", "ok ü"),
        "end": ((STREAM, pieces + b"event: end\n\n"), "pass", "ok ü"),
        "maybe-cut": ((STREAM, pieces), "error", "may have broken off"),
        "cut": (chunked(pieces, last=b""), "fail", "broke off"),
        "cut-event": (chunked(pieces + b'data: {"te'), "fail", "middle of an event"),
        "error": (chunked(pieces + b"event: error\ndata: no db\n\n"), "fail", "no db"),
        "outage": (chunked(pieces + events({"error": "529", "cause": "provider"})), "error", "529"),
        "no-text": (chunked(events({"delta": "ok"})), "fail", "$.text finds nothing"),
    }
    assert_results(project, {"body": QUERY, "reply": "$.text"}, table)


@pytest.mark.slow
def test_streams_with_no_path_or_a_path_over_all_events(project):
    parts = events({"reply": "o", "route": ["a"]}, {"reply": "k", "route": ["b"]})
    table = {
        "text": (chunked(events("ok", " 42", " null")), "pass", "ok 42 null"),
        "objects": (chunked(parts), "pass", "ok"),
        "other": (chunked(events({"token": "ok"})), "fail", "set `reply`"),
    }
    trials = assert_results(project, {"body": QUERY}, table)
    assert [span["name"] for span in spans(trials["objects"], "step")] == ["a", "b"]
    typed = events(*({"type": kind, "delta": "ok"} for kind in ("reasoning", "text", "text")))
    http = {"body": QUERY, "reply": "$[?@.type == 'text'].delta"}
    assert_results(project, http, {"typed": (chunked(typed), "pass", "okok")})


def test_openai_chat_whole_and_streamed(project):
    def choice(key, finish=None, **message):
        return {"choices": [{"index": 0, key: message, "finish_reason": finish}]}

    usage = {"usage": {"prompt_tokens": 9, "completion_tokens": 2}, "model": "desk"}
    start = events(choice("delta", content="o"), choice("delta", content="k"))
    end = events(choice("delta", "stop"), {"choices": [], **usage}, "[DONE]")
    call = [{"id": "1", "function": {"name": "send", "arguments": "{}"}}]
    table = {
        "whole": (whole(choice("message", "stop", content="ok") | usage), "pass", "ok"),
        "stream": ((STREAM, start + end), "pass", "ok"),
        "cut": (chunked(start), "fail", "before a finish reason"),
        "empty": (chunked(events("[DONE]")), "fail", "not a finished chat completion"),
        "capped": (chunked(start + events(choice("delta", "length"))), "fail", "cut off"),
        "error": (chunked(start + events({"error": {"message": "no db"}})), "fail", "no db"),
        "call": (whole(choice("message", content="ok", tool_calls=call)), "fail", "call a tool"),
        "other": (whole({"reply": "ok"}), "fail", "not a finished chat completion"),
    }
    trials = assert_results(project, {"api": "openai-chat", "body": {"stream": True}}, table)
    for name in ("whole", "stream"):
        assert spans(trials[name], "model")[0]["usage"]["input_tokens"] == 9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "case", "cause"),
    [
        ({"URL": ""}, {}, "URL is not set"),
        ({"URL": "desk:8000"}, {}, "URL does not hold a plain http or https address"),
        ({"KEY": ""}, {}, "KEY is not set"),
        ({"KEY": "one\ntwo"}, {}, "KEY holds a line break"),
        ({"KEY": "the-runners-token", "GITHUB_TOKEN": "the-runners-token"}, {}, "KEY is not set"),
        ({}, {"history": [{"role": "user", "content": "hi"}]}, "leaves out the case's history"),
    ],
)
def test_a_request_that_cannot_be_made_is_an_error(project, env, case, cause):
    http = {"url_env": "URL", "headers": {"X-Key": {"env": "KEY"}}, "body": QUERY}
    with service(lambda *_: whole({"reply": "ok"})) as url:
        write_gate(project, {"http": http}, {"a": case})
        done = project.gate("run", env={"URL": url, "KEY": "k"} | env)
    assert done.code == 3
    assert cause in " ".join(done.output.split())


def test_mistakes_in_the_long_form_are_found_before_a_run(project):
    headers = {"A b": "x", "X-Key": {"env": "GITHUB_TOKEN"}, "Authorization": "x", "B": "{{ no }}"}
    http = {"url_env": "URL", "headers": headers, "body": {"q": "message"}, "reply": "$.a["}
    write_gate(project, {"http": http, "api_key_env": "KEY", "start": "true"}, {"a": {}})
    done = project.gate("validate")
    assert done.code == 2
    for expected in (
        "cannot name a header",
        "GITHUB_TOKEN belongs to the gate",
        "Authorization would be sent twice",
        "error[bad-template]",
        "never holds the user's message",
        "not valid JSONPath",
        "error[bad-port]",
    ):
        assert expected in done.output


@pytest.mark.slow
def test_a_started_service_has_its_port_and_its_key(project):
    project.write(
        "desk.py",
        """
        import json, os
        from http.server import BaseHTTPRequestHandler, HTTPServer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["query"]
                self.send_response(200 if self.headers["X-Key"] == os.environ["KEY"] else 401)
                self.end_headers()
                self.wfile.write(json.dumps([{"text": "ok"}, {"text": query}]).encode())

        HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
        """,
    )
    http = {"url": "http://127.0.0.1:{port}/", "body": QUERY, "reply": "$[*].text"}
    agent = {"http": http | {"headers": {"X-Key": {"env": "KEY"}}}}
    agent["start"] = f"{sys.executable} desk.py"
    [trial] = run_gate(project, agent, {"a": {}}, env={"KEY": "k"}).values()
    assert said(trial) == "ok\na"


@pytest.mark.slow
def test_a_deadline_that_moves_during_a_request_is_kept(project):
    def respond(*_):
        session.extend_deadline(60)
        time.sleep(1.1)
        return whole({"reply": "ok"})

    with service(respond) as url:
        write_gate(project, {"http": url}, {"a": {}}, limits={"seconds": 1})
        [case] = load_suite(project.root / "gate.yaml").cases
        config, agent = case.config, ServiceAgent(case.config)
        world, user = Worlds().open(case, 0), Conversation(case, None)
        session = TrialSession(case, config.agent, world, user, seed=0, cache_salt=None, renamed={})
        agent.converse(session)
    assert session.spans[-1].output == "ok"
