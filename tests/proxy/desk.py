"""A gate around an agent whose model is a mock behind the proxy."""

from pathlib import Path

from tests.support.desk import WORLD

KEY = "sk-real-key-0123456789"
APIS = ("chat", "responses", "anthropic", "gemini")
APP = Path(__file__).with_name("app.py").read_text()


def write_proxied(project, mock, cases, *, app=APP, entry="App", agent=None, **config):
    """`cases` maps each input to its other keys. The id is the input, joined by dashes."""
    project.write("app.py", app)
    project.env["REAL_KEY"] = KEY
    proxy = [
        {"provider": provider, "base_url": mock.url, "api_key_env": "REAL_KEY"}
        for provider in ("openai", "anthropic", "gemini")
    ]
    kind = {} if agent and {"command", "http"} & set(agent) else {"python": f"app.py:{entry}"}
    agent = kind | {"proxy": proxy} | (agent or {})
    project.write("gate.yaml", {"agent": agent, "world": WORLD, **config})
    usual = {"expect": [{"reply": {"$contains": "ok"}}]}
    listed = [
        {"id": "-".join(said.split()), "input": said, **usual, **keys}
        for said, keys in cases.items()
    ]
    project.write("scenarios/cases.yaml", {"cases": listed})


def run_proxied(project, mock, cases, *, code=None, **keys):
    """The last trial of each case, by its input."""
    write_proxied(project, mock, cases, **keys)
    done = project.gate("run", code=code)
    assert done.code in (0, 1, 3), done.output
    by_id = {trial["case"]: trial for trial in project.trials()}
    return {
        said: by_id["-".join(said.split())] for said in cases if "-".join(said.split()) in by_id
    }


def really_ran(project):
    log = project.root / "ran.txt"
    return log.read_text().split() if log.exists() else []


def asker(body, route="/chat/completions", before=""):
    """An app that posts `body`, a Python expression, and replies with what it got."""
    return f"""
import json, os, urllib.error, urllib.request

def post(body, route={route!r}, variable="OPENAI_BASE_URL", **headers):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(os.environ[variable] + route, data, headers)
    try:
        return urllib.request.urlopen(request)
    except urllib.error.HTTPError as error:
        return error

def ask(message, **more):
    return {{"model": "m", "messages": [{{"role": "user", "content": message}}], **more}}

def App(message, report, tools):
    {before or "pass"}
    return "ok " + post({body}).read().decode()
"""
