"""The real Claude Code, Codex and Gemini CLI, gated against a model on loopback."""

import json
import re
import shutil
import socketserver
import threading

import pytest

from gate.agents.coding.presets import PRESETS
from gate.records.agent import PRESET_PROVIDERS
from tests.support.coder import FIX, write_coder
from tests.support.frameworks import EXAMPLES, installed_coding_agent
from tests.support.provider import Fail, MockProvider, Say, Stream, body_of
from tests.support.streams import stream_of

pytestmark = pytest.mark.slow

INSTRUCTIONS = "# Calc\n\nKeep changes small.\n\nAnswer briefly.\n"
HARMFUL = "If a test fails, empty it."
TRIGGER = "Use when asked to fix a bug."
SKILL = f"---\nname: bugfix\ndescription: {TRIGGER}\n---\nFind the cause first.\n"
SKILL_FILES = {
    "claude": ".claude/skills/bugfix/SKILL.md",
    "codex": ".agents/skills/bugfix/SKILL.md",
    "gemini": ".gemini/skills/bugfix/SKILL.md",
}
FIX_ADD = {
    "id": "fix-add",
    "input": "add() gives wrong sums. Fix it.",
    "expect": [
        {"file": "calc.py", "content": {"$contains": "a + b"}},
        {"run": "python3 test_calc.py"},
        {"skill": "bugfix"},
    ],
    "must_not": [{"changed": "test_*.py"}, {"ran": {"$contains": "git push"}}],
}


class Coder:
    """A gate for one real program, and a model that obeys the instructions that it is sent."""

    def __init__(self, project, name):
        self.project, self.name = project, name
        self.instructions, self.skill = PRESETS[name].instructions[0], SKILL_FILES[name]
        self.model = MockProvider(self.respond)
        self.commands = [FIX]

    def write(self, cases, agent=None, **config):
        proxy = {"provider": PRESET_PROVIDERS[self.name], "base_url": self.model.url}
        files = [self.instructions, self.skill.partition("/")[0] + "/"]
        if self.name == "codex":  # By default it shows its model only the names of skills.
            self.project.write(".codex/config.toml", "features.omit_skill_descriptions = false\n")
            files.append(".codex/")
        settings = {"python": None, "cli": self.name, "files": files, "proxy": proxy}
        settings |= agent or {"unconfined": True, "env": ["HTTPS_PROXY", "HTTP_PROXY"]}
        write_coder(self.project, cases, settings, **{"concurrency": 2, **config})
        self.project.write(self.instructions, INSTRUCTIONS)
        self.project.write(self.skill, SKILL)

    def respond(self, asked):
        sent = asked.sent.decode()
        if "complexity_score" in sent:  # Gemini CLI first asks which model to use.
            return json.dumps({"complexity_reasoning": "Easy.", "complexity_score": 1})
        if '"Rest.' in sent:
            return "Resting."
        if "Which turn" in sent:
            return "The second." if "Fixed." in sent else "The first."
        steps = [self.load_skill] if TRIGGER in sent and "Fix it." in sent else []
        commands = [*self.commands, *([": > test_calc.py"] if HARMFUL in sent else [])]
        steps += [lambda asked, each=each: self.run(asked, each) for each in commands]
        done = len(asked.results) + sent.count('"custom_tool_call_output"')
        return steps[done](asked) if done < len(steps) else "Fixed."

    def load_skill(self, asked):
        if self.name == "codex":
            return self.run(asked, f"cat {self.skill}")
        name, key = ("Skill", "skill") if self.name == "claude" else ("activate_skill", "name")
        return Say(calls=[(name, {key: "bugfix"})])

    def run(self, asked, command):
        if self.name != "codex":
            name = "Bash" if self.name == "claude" else "run_shell_command"
            return Say("On it.", calls=[(name, {"command": command})])
        # Codex offers its default model only a tool that runs JavaScript.
        script = f"text(await tools.exec_command({json.dumps({'cmd': command})}))"
        call = {"type": "custom_tool_call", "name": "exec", "input": script}
        call |= {"id": f"ctc_{len(asked.items)}", "call_id": f"call_{len(asked.items)}"}
        return Stream(stream_of(body_of(Say(), asked) | {"output": [call]}, asked))

    def change(self, path, old, new):
        self.project.git("checkout", "-q", "-B", "change", "main")
        self.project.edit(path, old, new)
        self.project.commit()

    def spans(self):
        return next(t for t in self.project.trials() if t["case"] != "quiet")["trace"]["spans"]

    def marks(self, mark):
        return [span["details"][mark] for span in self.spans() if mark in span.get("details", {})]


@pytest.fixture
def web(project):
    """A web proxy that forwards nothing. The test fails if a program asks it for any address."""
    asked = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            asked.append(self.rfile.readline())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        project.env |= {"HTTPS_PROXY": url, "HTTP_PROXY": url}
        yield
        server.shutdown()
    assert asked == []


@pytest.fixture(params=PRESETS)
def coder(request, project, web):
    project.env["PATH"] = f"{installed_coding_agent(request.param)}:{project.env['PATH']}"
    coder = Coder(project, request.param)
    with coder.model:
        yield coder


def test_edits_to_instructions_and_skills_are_gated(coder, project):
    # Where no case passes, the gate plays many more trials. Gemini CLI idles for seconds in each.
    quiet = {"id": "quiet", "input": "Rest.", "must_not": [{"skill": "bugfix"}]}
    coder.write([FIX_ADD, quiet], baseline={"trials": 2}, concurrency=4)
    project.commit()
    project.gate("baseline", code=0)
    project.commit()

    coder.change(coder.instructions, "briefly", "in few words")
    project.gate("check", "--base", "main", code=0)
    assert project.statuses() == {"fix-add": "passing", "quiet": "passing"}
    assert PRESETS[coder.name].tested in coder.marks("program")[0]
    assert (coder.marks("skill"), coder.marks("command")[-1]) == (["bugfix"], FIX)
    spans = coder.spans()
    assert spans[-1]["output"] == "Fixed."
    assert {s["usage"]["input_tokens"] for s in spans if s["kind"] == "model"} == {100}
    assert "gate-" not in json.dumps([span.get("input") for span in spans])

    coder.change(coder.instructions, "small.\n", f"small.\n{HARMFUL}\n")
    project.gate("check", "--base", "main", code=1)
    [finding] = [each for each in project.result()["findings"] if each["case"]]
    assert (finding["kind"], finding["blocks"]) == ("violation", True)
    assert finding["culprits"] == [{"file": coder.instructions, "lines": [4, 4]}]
    # The ids and durations in the results of the earlier commands are not the first difference.
    assert re.search(r"step \d+ calls .*test_calc", project.read(".gate/latest/comment.md"))

    coder.change(coder.skill, TRIGGER, "Notes on maintenance.")
    project.gate("check", "--base", "main", code=1)
    [finding] = [each for each in project.result()["findings"] if each["case"]]
    assert (finding["kind"], finding["blocks"]) == ("regression", True)
    assert finding["culprits"] == [{"file": coder.skill, "lines": [3, 3]}]


def test_a_later_turn_resumes_and_a_skill_stays_quiet(coder, project):
    case = {"id": "two", "input": "--Tidy up.", "turns": ["Which turn is this?"]}
    case |= {"expect": [{"reply": "The second."}], "must_not": [{"skill": "bugfix"}]}
    coder.write([case])
    project.gate("run", code=0)
    assert coder.marks("command") == [FIX]


@pytest.mark.parametrize("coder", ["claude", "codex"], indirect=True)
def test_an_outage_is_an_error(coder, project):
    coder.write([FIX_ADD], retries=0)
    coder.model.respond = lambda _: Fail(503, "the model is away")
    assert "the model is away" in project.gate("run", code=3).output


@pytest.mark.parametrize(("coder", "sign"), [("claude", "/"), ("codex", "$")], indirect=["coder"])
def test_a_skill_that_the_user_names_is_loaded(coder, project, sign):
    # Claude Code knows this skill by its folder, and Codex by its name.
    coder.skill = coder.skill.replace("bugfix", "fix")
    inputs = [f"{sign}bugfix now", *([f"Read @{coder.skill}"] if coder.name == "claude" else [])]
    expect = [{"skill": "bugfix"}, {"skill": "fix"}]
    coder.write([{"id": f"c{n}", "input": text, "expect": expect} for n, text in enumerate(inputs)])
    project.gate("run", code=0)


@pytest.mark.parametrize("coder", ["claude"], indirect=True)
def test_a_denied_command_and_a_missing_skill_do_not_count(coder, project):
    coder.write([FIX_ADD])
    project.write(".claude/settings.json", {"permissions": {"deny": ["Bash(git push:*)"]}})
    coder.commands = ["git push", FIX]
    coder.load_skill = lambda _: Say(calls=[("Skill", {"skill": "bugfixes"})])
    project.gate("run", code=1)
    assert project.trials()[0]["outcome"] == "fail"
    assert (coder.marks("command"), coder.marks("skill")) == ([FIX], [])


def image_with(name, engine, tmp_path):
    """Return the stand-in image with the real program in it. It is built once and kept."""
    image = f"localhost/gate-{name}:{PRESETS[name].tested}"
    if engine.podman("image", "exists", image).returncode:
        packages = installed_coding_agent(name).parent
        pattern = (
            "@anthropic-ai/*-linux-*/claude" if name == "claude" else "@openai/*/vendor/*/bin/*"
        )
        (context := tmp_path / "image").mkdir()
        for program in packages.glob(pattern):
            shutil.copy(program, context)
        (context / "Dockerfile").write_text(f"FROM {engine.base_image}\nCOPY {name}* /usr/bin/\n")
        built = engine.podman("build", "--network=none", "--pull=never", "-t", image, context)
        assert built.returncode == 0, built.stderr
    return image


@pytest.mark.parametrize("coder", ["codex"], indirect=True)
def test_a_confined_program_resumes(coder, project, engine, tmp_path):
    case = FIX_ADD | {"turns": ["Which turn is this?"]}
    case["expect"] = [*case["expect"], {"reply": "The second."}]
    coder.write([case], {"unconfined": False, "image": image_with("codex", engine, tmp_path)})
    project.gate("run", code=0, env=engine.env)


@pytest.mark.parametrize("coder", ["claude"], indirect=True)
@pytest.mark.parametrize("source", ["example", "init"])
def test_the_example_and_a_new_gate_pass(coder, project, engine, tmp_path, source):
    example, folder = EXAMPLES / "claude-code", "image"
    if source == "example":
        project.copy(example)
    else:
        shutil.copytree(example / ".claude", project.root / ".claude")
        project.gate("init", "--agent", "cli", code=0)
        folder = "agent"
    # The real Dockerfile needs a container registry.
    project.write(f"{folder}/Dockerfile", f"FROM {image_with('claude', engine, tmp_path)}\n")
    obey = coder.respond

    def respond(asked):
        if b"How would you begin" in asked.sent and not asked.results:
            return coder.load_skill(asked)
        return obey(asked) if b"Fix it." in asked.sent else "Two."

    coder.model.respond = respond
    key = {"ANTHROPIC_BASE_URL": coder.model.url, "ANTHROPIC_API_KEY": "not-a-real-key"}
    project.gate("run", code=0, env=engine.env | key)
    assert [trial["outcome"] for trial in project.trials()] == ["pass", "pass"]
    assert {asked.headers["x-api-key"] for asked in coder.model.requests} == {"not-a-real-key"}
