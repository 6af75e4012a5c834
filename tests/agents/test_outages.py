"""Telling a provider's outage from the agent's own failure, whatever the SDK."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import openai
import pytest

from gate.agents.guest.errors import error_message

ANSWERS = [(None, "provider"), (429, "provider"), (503, "provider"), (401, "key"), (400, None)]


def cause_of(call):
    try:
        call()
    except Exception as error:  # noqa: BLE001
        return error_message(error).get("cause")
    return pytest.fail("the call did not fail")


@pytest.fixture
def failing():
    """A function that starts a server which answers with a status, or hangs up for None."""
    with contextlib.ExitStack() as stack:

        def serve(answer):
            class Handler(BaseHTTPRequestHandler):
                def do_POST(self):
                    self.rfile.read(int(self.headers["Content-Length"]))
                    if answer:
                        self.send_error(answer)

                def log_message(self, *_):
                    pass

            server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield serve


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "cause"), ANSWERS)
def test_google_genai(failing, answer, cause):
    genai = pytest.importorskip("google.genai")
    client = genai.Client(vertexai=False, api_key="k", http_options={"base_url": failing(answer)})
    assert cause_of(lambda: client.models.generate_content(model="m", contents="hi")) == cause


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "cause"), ANSWERS)
def test_boto3_is_excused_only_when_it_calls_a_model(failing, answer, cause):
    boto3 = pytest.importorskip("boto3")
    once = pytest.importorskip("botocore.config").Config(
        retries={"total_max_attempts": 1}, proxies={}
    )
    session, url = boto3.Session("id", "secret", region_name="us-east-1"), failing(answer)
    bedrock, database = (
        session.client(name, endpoint_url=url, config=once)
        for name in ("bedrock-runtime", "dynamodb")
    )
    assert cause_of(lambda: bedrock.converse(modelId="m")) == cause
    assert cause_of(database.list_tables) is None


@pytest.mark.parametrize("answer", [None, 503])
def test_the_agents_own_backend_is_not_excused(failing, monkeypatch, answer):
    url = failing(answer)
    sdk = {"__name__": "mistralai.client", "httpx": httpx}
    exec("def post(url): httpx.post(url, verify=False, trust_env=False).raise_for_status()", sdk)
    exec("def run_tool(tool): tool()", sdk)

    def own():
        httpx.post(url, verify=False, trust_env=False).raise_for_status()

    assert cause_of(lambda: sdk["post"](url)) == "provider"
    assert cause_of(own) is cause_of(lambda: sdk["run_tool"](own)) is None

    monkeypatch.setenv("PORT", url.rpartition(":")[2])
    started = openai.OpenAI(base_url=url, api_key="k", max_retries=0)
    assert cause_of(lambda: started.chat.completions.create(model="m", messages=[])) is None


def test_a_bad_argument_that_litellm_calls_a_connection_error_is_not_excused():
    kind = type("APIConnectionError", (Exception,), {"__module__": "litellm.exceptions"})

    def call(origin):
        raise kind from origin

    assert cause_of(lambda: call(httpx.ConnectError("refused"))) == "provider"
    assert cause_of(lambda: call(KeyError("role"))) is None
