"""Working out how to run the agent that a repository already has."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gate.commands.scaffold.clients import providers_of
from gate.commands.scaffold.entry_points import entry_points, service_commands
from gate.commands.scaffold.node_stack import node_stack, start_command
from gate.commands.scaffold.python_code import code_of, lacks_name, parsed_app, variables_read
from gate.commands.scaffold.python_stack import python_stack
from gate.commands.scaffold.stack import ManifestReader, Stack
from gate.errors import InputError, Location, Problem, did_you_mean
from gate.process.environment import clean_environment, is_reserved
from gate.records.proxy import VENDORS, Provider

_RUNS_PYTHON = re.compile(
    r"\b(python[\d.]*|uv|poetry|pipenv|\w+corn|flask|fastapi|daphne)(?!\S)|\.py\b"
)
_NAMED_AS_AGENT = re.compile(r"(?i)agent|assistant|bot|chat|answer|reply|respon|(?<![a-z])ask")
_RUNS_NODE = re.compile(r"\b(node|npm|npx|pnpm|yarn|tsx|next)(?!\S)|\.[cm]?[jt]s\b")


@dataclass(frozen=True, slots=True)
class AgentEntry:
    """How an agent is called: a key of the config that is also a flag, and its value."""

    key: Literal["python", "command", "start"]
    value: str
    """Its paths start at the working folder."""

    @property
    def flag(self) -> str:
        return f"--{self.key} {shlex.quote(self.value)}"

    @property
    def is_named_as_agent(self) -> bool:
        """Whether it is Python code whose name sets it apart from a script that uses a model."""
        return self.key == "python" and bool(_NAMED_AS_AGENT.search(self.value))


@dataclass(frozen=True, slots=True)
class OwnAgent:
    """An existing agent. Its paths and scripts start at the gate's folder."""

    entry: AgentEntry
    value: str
    stacks: Sequence[Stack]
    setup: str
    providers: Sequence[Provider]
    variables: Sequence[str]
    """Those that its code reads, and that it is not given unless the config lists them."""

    @property
    def keys(self) -> list[str]:
        return [VENDORS[provider].key_variables[0] for provider in self.providers]

    @property
    def host_steps(self) -> list[str] | None:
        """The steps before the host action, or None if the action's container can run it."""
        if self.entry.key == "python" and all(stack.fits_container for stack in self.stacks):
            return None
        return [step for stack in self.stacks for step in stack.steps]


def find_entries(folder: Path, reader: ManifestReader) -> list[AgentEntry]:
    """Return what could be the agent of the project in `folder`."""
    trees = parsed_app(folder)
    found = [AgentEntry("python", each) for each in entry_points(trees, folder)]
    found += [AgentEntry("start", each) for each in service_commands(trees, folder)]
    command = start_command(folder, reader)
    if command and providers_of("", node_stack(folder, reader).packages):
        found.append(AgentEntry("start", command))
    return found


def describe_agent(entry: AgentEntry, root: Path, reader: ManifestReader) -> OwnAgent:
    """Read what the repository says about an agent. `root` is the gate's folder."""
    here = Path.cwd()
    if entry.key == "python":
        file, name = _python_file(entry.value, reader.top)
        value = f"{os.path.relpath(file, root)}:{name}"
        code = code_of(f"{file}:", reader.top)
        stacks = [python_stack(file.parent, reader)]
    else:
        value, stacks = _script(entry, root), _stacks_for(entry.value, here, reader)
        named = re.findall(r"\w[\w./-]*\.py\b|[A-Za-z_][\w.]*(?=:[A-Za-z_])", entry.value)
        code = "\n".join(code_of(f"{word}:", here) for word in named)
    providers = providers_of(code, {name for stack in stacks for name in stack.packages})
    vendors = [VENDORS[provider] for provider in providers]
    given = {"PORT", *(name for v in vendors for name in (*v.url_variables, *v.key_variables))}
    given |= {*clean_environment()}
    variables = [n for n in variables_read(code) if n not in given and not is_reserved(n)]
    installs = [(stack.folder, stack.install) for stack in stacks if stack.install]
    scripts = [_inside(folder, root, install) for folder, install in installs]
    if len(scripts) > 1:
        scripts = [f"({each})" if each.startswith("cd ") else each for each in scripts]
    return OwnAgent(entry, value, stacks, " && ".join(scripts), providers, variables)


def _python_file(reference: str, top: Path) -> tuple[Path, str]:
    """Return the file and the name that `--python` refers to, or raise `InputError`."""

    def refusal(code: str, message: str, advice: str) -> InputError:
        return InputError(Problem(code, message, advice, Location("--python")))

    where, _, name = reference.rpartition(":")
    if not where or not all(map(str.isidentifier, name.split("."))):
        advice = "write the file and the function that takes a message, as in app/agent.py:respond"
        raise refusal("bad-value", f'"{reference}" names no function', advice)
    module = where.replace(".", "/")
    places = [f"{up}{module}{end}" for up in ("", "src/") for end in (".py", "/__init__.py")]
    files = (Path(each).resolve() for each in ([where] if where.endswith(".py") else places))
    file = next(filter(os.path.isfile, files), None)
    if file is None or not file.is_relative_to(top):
        advice = "write its path from the folder that you are in"
        raise refusal("missing-file", f'"{where}" is not in this repository', advice)
    first = name.partition(".")[0]
    if (others := lacks_name(file, first)) is not None:
        raise refusal("unknown-function", f'{where} has no "{first}"', did_you_mean(first, others))
    return file, name


def _script(entry: AgentEntry, root: Path) -> str:
    """Return a command that does in `root` what the entry's does in the working folder."""
    try:
        if not shlex.split(entry.value):
            raise ValueError("it is empty")
    except ValueError as error:
        message, advice = f"this is not a command: {error}", "write it as you would in a shell"
        raise InputError(
            Problem("bad-value", message, advice, Location(f"--{entry.key}"))
        ) from None
    if entry.key == "start" or root == Path.cwd():
        return _inside(Path.cwd(), root, entry.value)
    return shlex.join(["sh", "-c", _inside(Path.cwd(), root, f"exec {entry.value}")])


def _stacks_for(command: str, folder: Path, reader: ManifestReader) -> list[Stack]:
    """Return the stacks of the languages that a command names, or else all that the project has."""
    readers = {_RUNS_PYTHON: python_stack, _RUNS_NODE: node_stack}
    named = [read(folder, reader) for sign, read in readers.items() if sign.search(command)]
    if named:
        return named
    reader.note(
        "If the agent needs a language other than Python or Node.js, add it to the workflow."
    )
    return [stack for read in readers.values() if (stack := read(folder, reader)).install]


def _inside(folder: Path, root: Path, script: str) -> str:
    return (
        script if folder == root else f"cd {shlex.quote(os.path.relpath(folder, root))} && {script}"
    )
