"""Every command and example in the manual is run or loaded. CONTRIBUTING.md has the conventions."""

import ast
import csv
import io
import itertools
import json
import re
import shlex
import shutil
import tomllib
from urllib.parse import unquote

import click
import pytest

from gate.cli.main import gate
from gate.errors import InputError
from gate.records.agent import AgentConfig
from gate.records.case import Case
from gate.records.checks import kind_of
from gate.records.config import Config
from gate.records.world import World
from gate.suite.load import load_suite
from gate.syntax.documents import parse
from scripts.demo import copy_gate
from tests.support.pages import blocks, prose
from tests.support.project import REPOSITORY, Project

PAGES = [
    *sorted(REPOSITORY.glob("*.md")),
    *sorted(REPOSITORY.glob("docs/**/*.md")),
    *sorted(REPOSITORY.glob("examples/*/README.md")),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda p: str(p.relative_to(REPOSITORY)))

READ_ONLY = {"text", "mermaid", "markdown"}
PARSERS = {
    "python": ast.parse,
    "json": json.loads,
    "jsonl": lambda text: [json.loads(line) for line in text.splitlines()],
    "toml": tomllib.loads,
    "csv": lambda text: list(zip(*csv.reader(io.StringIO(text), strict=True), strict=True)),
}
# A fragment stands alone, so whatever it refers to may be missing.
NEEDS_CONTEXT = {
    *("missing-file", "unknown-tool", "unknown-argument", "unknown-state", "unknown-phrase"),
    *("unknown-function", "no-program", "no-judge", "no-user-model", "uncalibrated", "no-checks"),
    *("bad-turn", "never-happens", "draft", "no-resume"),
    *("missing-fixture", "no-workspace", "not-confined", "needs-cli", "unknown-skill"),
}
ACTIONS = {"__OWNER__/agent-gate": "action.yml", "__OWNER__/agent-gate/host": "host/action.yml"}
# What sets a machine up is checked against this repository, and not run.
SET_UP = re.compile(
    r"(make|git clone|cd agent-gate|(python3? -m )?pipx? install|uv tool install)\b"
)


@each_page
def test_every_example_is_well_formed(page, tmp_path):
    faults = []
    for block in blocks(page):
        try:
            check_block(block, tmp_path / str(block.line))
        except (AssertionError, InputError, SyntaxError, ValueError, click.UsageError) as error:
            faults.append(f"{page.name}:{block.line}: {error}")
    assert not faults, "\n".join(faults)


@each_page
def test_commands_in_prose_exist(page):
    for command in re.findall(r"`((?:gate|make) [^`]+)`", prose(page)):
        check_command(" ".join(command.split()))


def test_the_index_lists_every_page():
    index = REPOSITORY / "docs/README.md"
    pages = {page.relative_to(index.parent).as_posix() for page in index.parent.rglob("*.md")}
    assert pages - {*re.findall(r"\]\(([^)#]+)", prose(index))} == {index.name}


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        file = page.parent / unquote(target) if target else page
        assert file.exists(), f"{page.name} links to {target}"
        if anchor:
            titles = re.findall(r"^#+ (.+)", prose(file), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in anchors, f"{page.name} links to {target}#{anchor}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name != "tutorial.md"],  # test_tutorial.py runs that one.
    ids=lambda page: str(page.relative_to(REPOSITORY)),
)
def test_commands_run_from_top_to_bottom(page, tmp_path):
    folder = page.parent.relative_to(REPOSITORY).as_posix()
    project = repository(tmp_path / "0", folder if folder.startswith("examples/") else "desk")
    for block in blocks(page):
        if block.moves_to:
            project = repository(tmp_path / str(block.line), block.moves_to)
        if block.excuse:
            continue
        if block.language == "sh":
            run_commands(project, block, page)
        elif block.language == "diff":
            done = project.run("git", "apply", "--recount", "--unidiff-zero", stdin=block.text)
            assert done.code == 0, f"{page.name}:{block.line}: {done.output}"
        elif block.file and block.language not in READ_ONLY:
            text = block.text.partition("\n")[2] if block.language in PARSERS else block.text
            project.write(block.file, text)


def repository(folder, place):
    project = Project(folder / "project")
    if place == "desk":
        copy_gate(project.root)
    else:
        if place != "empty":
            shutil.copytree(REPOSITORY / place, project.root, dirs_exist_ok=True)
        project.commit("Start")
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    return project


def run_commands(project, block, page):
    """In one shell, so that `cd` and `export` last to the end of the block."""
    script = []
    for command in commands(block.text):
        if not SET_UP.match(command):
            code = int(found[1]) if (found := re.search(r"#.*\bexits (\d)", command)) else 0
            complaint = shlex.quote(f"expected exit {code} of: {command}")
            script.append(f"{command}\n[ $? = {code} ] || {{ echo {complaint}; exit 1; }}")
    done = project.run("bash", "-o", "pipefail", "-c", "\n".join(script))
    assert done.code == 0, f"{page.name}:{block.line}:\n{done.output}"
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr


def commands(text):
    """Each command of a script, with its continuation lines and its here-document."""
    lines = iter(text.replace("\\\n", "").splitlines())
    for line in lines:
        if here := re.search(r"<<-?\s*['\"]?(\w+)", line):
            body = itertools.takewhile(lambda each, end=here[1]: each != end, lines)
            yield "\n".join([line, *body, here[1]])
        elif line.strip() and not line.lstrip().startswith("#"):
            yield line


def check_block(block, folder):
    text = block.text.partition("\n")[2] if block.file else block.text
    if block.language == "yaml":
        check_yaml(block, Project(folder))
    elif block.language == "sh":
        for command in commands(block.text):
            check_command(command.partition("\n")[0])
    elif block.language in PARSERS:
        PARSERS[block.language](text)
    elif not (block.language in (*READ_ONLY, "diff") or block.excuse or block.file):
        raise AssertionError(f'nothing checks a block of "{block.language}"')


def check_command(line):
    """Its `gate` commands and flags, `make` targets and extras exist."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    for is_separator, group in itertools.groupby(lexer, lambda word: word in ("|", "&&", ";", "(")):
        words = list(itertools.dropwhile(lambda word: re.match(r"\w+=", word), group))
        program = "" if is_separator or not words else words[0].rpartition("/")[2]
        if program == "gate":
            check_gate_command(words[1:])
        elif program == "make":
            targets = re.findall(r"^([\w-]+):", read("Makefile"), re.MULTILINE)
            unknown = [word for word in words[1:] if word.isidentifier() or "-" in word[1:]]
            assert {word for word in unknown if "=" not in word} <= set(targets), line
    extras = tomllib.loads(read("pyproject.toml"))["project"]["optional-dependencies"]
    for named in re.findall(r"(?:agent-gate|\.)\[([\w,]+)\]", line):
        assert set(named.split(",")) <= set(extras), line


def check_gate_command(words):
    command, context = gate, click.Context(gate)
    while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        command = command.get_command(context, name := words.pop(0))
        assert command, f"gate has no command {name}"
    options = [each for each in command.params if isinstance(each, click.Option)]
    flags = {
        "--help",
        "-h",
        *(flag for each in options for flag in each.opts + each.secondary_opts),
    }
    for word in words:
        if re.match(r"--?[a-z]", word):
            assert word.partition("=")[0] in flags, f"gate {command.name} has no {word}"


def check_yaml(block, project):
    data = parse(block.text, block.file or "example.yaml").data
    steps = list(mappings_with("uses", data))
    for step in steps:
        if manifest := ACTIONS.get(step["uses"].partition("@")[0]):
            inputs = parse(read(manifest), manifest).data["inputs"]
            assert step.get("with", {}).keys() <= inputs.keys(), f"unknown input in {step}"
    if steps or "jobs" in data or (block.file or "").startswith("."):
        return
    config, cases = as_gate(data)
    project.write("gate.yaml", {"agent": {"model": "m", "base_url": "http://127.0.0.1"}} | config)
    project.write("scenarios/cases.yaml", {"cases": cases})
    try:
        load_suite(project.root / "gate.yaml")
    except InputError as error:
        faults = [each for each in error.problems if each.severity == "error"]
        faults = [each for each in faults if not needs_context(each)]
        if faults:
            raise InputError(*faults) from None


def needs_context(problem):
    absent = re.search("FileNotFoundError|No such file", problem.message)
    return problem.code in NEEDS_CONTEXT or (problem.code == "bad-world" and absent)


def as_gate(data):
    """The config and the cases that hold this fragment, going by its keys."""
    case = {"id": "example", "input": "Hello", "turns": ["Hello"], "expect": [{"reply": "Hello"}]}
    if isinstance(data, list):
        if all(isinstance(each, dict) and "id" in each for each in data):
            return {}, [case | each for each in data]
        return {}, [case | {"expect": data}]
    if "cases" in data:
        assert list(data) == ["cases"]
        return {}, data["cases"]
    keys = data.keys()
    if keys <= Config.model_fields.keys() and "goal" not in data.get("user", ()):
        return data, [case]
    if keys <= {*Case.model_fields, "world", "draft"}:
        return {}, [case | data]
    if keys <= World.model_fields.keys():
        return {"world": data}, [case]
    if keys <= AgentConfig.model_fields.keys():
        return {"agent": data}, [case]
    assert kind_of(data), f"no config, case, world, agent or check has the keys {list(keys)}"
    return {}, [case | {"expect": [data]}]


def mappings_with(key, data):
    if isinstance(data, dict) and key in data:
        yield data
    if isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from mappings_with(key, each)


def read(name):
    return (REPOSITORY / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "example",
    [
        "```yaml\nconcurency: 8\n```",
        "```yaml\npolicy: {solo: sometimes}\n```",
        "```yaml\nexpect: [{reply: {$contain: x}}]\n```",
        "```yaml\ntools: {a: {returns: '{{ stat }}'}}\n```",
        "```sh\ngate run --no-such-flag\n```",
        "```sh\ncd x && gate frobnicate\n```",
        "```sh\nmake no-such-target\n```",
        "```json\n{'a': 1}\n```",
        "```\nunlabelled\n```",
    ],
)
def test_a_faulty_example_is_caught(example, project):
    with pytest.raises(AssertionError):
        test_every_example_is_well_formed(project.write("page.md", example), project.root)
