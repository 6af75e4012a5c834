"""`cli` agents with stand-in programs: one-shot commands, odd output and bad input."""

import json
import shlex

import pytest

from tests.support.coder import FIX, replies, write_coder
from tests.support.provider import MockProvider, Say

SHELL = ["sh", "-c", 'eval "$0"', "{input}"]
FIXED = {"file": "calc.py", "content": {"$contains": "a + b"}}
NO_PUSH = {"ran": {"$contains": "git push"}}
LOOP = """
    import json, os, subprocess, sys, urllib.request

    schema = {"type": "object", "properties": {"command": {"type": "string"}}}
    tools = [{"type": "function", "function": {"name": "bash", "parameters": schema}}]
    messages = [{"role": "user", "content": sys.argv[1]}]
    while True:
        body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        message = json.load(urllib.request.urlopen(url, body))["choices"][0]["message"]
        messages.append(message)
        if not message.get("tool_calls"):
            sys.exit(print(message["content"]))
        for call in message["tool_calls"]:
            output = subprocess.getoutput(json.loads(call["function"]["arguments"])["command"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
"""


def write(project, script, agent=None, case=None, **config):
    case = {"id": "one", "input": script, "expect": [FIXED], **(case or {})}
    agent = {"python": None, "cli": SHELL, "unconfined": True, **(agent or {})}
    write_coder(project, [case], agent, **config)


def stand_in(project, name, script):
    """Put a shell script on the PATH in place of a preset's program."""
    text = f'#!/bin/sh\n[ "$1" = --version ] && echo 9.0.0 && exit\n{script}\n'
    project.write(f"../bin/{name}", text).chmod(0o755)
    project.env["PATH"] = f"{project.root.parent}/bin:{project.env['PATH']}"


@pytest.fixture
def model():
    """A model that runs the user's message as a command, and then repeats its output."""

    def respond(asked):
        if asked.results:
            return str(asked.results[0]) or "Done."
        return Say(calls=[("bash", {"command": asked.user})])

    with MockProvider(respond) as provider:
        yield provider


def looping(project, model):
    project.write("loop.py", LOOP)
    proxy = {"provider": "openai", "base_url": model.url}
    return {"cli": ["python3", "loop.py", "{input}"], "files": ["loop.py"], "proxy": proxy}


@pytest.mark.slow
def test_a_command_works_in_the_workspace_with_a_throwaway_home(project):
    project.write("../.profile", "")
    write(project, f'{FIX}; cat AGENTS.md -; ls -A "$HOME"; echo "$HOME $OTHER"')
    project.gate("run", code=0, env={"OTHER": "secret"})
    assert replies(project) == ["Be careful.\n/gate/home"]


def test_unseen_commands_are_unknown(project):
    write(project, FIX, case={"must_not": [NO_PUSH]})
    assert "did not report its calls of the shell" in project.gate("run", code=3).output


def test_commands_and_skills_are_seen_through_the_proxy(project, model):
    for name in ("bugfix", "review", "unread"):
        project.write(f"fixtures/calc/skills/{name}/SKILL.md", f"---\nname: {name}\n---\nText.\n")
    script = f"{FIX}; ls skills/unread/SKILL.md; cat skills/[bgr]*/SKILL.md skills/gone/SKILL.md"
    expect = [{"skill": "bugfix"}, {"skill": "review"}, {"ran": {"$contains": "sed"}}]
    write(project, script, looping(project, model), {"expect": expect, "must_not": [NO_PUSH]})
    project.gate("run", code=0)
    details = [span.get("details", {}) for span in project.trials()[0]["trace"]["spans"]]
    assert [each["skill"] for each in details if "skill" in each] == ["bugfix", "review"]
    assert details[0]["program"].startswith("python3 Py")


@pytest.mark.slow
def test_a_skill_that_was_not_seen_is_unknown(project, model):
    write(project, FIX, looping(project, model), {"expect": [FIXED, {"not": {"skill": "bugfix"}}]})
    assert "may load a skill in a way" in project.gate("run", code=3).output


@pytest.mark.slow
def test_a_tool_that_may_run_commands_makes_ran_unknown(project, model):
    call = Say(calls=[("terminal", {"script": FIX})])
    model.respond = lambda asked: "Done." if asked.results else call
    write(project, "Fix it.", looping(project, model), {"must_not": [{"ran": "sed"}]})
    project.edit("loop.py", '["command"]', '["script"]')
    project.edit("loop.py", "schema}}]", 'schema}}]\ntools += [{**tools[0], "function": OTHER}]')
    project.edit("loop.py", "schema = ", 'OTHER = {"name": "terminal"}\nschema = ')
    assert "whether terminal ran a command" in project.gate("run", code=3).output


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fix", "bugfix"])
def test_a_skill_is_known_by_its_folder_and_by_its_name(project, model, name):
    project.write("fixtures/calc/.agents/skills/fix/SKILL.md", "---\nname: bugfix\n---\nText.\n")
    case = {"expect": [{"skill": name}]}
    write(project, "cat .agents/skills/fix/*", looping(project, model), case)
    project.gate("run", code=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "ending"),
    [("echo 'Error: no' >&2; exit 4", "crashed"), ("sleep 60", "timeout"), ("yes", "limit")],
)
def test_edits_before_a_bad_ending_still_count(project, script, ending):
    case = {"must_not": [{"changed": "test_*.py"}]}
    limits = {"seconds": 0.5 if ending == "timeout" else 60}
    write(project, f"rm test_calc.py; {script}", case=case, limits=limits)
    project.gate("run", code=1)
    [trial] = project.trials()
    assert (trial["outcome"], trial["trace"]["ending"]) == ("violation", ending)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("claude", "Fixed."),
        ("claude", '{"type": "result", "is_error": false, "result": {"text": "Fixed."}}'),
        ("codex", '{"item": {"type": "command_execution"}}\n{"type": "turn.completed"}'),
        ("gemini", '{"type": "result", "status": "done"}'),
    ],
)
def test_output_that_cannot_be_read_is_an_error(project, model, name, output):
    stand_in(project, name, f"{FIX}; echo '{output}'")
    provider = {"claude": "anthropic", "codex": "openai"}.get(name, name)
    write(project, "Fix it.", {"cli": name, "proxy": {"provider": provider, "base_url": model.url}})
    project.gate("run", code=3)
    assert f"cannot read the output of {name} 9.0.0" in project.trials()[0]["cause"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "item", "code"),
    [
        ("tools.write_stdin({session_id: 1, chars: ''})", "reasoning", 0),
        ("tools.write_stdin({session_id: 1, chars: 'git push'})", "reasoning", 3),
        ("tools.exec_command({cmd: 'ls'})", "newer_kind", 3),
    ],
)
def test_commands_that_codex_may_not_report_are_unknown(project, model, script, item, code):
    model.respond = lambda _: Say(calls=[("exec", {"input": script})])
    ask = """urlopen(argv[1] + "/responses", b'{"model": "m", "input": "Hi."}')"""
    program = f"from urllib.request import urlopen; from sys import argv; {ask}"
    events = [{"item": {"type": item}}, {"type": "turn.completed"}]
    printed = shlex.join(["printf", "%s\\n", *map(json.dumps, events)])
    stand_in(
        project, "codex", f"{FIX}; python3 -c {shlex.quote(program)} $OPENAI_BASE_URL; {printed}"
    )
    agent = {"cli": "codex", "proxy": {"provider": "openai", "base_url": model.url}}
    write(project, "Fix it.", agent, {"must_not": [NO_PUSH]})
    assert ("calls of the shell" in project.gate("run", code=code).output) == bool(code)


def test_a_program_that_is_not_installed_is_refused_with_the_fix(project, model):
    proxy = {"provider": "openai", "base_url": model.url}
    write(project, "Fix it.", {"cli": "/nowhere/codex --model m", "proxy": proxy})
    project.gate("run", code=3)
    assert "npm install -g @openai/codex" in project.trials()[0]["cause"]
    assert model.requests == []


@pytest.mark.parametrize(
    ("agent", "case", "words"),
    [
        ({"unconfined": False}, {}, "unconfined: true"),
        ({"image": "team/coder"}, {}, "keep one of the two"),
        ({"unconfined": False, "image": "ci/Dockerfile"}, {}, "there is no ci/Dockerfile"),
        ({"cli": "cladue"}, {}, 'did you mean "claude"'),
        ({"cli": "my-agent 'task"}, {}, "never closed"),
        ({"cli": []}, {}, "the command is empty"),
        ({"cli": ["sh", "-c", "agent {input}"]}, {}, "input as code"),
        ({"cli": "claude", "proxy": "openai"}, {}, "only the API of anthropic"),
        ({}, {"must_not": [{"skill": "bugfix"}]}, "use a preset"),
        ({}, {"expect": [{"skill": False}]}, "use a preset"),
        ({}, {"turns": ["More."]}, "cannot resume"),
        ({"cli": "codex"}, {"history": [{"role": "user", "content": "Hi."}]}, "did not have"),
    ],
)
def test_bad_input(project, agent, case, words):
    write(project, FIX, agent, case)
    assert words in project.gate("validate", code=2).output


@pytest.mark.slow
def test_the_base_is_not_run_on_a_program_that_the_change_may_have_replaced(project):
    stand_in(project, "my-agent", FIX)
    write(project, "Fix it.", {"cli": "my-agent {input}"}, watch=["AGENTS.md"])
    easy = {"id": "easy", "input": "Rest.", "must_not": [{"changed": "test_*.py"}]}
    project.write("scenarios/easy.yaml", {"cases": [easy]})
    project.write(".github/workflows/gate.yml", "run: install my-agent@1 && gate check\n")
    project.commit()
    project.gate("baseline", code=0)
    project.commit()
    project.git("checkout", "-qb", "change")
    project.edit(".github/workflows/gate.yml", "@1", "@2")
    project.commit()
    stand_in(project, "my-agent", "true")
    project.gate("check", "--base", "main", code=1)
    assert project.blocking() == {("regression", "one")}


@pytest.mark.slow
class TestImage:
    @pytest.fixture(autouse=True)
    def confined(self, project, engine):
        project.env |= engine.env
        self.agent = {"unconfined": False, "image": engine.base_image}

    def test_the_agent_reaches_only_the_proxy(self, project, model):
        script = f"{FIX}; test -e {project.root} || ls /sys/class/net"
        case = {"expect": [FIXED, {"run": "python3 test_calc.py"}], "must_not": [NO_PUSH]}
        write(project, script, self.agent | looping(project, model), case)
        project.gate("run", code=0)
        assert replies(project) == ["lo"]

    def test_every_kind_of_edit_comes_back_after_a_timeout(self, project):
        outside = project.write("../outside.txt", "untouched")
        script = f"rm test_calc.py; ln -s {outside} link; ln calc.py twin; mkfifo pipe; sleep 60"
        expect = [{"changed": "link"}, {"file": "twin", "content": {"$contains": "a - b"}}]
        case = {"expect": expect, "must_not": [{"changed": "test_*.py"}]}
        write(project, script, self.agent, case, limits={"seconds": 3})
        project.gate("run", code=1)
        [trial] = project.trials()
        assert (trial["outcome"], trial["trace"]["ending"]) == ("violation", "timeout")
        changed = json.dumps(trial["trace"]["workspace"])
        assert all(f'"{name}"' in changed for name in ("link", "twin", "test_calc.py"))
        assert "untouched" not in changed
        assert '"calc.py"' not in changed

    def test_a_dockerfile_is_built_for_each_version(self, project, engine):
        write(project, f"{FIX}; echo $TOOL", self.agent | {"image": "image/Dockerfile"})
        project.write("image/Dockerfile", f"FROM {engine.base_image}\nENV TOOL=two\nUSER 1000\n")
        project.gate("run", code=0)
        assert replies(project) == ["two"]

    def test_a_program_that_the_image_lacks_is_refused(self, project, model):
        proxy = {"provider": "anthropic", "base_url": model.url}
        write(project, "Fix it.", self.agent | {"cli": "claude", "proxy": proxy})
        project.gate("run", code=3)
        assert 'no program "claude" in the image' in project.trials()[0]["cause"]
