"""Reading `gate.yaml`, with the agent, the world and the phrases that it names."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from gate.errors import InputError, Location, Problem
from gate.records.agent import AgentConfig
from gate.records.checks import Check
from gate.records.config import Config
from gate.records.model import FileText
from gate.store.sealing import recipient_problem
from gate.suite.agents import agent_problems
from gate.suite.context import LoadContext, code_file
from gate.suite.phrases import Phrasebook
from gate.suite.shapes import salvage, wrong_kind
from gate.suite.variables import variable_problems
from gate.syntax.located import Document, Steps

# Without these, a sound check could be called faulty.
_NEEDED_BY_CHECKS = frozenset({"agent", "world", "decision", "escalation", "judge", "user"})


@dataclass(frozen=True, slots=True)
class Rules:
    """As much of the config as could be read, so that the cases are checked in the same pass."""

    config: Config | None
    """None if it is too faulty to check cases against."""
    phrases: Phrasebook
    must_not: list[tuple[Check, Document]]
    document: Document | None


def read_config(reading: LoadContext, name: str) -> Rules:
    """The rules in the file `name`. Raises `InputError` only if there is no such file."""
    problems = reading.problems
    if not (reading.root / name).exists() and not (reading.root / name).is_symlink():
        advice = 'run "gate init" to write one, or name it with --config'
        message = f"there is no such file in {reading.root}"
        raise InputError(Problem("no-config", message, advice, Location(name)))
    document = reading.mapping(name, Location(name))
    if not document:
        return Rules(None, Phrasebook(None, problems), [], None)
    data = {
        key: value
        for key, value in document.data.items()
        if value is not None or key not in Config.model_fields
    }
    phrases = _phrasebook(reading, document)
    must_not = phrases.read_all(document, "must_not")
    data |= {"phrases": phrases.checks, "must_not": [check for check, _ in must_not]}
    unread = set()
    if "world" in data:
        data["world"] = reading.world(document.part("world"))
        unread |= set() if data["world"] else {"world"}
    spare = {"agent": AgentConfig.model_construct(model="")}
    if "agent" in data:
        written = reading.section(document.part("agent"))
        agent = written and read_agent(reading, written)
        unread |= set() if agent else {"agent"}
        data["agent"] = agent or spare["agent"]
    for key in ("judge", "user", "export"):
        problems.place(variable_problems(data.get(key), (key,)), document)
    config, faulty = salvage(Config, data, document, problems, spare)
    if config:
        _check_settings(reading, config, document)
    sound = _NEEDED_BY_CHECKS.isdisjoint(faulty | unread)
    return Rules(config if sound else None, phrases, must_not, document)


def read_agent(reading: LoadContext, document: Document) -> AgentConfig | None:
    """The agent that a mapping describes, with its system prompt as text."""
    problems = reading.problems
    problems.place(variable_problems(document.data), document)
    agent, faulty = salvage(AgentConfig, document.data, document, problems, {})
    if not agent:
        return None
    if all([reading.stays_inside(path, document, at) for at, path in _paths(agent)]):  # noqa: C419
        problems.place(agent_problems(agent, reading.root), document)
    if isinstance(agent.system, FileText):
        with problems.catching(document.locate("system", "file")):
            text = reading.text(reading.folder.read(agent.system.file), agent.system.file)
            agent = agent.model_copy(update={"system": text})
    return None if faulty & {"tools", "own_tools"} else agent


def _paths(agent: AgentConfig) -> list[tuple[Steps, str]]:
    """The files that an agent runs from. Its interpreter and its command's program are not."""
    paths: list[tuple[Steps, Any]] = [(("python",), agent.python and code_file(agent.python))]
    if container := agent.container:
        paths += [(("docker", key), getattr(container, key)) for key in ("dockerfile", "context")]
        paths += [(("docker", "files", at), path) for at, path in enumerate(container.files)]
    return [(at, path) for at, path in paths if path]


def _phrasebook(reading: LoadContext, document: Document) -> Phrasebook:
    phrases = document.data.get("phrases")
    if isinstance(phrases, dict):
        return Phrasebook(document.part("phrases"), reading.problems)
    unknown = document.data.keys() - Config.model_fields.keys()
    if phrases is None and unknown and get_close_matches("phrases", unknown):
        return Phrasebook(None, reading.problems)  # The misspelt key is the one fault to tell.
    if phrases is None:
        return Phrasebook(Document({}, document.find), reading.problems)
    reading.problems.add(document.placed(wrong_kind('"phrases"', "a mapping", phrases), "phrases"))
    return Phrasebook(None, reading.problems)


def _check_settings(reading: LoadContext, config: Config, document: Document) -> None:
    for index, pattern in enumerate(config.watch or ()):
        reading.stays_inside(pattern, document, ("watch", index))
    for index, recipient in enumerate(config.holdout.recipients):
        if problem := recipient_problem(recipient):
            reading.problems.add(document.placed(problem, "holdout", "recipients", index))
