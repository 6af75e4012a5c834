"""`gate init` in a repository that has an agent already."""

import json
import shutil

import pytest
import yaml

from gate.commands.scaffold.own_agent import find_entries
from gate.commands.scaffold.stack import ManifestReader

APP = """
import os
from openai import OpenAI

open("imported", "w").close()
TOKEN = os.environ["SHOP_TOKEN"]

def search(query): return OpenAI().embeddings.create(input=query)
def tidy(text): return text.strip()
def ask(prompt): return OpenAI().responses.create(input=prompt)
def answer(message: str): return ask(message)

TOOLS = [search]
"""
PYPROJECT = '[project]\nname = "a"\ndependencies = ["anthropic>=1"]\n'
PACKAGE = {"scripts": {"start": "node s.js"}, "dependencies": {"@google/genai": "1"}}
PYTHON, SERVICE = ("--python", "app/a.py:respond"), ("--start", "npm start")


def init(project, *flags, files):
    for name, content in files.items():
        project.write(name, content)
    return " ".join(project.gate("init", *flags, code=0).stdout.split())


def config_of(project, name="gate.yaml"):
    return yaml.safe_load(project.read(name))


def steps_of(project):
    """The workflow's steps between the checkout and the upload."""
    [file] = project.root.glob(".github/workflows/*")
    return next(iter(yaml.safe_load(file.read_text())["jobs"].values()))["steps"][1:-1]


def test_the_one_plain_agent_is_taken_and_never_run(project):
    files = {"app/desk.py": APP, "tests/helper.py": APP}
    said = init(project, files=files | {"requirements.txt": "openai\r\n".encode("utf-16")})
    assert config_of(project) == {
        "agent": {
            "python": "app/desk.py:answer",
            "setup": "pip install -r requirements.txt",
            "proxy": "openai",
        },
        "world": "worlds/starter.yaml",
        "baseline": {"record": True},
    }
    secret = {"OPENAI_API_KEY": "${{ secrets.OPENAI_API_KEY }}"}
    assert steps_of(project) == [{"id": "gate", "uses": "__OWNER__/agent-gate@v1", "env": secret}]
    for words in ("only function found", "really runs", "reads SHOP_TOKEN", "replace __OWNER__"):
        assert words in said
    assert "$schema" not in project.read("gate.yaml")
    assert not {"imported", "baselines"} & {path.name for path in project.root.iterdir()}


def test_candidates_are_listed_and_the_sample_installs_nothing(project):
    files = {"a.py": APP, "b.py": APP, "package.json": PACKAGE, "requirements.txt": "not valid!"}
    said = init(project, files=files)
    for flag in ("--python a.py:answer", "--python b.py:answer", "--start 'npm start'"):
        assert f"`gate init {flag}`" in said
    assert "3 of 3 cases pass" in said
    assert config_of(project)["agent"] == {"python": "agent/desk.py:respond"}


METHOD = """
import openai
class Desk:
    def reply(self, message): return self.send(message)
    def send(self, prompt): return openai.responses.create(input=prompt)
class Needy:
    def __init__(self, client): self.client = client
    def chat(self, message): return self.client.responses.create(input=message)
"""


@pytest.mark.parametrize(
    ("name", "code", "found"),
    [
        ("desk.py", METHOD, ["--python desk.py:Desk.reply"]),
        (
            "app/main.py",
            "import openai\napi = FastAPI()",
            ["--start 'uvicorn app.main:api --port {port}'"],
        ),
        (
            "web.py",
            "import openai\napp = Flask(__name__)",
            ["--start 'flask --app web.py:app run --port {port}'"],
        ),
        ("web.py", "app = Flask(__name__)", []),
    ],
)
def test_methods_and_services_are_found(project, monkeypatch, name, code, found):
    project.write(name, code)
    monkeypatch.chdir(project.root)
    entries = find_entries(project.root, ManifestReader(project.root))
    assert [entry.flag for entry in entries] == found


@pytest.mark.slow
def test_a_script_that_uses_a_model_is_listed_and_not_taken(project):
    code = "import openai\ndef summarise(text): return openai.responses.create(input=text)"
    said = init(project, files={"tasks/changelog.py": code})
    assert "`gate init --python tasks/changelog.py:summarise`" in said
    project.gate("check", code=0)


@pytest.mark.slow
def test_a_change_to_a_file_that_only_a_child_process_reads_is_measured(project):
    code = "import subprocess\ndef respond(message): return subprocess.getoutput('cat d*/*')"
    init(project, *PYTHON, files={"app/a.py": code, "data/words.txt": "Hello"})
    project.commit()
    project.gate("baseline", code=0)
    project.commit()
    project.write("data/words.txt", "...")
    project.gate("check", "--base", "main", code=1)


@pytest.mark.parametrize(
    ("flags", "files", "setup", "proxy", "steps"),
    [
        (
            PYTHON,
            {"pyproject.toml": PYPROJECT, "uv.lock": "", ".python-version": "3.12.4\n"},
            "uv sync --frozen --active --compile-bytecode",
            "anthropic",
            [{"python-version-file": ".python-version"}, "pip install uv"],
        ),
        (
            PYTHON,
            {"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.10"\nopenai = "*"'},
            "poetry install --compile --no-root",
            "openai",
            [{"python-version": "3.10"}, "pip install poetry"],
        ),
        (
            PYTHON,
            {"Pipfile": '[packages]\ngoogle_genai = "*"', "Pipfile.lock": "{}"},
            "pipenv sync",
            "gemini",
            [{"python-version": "3.13"}, "pip install pipenv"],
        ),
        (
            ("--command", "python app/a.py"),
            {
                "requirements/prod.txt": "-r ../common.txt",
                "requirements/dev.txt": "anthropic",
                "common.txt": "pydantic-ai-slim[openai]",
            },
            "pip install -r requirements/prod.txt",
            "openai",
            [{"python-version": "3.13"}],
        ),
        (
            SERVICE,
            {"package.json": PACKAGE | {"engines": {"node": "22"}}, "package-lock.json": "{}"},
            "npm ci",
            "gemini",
            [{"node-version-file": "package.json"}],
        ),
        (
            SERVICE,
            {
                "package.json": PACKAGE | {"scripts": {"build": "tsc"}},
                "pnpm-lock.yaml": "lockfileVersion: '6.0'",
                ".nvmrc": "20",
            },
            "CI=true pnpm install --frozen-lockfile && pnpm run build",
            "gemini",
            [{"node-version-file": ".nvmrc"}, "npm install --global pnpm@8"],
        ),
        (
            SERVICE,
            {"package.json": PACKAGE, "yarn.lock": "__metadata:\n  version: 8"},
            "yarn install --immutable",
            "gemini",
            [{"node-version": "lts/*"}, "npm install --global corepack"],
        ),
    ],
    ids=["uv", "poetry", "pipenv", "pip", "npm", "pnpm", "yarn"],
)
def test_the_setup_and_the_runner_fit_the_project(project, flags, files, setup, proxy, steps):
    init(project, *flags, files=files | {"app/a.py": "def respond(message): ..."})
    agent = config_of(project)["agent"]
    assert (agent["setup"], agent["proxy"]) == (setup, proxy)
    *before, gate = steps_of(project)
    assert [step.get("with") or step["run"] for step in before] == steps
    assert gate["uses"] == "__OWNER__/agent-gate/host@v1"


@pytest.mark.parametrize(
    ("name", "content"),
    [("package.json", '{"a": 1,}'), ("package.json", "[]"), ("pyproject.toml", "[project")],
)
def test_an_unreadable_manifest_gets_a_note(project, name, content):
    assert f"{name} could not be read" in init(project, "--start", "./run", files={name: content})


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--python", "a.py"), "names no function"),
        (("--python", "b.py:answer"), "not in this repository"),
        (("--python", "a.py:anser"), 'did you mean "answer"'),
        (("--command", "run 'it"), "not a command"),
        (("--start", "x", "--agent", "http"), "only one of"),
        (("--action", "acme/gate"), "OWNER/REPO@REF"),
    ],
)
def test_a_flag_that_cannot_work_writes_nothing(project, flags, said):
    project.write("a.py", APP)
    assert said in project.gate("init", *flags, code=2).stderr
    assert [path.name for path in project.root.iterdir()] == ["a.py"]


def test_a_gate_in_a_folder_runs_the_agent_beside_it(project):
    code = "from app.words import HELLO\ndef respond(message): return HELLO"
    files = {"app/a.py": code, "app/words.py": "HELLO = 'Hello'"}
    project.commit()
    init(project, "--python", "app.a:respond", "--config", "evals/gate.yaml", files=files)
    project.gate("run", "--config", "evals/gate.yaml", code=0)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js")
def test_a_service_is_built_and_started_from_a_gate_in_a_folder(project):
    server = """
        require("http").createServer((_, response) => {
          response.end(JSON.stringify({reply: "Hello"}));
        }).listen(process.env.PORT, "127.0.0.1");
    """
    scripts = {"build": "cp source.js built.js", "start": "node built.js"}
    files = {"source.js": server, "package.json": json.dumps({"scripts": scripts})}
    files[".npmrc"] = "offline=true\naudit=false\nupdate-notifier=false\n"
    project.commit()
    init(project, *SERVICE, "--config", "evals/gate.yaml", files=files)
    project.gate("run", "--config", "evals/gate.yaml", code=0)
