"""The image is small, has every optional feature, and compiles nothing when it runs."""

import io
import json
import uuid

import pytest

from tests.support.desk import outcomes, spans, write_gate
from tests.support.image import IMAGE, install_layer_megabytes
from tests.support.provider import MockProvider, Say

pytestmark = pytest.mark.slow

FRENCH = "Votre colis est parti ce matin, et vous le recevrez demain."
# Asks the model through the proxy, calls a tool over MCP, and exports a span as protobuf.
AGENT = """
import asyncio, json, os, time, httpx, mcp
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

async def send(address):
    async with mcp.Client(address) as client:
        await client.call_tool("send", {"to": "Oslo"})

print(json.dumps({"type": "ready", "server": True}), flush=True)
turn = json.loads(input())
asked = {"model": "m", "messages": [{"role": "user", "content": turn["message"]}]}
answer = httpx.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=asked, timeout=60)
asyncio.run(send(turn["server"]["mcp"]))
batch, now = TracesData(), time.time_ns()
span = batch.resource_spans.add().scope_spans.add().spans.add(
    name="exported", trace_id=b"t" * 16, span_id=b"s" * 8,
    start_time_unix_nano=now, end_time_unix_nano=now,
)
span.attributes.add(key="gen_ai.operation.name").value.string_value = "invoke_agent"
kind = {"content-type": "application/x-protobuf"}
httpx.post(turn["server"]["traces"], content=batch.SerializeToString(), headers=kind, timeout=60)
reply = answer.json()["choices"][0]["message"]["content"]
print(json.dumps({"type": "reply", "reply": reply}), flush=True)
"""
NOTES = """
from mcp.server import MCPServer

server = MCPServer("notes")
server.tool(name="count")(lambda: 7)
server.run()
"""


@pytest.fixture
def model(built):
    """A model on the engine's host network. It calls the tool `count`, if it has one."""

    def respond(asked):
        body = json.dumps(asked.body)
        return Say(calls=[("count", {})]) if "count" in body and '"tool"' not in body else FRENCH

    mock = built.inside(MockProvider, respond)
    with mock:
        yield mock


def gate_in_image(engine, project, *args, key=""):
    """Run the command, which must succeed with the image's compiled files alone."""
    name = uuid.uuid4().hex
    done = engine.docker(
        *("run", f"--name={name}", "--network=host", f"--volume={project.root}:/work"),
        *("--workdir=/work", f"--env=GATE_HOLDOUT_KEY={key}", "--env=KEY=stand-in", IMAGE, *args),
    )
    changed = engine.docker("diff", name).stdout.split()
    engine.docker("rm", name)
    assert done.returncode == 0, done.stdout + done.stderr
    # Code pages are many, small and seldom needed.
    late = [path for path in changed if path.endswith(".pyc") and "/encodings/" not in path]
    assert not late, f"host/precompile.py misses {' '.join(late)}"


def write_sheets(project):
    import openpyxl
    import xlwt

    header = ["id", "input", "Reply must contain"]
    new = openpyxl.Workbook()
    new.active.append(header)
    new.active.append(["xlsx", "Où ?", "colis"])
    new.save(project.root / "scenarios/new.xlsx")
    old = xlwt.Workbook()
    sheet = old.add_sheet("Cases")
    for row, cells in enumerate([header, ["xls", "Où ?", "colis"]]):
        for column, text in enumerate(cells):
            sheet.write(row, column, text)
    old.save(saved := io.BytesIO())
    project.write("scenarios/old.xls", saved.getvalue())
    rows = f"{','.join(header)}\ncsv,Où est le colis que j'ai commandé à Noël ?,colis\n"
    project.write("scenarios/windows.csv", rows.encode("cp1252"))


def test_the_install_layer_is_at_most_90_megabytes(built):
    assert 10 < install_layer_megabytes(built) <= 90


def test_sheets_sealed_cases_languages_and_the_servers_work_in_the_image(built, model, project):
    from pyrage import x25519

    key = x25519.Identity.generate()
    project.write("agent.py", AGENT)
    agent = {
        "command": ["/opt/gate/bin/python", "-B", "agent.py"],
        "proxy": {"provider": "openai", "base_url": model.url, "api_key_env": "KEY"},
    }
    expect = {"expect": [{"language": "fr"}, {"call": "send"}]}
    holdout = {"recipients": [str(key.to_public())]}
    write_gate(project, agent, {"french": expect}, holdout=holdout)
    project.write("holdout/cases.yaml", [{"id": "secret", "input": "Où ?", **expect}])
    write_sheets(project)
    gate_in_image(built, project, "holdout", "seal")
    gate_in_image(built, project, "run", key=str(key))

    trials = {trial["case"]: trial for trial in project.trials()}
    assert list(outcomes(trials).values()) == ["pass"] * 5
    assert "exported" in json.dumps(trials["french"])


def test_a_model_in_an_mcp_world_is_recorded_and_checked_in_the_image(built, model, project):
    project.write("notes.py", NOTES)
    project.write("prompt.md", "Be brief.")
    agent = {"model": "m", "base_url": model.url, "system": {"file": "prompt.md"}}
    world = {"mcp": "/opt/gate/bin/python -B notes.py"}
    case = {"count": {"expect": [{"call": "count"}]}}
    write_gate(project, agent, case, world=world, baseline={"record": True, "trials": 1})
    project.commit()
    gate_in_image(built, project, "baseline")
    project.commit()
    project.write("prompt.md", "Be kind.")
    gate_in_image(built, project, "check", "--base", "main")
    assert "7" in json.dumps(spans(project.trials()[-1], "tool")[0]["output"])


def test_the_base_images_pip_installs_an_agents_requirements(built, project):
    project.write("requirements.txt", "tabulate\n")
    program = """
        import os, pathlib, subprocess
        from gate.action.requirements import installed

        with installed(pathlib.Path("requirements.txt")):
            subprocess.run([os.environ["GATE_PYTHON"], "-c", "import tabulate"], check=True)
    """
    project.write("install.py", program)
    done = built.docker(
        *("run", "--rm", "--network=none", f"--volume={project.root}:/work", "--workdir=/work"),
        *("--entrypoint=/opt/gate/bin/python", IMAGE, "install.py"),
    )
    assert done.returncode == 0, done.stdout + done.stderr
