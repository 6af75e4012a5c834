"""What passes through the proxy, what does not, and whose fault a failure is."""

import json
import threading

import pytest

from tests.proxy.desk import APP, KEY, asker, run_proxied, write_proxied
from tests.support.desk import outcomes, said, spans
from tests.support.provider import Fail, MockProvider, Raw, Say, Stream, body_of, in_order
from tests.support.streams import stream_of


def test_bytes_pass_unchanged_and_only_the_proxy_holds_the_key(project):
    sent = b'{ "model":"m",\n"new_field":1.50,"messages":[{"role":"user","content":"\xc3\xa9"}] }'
    answer = b'{"choices": [ {"message":{"content":"\\u00e9"}} ],"new_field":1.50}'
    before = f"""
    got = post({sent!r}, "/chat/completions?trace=1", Authorization="Bearer mine", Extra="kept")
    seen = [got.read().decode(), got.headers["x-request-id"], post(None, "/models/m").status]
    seen += [post(b"raw", "/embeddings").read().decode(), post(None, "/%2e%2e/admin").status]
    return {{"reply": "ok", "seen": seen, "env": dict(os.environ)}}"""
    answers = [Raw(answer, headers={"x-request-id": "r1"}), Raw({}, 404), Raw(KEY.encode())]
    with MockProvider(in_order(*answers)) as mock:
        app, agent = asker("0", before=before), {"env": ["REAL_KEY", "COPY"]}
        project.env["COPY"] = f"Bearer {KEY}"
        [trial] = run_proxied(project, mock, {"a": {}}, app=app, agent=agent, code=0).values()
    fields = spans(trial, "reply")[0]["details"]["fields"]
    assert fields["seen"] == [answer.decode(), "r1", 404, "***", 404]
    env = fields["env"]
    assert env["COPY"] == f"Bearer {env['REAL_KEY']}" == f"Bearer {env['OPENAI_API_KEY']}"
    assert env["REAL_KEY"].startswith("gate-")
    assert [(each.method, each.path, each.sent) for each in mock.requests] == [
        ("POST", "/v1/chat/completions?trace=1", sent),
        ("GET", "/v1/models/m", b""),
        ("POST", "/v1/embeddings", b"raw"),
    ]
    assert mock.requests[0].headers["extra"] == "kept"
    assert {each.headers["authorization"] for each in mock.requests} == {f"Bearer {KEY}"}


def test_each_provider_gets_its_own_header_and_the_usual_variables_are_the_default(project):
    with MockProvider(lambda _: "ok") as mock:
        host = mock.url.removesuffix("/v1")
        project.env |= {"ANTHROPIC_BASE_URL": host, "GOOGLE_GEMINI_BASE_URL": host}
        agent = {"proxy": ["anthropic", "gemini"]}
        write_proxied(project, mock, {"anthropic": {}, "gemini": {}}, agent=agent, concurrency=1)
        assert "ANTHROPIC_API_KEY is not set" in project.gate("run", code=3).output
        project.gate("run", code=0, env={"ANTHROPIC_API_KEY": "a", "GOOGLE_API_KEY": "g"})
    first, second = mock.requests
    assert (first.path, first.headers["x-api-key"]) == ("/v1/messages", "a")
    assert second.path == "/v1beta/models/m:generateContent"
    assert second.headers["x-goog-api-key"] == "g"


SERVICE = f"""{APP}
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        turn = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = json.dumps({{"reply": App().respond(turn["message"])}})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(reply.encode())

if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.mark.parametrize(
    "agent", [{}, {"http": "http://127.0.0.1:{port}/", "start": "python app.py"}], ids=str
)
def test_requests_enter_their_own_trials_trace(project, agent):
    together = threading.Barrier(3, timeout=60)

    def respond(asked):
        together.wait()
        number = int(asked.user.split()[1])
        calls = [] if asked.results else [("send", {"to": asked.user})]
        return Say("" if calls else "ok", calls, tokens=(number, 1))

    cases = {f"chat {n}": {"expect": [{"state": {"sent": [f"chat {n}"]}}]} for n in range(1, 7)}
    prices = {"m": {"input": 1e6, "output": 0}}
    with MockProvider(respond) as mock:
        keys = {"app": SERVICE, "agent": agent, "concurrency": 3, "prices": prices}
        trials = run_proxied(project, mock, cases, code=0, **keys)
    assert [trial["metrics"]["cost"] for trial in trials.values()] == [2, 4, 6, 8, 10, 12]
    [first, _] = spans(trials["chat 4"], "model")
    assert first["input"] == [{"role": "user", "content": "chat 4"}]
    assert first["details"]["tools"] == ["look", "send"]


def test_a_stream_is_passed_on_as_it_arrives_and_its_tokens_are_counted(project):
    seen, sent = threading.Event(), []

    def pieces(asked):
        first, *rest = sent[:] = stream_of(body_of(Say("Hello there, you"), asked), asked)
        yield first
        assert seen.wait(60)
        yield from rest

    def respond(asked):
        if asked.method == "GET":
            seen.set()
            return Raw({})
        return Stream(pieces(asked))

    before = """
    stream = post(ask(message, stream=True))
    first = stream.readline()
    post(None, "/models")
    return "ok " + (first + stream.read()).decode()"""
    with MockProvider(respond) as mock:
        [trial] = run_proxied(project, mock, {"a": {}}, app=asker("0", before=before)).values()
    usage = sent.pop(-2)
    assert b"prompt_tokens" in usage
    assert said(trial) == "ok " + b"".join(sent).decode()
    assert spans(trial, "model")[0]["output"] == "Hello there, you"
    assert trial["metrics"]["input_tokens"] == 100


def test_a_provider_that_refuses_to_count_a_stream_is_not_asked_again(project):
    def respond(asked):
        return Fail(422, "extra field stream_options") if "stream_options" in asked.body else "Hi"

    case = {"expect": [{"usage": {"tokens": {"$lt": 10}}}]}
    with MockProvider(respond) as mock:
        app = asker("ask(message, stream=True)")
        trials = run_proxied(project, mock, {"a": {}, "b": case}, app=app, concurrency=1)
    assert outcomes(trials) == {"a": "pass", "b": "error"}
    assert len(mock.requests) == 3


def test_a_providers_failure_is_never_the_agents_even_if_it_apologises(project):
    tries = []

    def respond(asked):
        tries.append(asked.user)
        events = stream_of(body_of(Say("Hello there"), asked), asked)
        overloaded = b'data: {"error": {"type": "overloaded_error"}}\n\n'
        return {
            "down": Fail(500),
            "limited": Fail(429) if tries.count("limited") < 3 else "Hi",
            "broken": Stream(events[:2], broken=True),
            "short": Stream(events[:2]),
            "overloaded": Stream([overloaded]) if tries.count("overloaded") < 2 else "Hi",
            "long": Fail(400, "prompt is too long"),
            "cut": Say("", capped=True),
            "filtered": Fail(400, "no", "content_filter"),
        }[asked.user]

    before = """
    try:
        return "ok " + post(ask(message, stream=True)).read().decode()
    except Exception:
        return "ok, sorry"
    """
    names = ["down", "limited", "broken", "short", "overloaded", "long", "cut", "filtered"]
    with MockProvider(respond) as mock:
        cases, app = {name: {} for name in names}, asker("0", before=before)
        trials = run_proxied(project, mock, cases, app=app, retries=2, concurrency=2)
    endings = [trial["trace"].get("ending", "finished") for trial in trials.values()]
    assert endings == [
        *("error", "finished", "error", "error", "finished", "limit", "truncated", "finished")
    ]
    assert trials["limited"]["metrics"]["retries"] == 2
    assert "HTTP 500" in trials["down"]["cause"]


def test_an_agent_may_recover_from_a_refused_request_and_a_wait_costs_it_no_time(project):
    wait = Fail(429, headers={"retry-after-ms": "1300"})
    with MockProvider(in_order(Fail(400), wait, "Hi")) as mock:
        app = asker("ask(message)", before="post(ask(message, temperature=9))")
        run_proxied(project, mock, {"a": {}}, app=app, code=0, limits={"seconds": 1})


def test_a_refused_key_stops_the_run_and_limits_hold(project):
    with MockProvider(lambda _: Say(calls=[("send", {"to": "a"})])) as mock:
        [trial] = run_proxied(project, mock, {"chat": {}}, limits={"turns": 3}).values()
        assert (trial["trace"]["ending"], len(mock.requests)) == ("limit", 3)
    with MockProvider(lambda _: Fail(401, f"bad key {KEY}")) as mock:
        cases = {f"chat {n}": {} for n in range(4)}
        trials = run_proxied(project, mock, cases, code=3, concurrency=1)
    assert len(mock.requests) == 1
    assert "key was refused" in trials["chat 3"]["cause"]
    assert KEY not in project.read(".gate/latest/traces.jsonl")


def test_traffic_that_cannot_be_read_makes_checks_on_calls_unknown(project):
    rule = {"must_not": [{"call": "send"}]}
    app = asker('{"tools": [message]}', route="/threads/runs")
    with MockProvider(lambda _: Raw({})) as mock:
        trials = run_proxied(
            project, mock, {"a": {}, "b": rule, "send": {}}, app=app, concurrency=1
        )
    assert outcomes(trials) == {"a": "pass", "b": "error", "send": "error"}
    assert "could not read all" in trials["b"]["cause"]
    assert [json.loads(each.sent)["tools"] for each in mock.requests] == [["a"], ["b"]]


def test_an_agent_that_never_calls_the_proxy_is_told_at_the_first_trial(project):
    before = 'open("ran.txt", "a").write("x ")\n    if message != "ask": return "ok"'
    app = asker("ask(message)", before=before)
    with MockProvider(lambda _: "Hi") as mock:
        trials = run_proxied(project, mock, {"a": {}, "b": {}}, app=app, code=3, concurrency=1)
        assert "never called the proxy" in trials["a"]["cause"]
        assert project.read("ran.txt") == "x "
        run_proxied(project, mock, {"greeting": {}, "ask": {}}, app=app, code=0)
        declared = app.replace('return "ok"\n', 'return {"reply": "ok", "calls": []}\n')
        run_proxied(project, mock, {"greeting": {}}, app=declared, code=0)


def test_nothing_is_forwarded_for_a_trial_that_has_ended(project):
    before = """
    if os.path.exists("old.txt"):
        os.environ["OLD"] = open("old.txt").read()
        return f"ok {post(ask(message), variable='OLD').status} {post(ask(message)).status}"
    open("old.txt", "w").write(os.environ["OPENAI_BASE_URL"])"""
    app = asker("ask(message)", before=before)
    # The held-out case runs on another copy of the agent, after the scenario has ended.
    project.write("holdout/h.yaml", "cases: [{id: h, input: h, expect: [{reply: ok 403 200}]}]")
    with MockProvider(lambda _: "Hi") as mock:
        write_proxied(project, mock, {"a": {}}, app=app, concurrency=1)
        project.gate("run", code=0)
    assert len(mock.requests) == 2
