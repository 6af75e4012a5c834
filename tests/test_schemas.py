"""The published schemas are those of the records, and agree with what the gate reads and writes."""

import json
import runpy
from functools import cache

import pytest
from jsonschema import Draft202012Validator

from gate.syntax.documents import parse
from tests.support.gates import CONFIG, codes, load, refusal
from tests.support.project import REPOSITORY

KINDS = {"config": "gate.yaml", "world": "worlds/*.yaml", "cases": "scenarios/*.yaml"}
SOUND_GATE = {
    "config": (
        "gate.yaml",
        "{agent: agent.yaml, world: world.yaml, phrases: {a phrase: {reply: x}}}",
    ),
    "agent": ("agent.yaml", "model: m"),
    "world": ("world.yaml", "tools: {a: {}}"),
    "cases": ("scenarios/cases.yaml", "{id: a, input: x, expect: [reply: x]}"),
}


@cache
def validator(name):
    text = (REPOSITORY / f"schemas/{name}.schema.json").read_text(encoding="utf-8")
    return Draft202012Validator(json.loads(text))


def read(path):
    return parse(path.read_text(encoding="utf-8"), path.name).data


def test_the_files_are_what_the_records_give():
    made = runpy.run_path(str(REPOSITORY / "scripts/schemas.py"))["schemas"]()
    stored = {p.name: p.read_text(encoding="utf-8") for p in (REPOSITORY / "schemas").iterdir()}
    assert [name for name in made | stored if made.get(name) != stored.get(name)] == [], (
        "run `make schemas`"
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", [*KINDS, "agent", "result", "baseline"])
def test_each_is_a_valid_schema(name):
    Draft202012Validator.check_schema(validator(name).schema)


@pytest.mark.parametrize("name", KINDS)
def test_our_own_gates_fit(name):
    folders = [REPOSITORY, *(REPOSITORY / "examples").iterdir()]
    paths = [path for folder in folders for path in folder.glob(KINDS[name])]
    assert paths
    for path in paths:
        validator(name).validate(read(path))


@pytest.mark.parametrize(
    ("name", "text", "fits"),
    [
        ("config", CONFIG + "must_not: [{not: {any_of: [refund]}}]\nwatch:", True),
        ("config", "{$schema: x, agent: agent.yaml, world: world.yaml}", True),
        ("config", CONFIG + "concurency: 2", False),
        ("agent", "{model: m, system: {file: prompt.md}}", True),
        ("world", "tools: {a: {return: 1}}", False),
        ("world", "tools: {a: {returns: 1}}", True),
        ("agent", "{model: m, sytem: Hello}", False),
        ("cases", "{id: 7, input: x, world: world.yaml, expect: [reply: x], must_not: }", True),
        ("cases", "[{id: a, input: x, world: {tools: {}}, expect: [a phrase]}]", True),
        ("cases", "cases: [{id: a, input: x, expect: [a phrase], must_nt: []}]", False),
        ("cases", "cases: [{id: a, input: x, expect: [{call: a, arg: {}}]}]", False),
        ("cases", "cases: [{input: x, expect: [a phrase]}]", False),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_an_editor_accepts_and_refuses_what_the_loader_does(project, name, text, fits):
    assert validator(name).is_valid(parse(text, "f.yaml").data) == fits
    files = dict(SOUND_GATE.values()) | {SOUND_GATE[name][0]: text}
    files |= {"prompt.md": "Help.", "scenarios/other.yaml": "{id: b, input: y, expect: [reply: y]}"}
    if fits:
        assert load(project, files).cases
    else:
        assert {one.location.file for one in refusal(project, files).problems} == {
            SOUND_GATE[name][0]
        }


def test_an_editor_accepts_a_draft_which_the_loader_asks_to_finish(project):
    text = "{id: 7, input: x, draft: true, must_not: }"
    assert validator("cases").is_valid(parse(text, "f.yaml").data)
    assert codes(refusal(project, {"scenarios/cases.yaml": text})) == ["draft"]


def test_what_a_run_writes_fits(project):
    project.write("gate.yaml", "agent: {python: 'agent.py:respond'}\nconcurrency: 1")
    project.write("agent.py", "def respond(message):\n    return message\n")
    cases = [{"id": word, "input": word, "expect": [{"reply": "yes"}]} for word in ("yes", "no")]
    project.write("scenarios/cases.json", cases)
    project.gate("baseline", code=0)
    validator("baseline").validate(json.loads(project.read("baselines/baseline.json")))
    project.edit("agent.py", "return message", "return 'no'")
    project.gate("check", code=1)
    validator("result").validate(project.result())
    assert not validator("result").is_valid(project.result() | {"verdict": "maybe"})


def test_the_pre_commit_hook_fails_on_a_broken_gate(project):
    (hook,) = read(REPOSITORY / ".pre-commit-hooks.yaml")
    project.write("gate.yaml", CONFIG)
    program, *arguments = hook["entry"].split()
    assert (program, hook["pass_filenames"]) == ("gate", False)
    assert "no-cases" in project.gate(*arguments, code=2).stderr
