"""Read `gate.yaml`, with the agent, the world and the phrases that it names."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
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
from gate.suite.phrase_values import uses_vars
from gate.suite.phrases import Phrasebook
from gate.suite.shapes import salvage, wrong_kind
from gate.suite.variables import variable_problems
from gate.suite.workspaces import require_instructions
from gate.syntax.located import Document, Steps

# If one of these keys is invalid, validating checks would report errors that are not real.
_NEEDED_BY_CHECKS = frozenset({"agent", "world", "decision", "escalation", "judge", "user"})


@dataclass(frozen=True, slots=True)
class Rules:
    """As much of the config as could be read, so that the cases are checked in the same pass."""

    config: Config | None
    """None if it has errors that prevent validating cases against it."""
    phrases: Phrasebook
    must_not: list[tuple[Check, Document]]
    document: Document | None
    columns: dict[str, str] = field(default_factory=dict)


def read_config(context: LoadContext, name: str) -> Rules:
    """Return the rules in the file `name`. Raise `InputError` only if there is no such file."""
    problems = context.problems
    if not (context.root / name).exists() and not (context.root / name).is_symlink():
        advice = 'run "gate init" to write one, or name it with --config'
        message = f"there is no such file in {context.root}"
        raise InputError(Problem("no-config", message, advice, Location(name)))
    document = context.mapping(name, Location(name))
    if not document:
        return Rules(None, Phrasebook(None, problems), [], None)
    data = {
        key: value
        for key, value in document.data.items()
        if value is not None or key not in Config.model_fields
    }
    phrases = _phrasebook(context, document)
    must_not = list(_must_nots(context, phrases, document))
    data |= {"phrases": phrases.checks, "must_not": [check for check, _ in must_not]}
    unread = set()
    if "world" in data:
        data["world"] = context.world(document.part("world"))
        unread |= set() if data["world"] else {"world"}
    placeholders = {"agent": AgentConfig.model_construct(model="")}
    if "agent" in data:
        written = context.section(document.part("agent"))
        agent = written and read_agent(context, written)
        unread |= set() if agent else {"agent"}
        data["agent"] = agent or placeholders["agent"]
    for key in ("judge", "user", "export"):
        problems.place(variable_problems(data.get(key), (key,)), document)
    config, faulty = salvage(Config, data, document, problems, placeholders)
    if config:
        _check_settings(context, config, document)
    is_usable = _NEEDED_BY_CHECKS.isdisjoint(faulty | unread)
    return Rules(
        config if is_usable else None, phrases, must_not, document, config.columns if config else {}
    )


def read_agent(context: LoadContext, document: Document) -> AgentConfig | None:
    """Return the agent that a mapping describes, with its system prompt read into text."""
    problems = context.problems
    problems.place(variable_problems(document.data), document)
    agent, faulty = salvage(AgentConfig, document.data, document, problems, {})
    if not agent:
        return None
    if all([context.stays_inside(path, document, at) for at, path in _paths(agent)]):  # noqa: C419
        problems.place(agent_problems(agent, context.root), document)
    for index, entry in enumerate(agent.files):
        with problems.catching(document.locate("files", index)):
            require_instructions(context.folder, entry)
    if isinstance(agent.system, FileText):
        with problems.catching(document.locate("system", "file")):
            text = context.text(context.folder.read(agent.system.file), agent.system.file)
            agent = agent.model_copy(update={"system": text})
    return None if faulty & {"tools", "own_tools"} else agent


def _paths(agent: AgentConfig) -> list[tuple[Steps, str]]:
    """Return the files that an agent runs from, other than its interpreter or command."""
    paths: list[tuple[Steps, Any]] = [(("python",), agent.python and code_file(agent.python))]
    paths.append((("image",), agent.confinement and agent.confinement.dockerfile))
    if container := agent.container:
        paths += [(("docker", key), getattr(container, key)) for key in ("dockerfile", "context")]
        paths += [(("docker", "files", at), path) for at, path in enumerate(container.files)]
    return [(at, path) for at, path in paths if path]


def _phrasebook(context: LoadContext, document: Document) -> Phrasebook:
    phrases = document.data.get("phrases")
    if isinstance(phrases, dict):
        return Phrasebook(document.part("phrases"), context.problems)
    unknown = document.data.keys() - Config.model_fields.keys()
    if phrases is None and unknown and get_close_matches("phrases", unknown):
        return Phrasebook(None, context.problems)  # Report only the misspelt key.
    if phrases is None:
        return Phrasebook(Document({}, document.find), context.problems)
    context.problems.add(document.placed(wrong_kind('"phrases"', "a mapping", phrases), "phrases"))
    return Phrasebook(None, context.problems)


def _must_nots(
    context: LoadContext, phrases: Phrasebook, document: Document
) -> Iterator[tuple[Check, Document]]:
    for check, place in phrases.read_all(document, "must_not"):
        if uses_vars(check.data()):
            message = "a must-not of the whole suite cannot use a case's vars"
            problem = Problem("bad-template", message, "list it in each case")
            context.problems.add(place.placed(problem))
        else:
            yield check, place


def _check_settings(context: LoadContext, config: Config, document: Document) -> None:
    if config.columns:
        from gate.suite.columns import mapping_problems

        context.problems.place(
            mapping_problems(config.columns), replace(document, prefix=("columns",))
        )
    if config.baseline.record and not config.records and config.agent.model is None:
        message = "nothing is recorded, since the gate does not see this agent's model requests"
        advice = "add `proxy` to the agent"
        if preset := config.agent.preset:
            message = f"nothing is recorded, since the requests of {preset} differ in every run"
            advice = "remove this key"
        unseen = Problem("no-recordings", message, advice, severity="warning")
        context.problems.add(document.placed(unseen, "baseline", "record"))
    for index, pattern in enumerate(config.watch or ()):
        context.stays_inside(pattern, document, ("watch", index))
    for index, recipient in enumerate(config.holdout.recipients):
        if problem := recipient_problem(recipient):
            context.problems.add(document.placed(problem, "holdout", "recipients", index))
