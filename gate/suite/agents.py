"""Finding the problems in an agent's config without running the agent."""

import ipaddress
import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from gate.errors import Problem, did_you_mean
from gate.records.agent import PORT_PLACEHOLDER, AgentConfig, DockerSettings
from gate.suite.coding import cli_problems
from gate.suite.proxies import proxy_problems
from gate.suite.services import service_problems
from gate.syntax.located import PathProblems, Steps

_PROGRAMS = ("python", "command", "docker")
_STARTED, _SET_UP = "http with start", "any with setup"
_APPLIES_TO = {
    **dict.fromkeys(("system", "api", "base_url", "params", "headers"), ("model",)),
    **dict.fromkeys(("own_tools", "serve"), (*_PROGRAMS, "http")),
    "files": ("python", "command", "cli", _STARTED),
    "patch": ("python",),
    "proxy": (*_PROGRAMS, "cli", _STARTED),
    "env": (*_PROGRAMS, "cli", _STARTED),
    "interpreter": ("python", _SET_UP),
    "reuse": ("python", "command"),
    "setup": ("python", "command", _STARTED),
    "start": ("python", "command", "http"),
}


def agent_problems(agent: AgentConfig, root: Path) -> PathProblems:
    """Yield each problem, with the path of its key within the agent's mapping."""
    forms = {agent.kind, agent.http and agent.start and _STARTED, agent.setup and _SET_UP}
    for key in agent.data():
        if forms.isdisjoint(kinds := _APPLIES_TO.get(key, (agent.kind,))):
            message = f'"{key}" has no effect on an agent of the kind "{agent.kind}"'
            yield (key,), Problem("unused-key", message, f"it is for: {', '.join(kinds)}")
    yield from _script_problems(agent)
    if agent.python is not None:
        yield from _python_problems(agent.python, root)
    if agent.command is not None:
        yield from _command_problems(agent)
    yield from service_problems(agent)
    yield from proxy_problems(agent)
    yield from cli_problems(agent)
    if agent.confinement and agent.confinement.dockerfile:
        yield from _missing(("image",), agent.confinement.dockerfile, root)
    if agent.container:
        yield from _docker_problems(agent.container, root)
    if agent.serve is not None and not _is_private(agent.serve):
        message = f'"{agent.serve}" is not an IPv4 address on loopback or a private network'
        advice = "write this machine's own address, like 127.0.0.1:4318 or 172.17.0.1"
        yield ("serve",), Problem("bad-address", message, advice)


def offer_problems(
    agent: AgentConfig, tools: Collection[str], to_suggest: Iterable[str]
) -> PathProblems:
    """Yield a warning for each tool in the agent's `tools` or `descriptions` that no world has."""
    named: list[tuple[Steps, str]]
    named = [(("tools", index), name) for index, name in enumerate(agent.tools or [])]
    named += [(("descriptions", name), name) for name in agent.descriptions]
    for path, name in named:
        if name not in tools:
            message = f'the agent\'s "{path[0]}" names "{name}", and no world has such a tool'
            advice = did_you_mean(name, to_suggest)
            yield path, Problem("unknown-tool", message, advice, severity="warning")


def _python_problems(reference: str, root: Path) -> PathProblems:
    where, _, name = reference.rpartition(":")
    is_file = where.endswith(".py")
    words = name.split(".") + ([] if is_file else where.split("."))
    if not all(word.isidentifier() for word in words):
        advice = "write it like agent/desk.py:respond or my_package.desk:respond"
        yield ("python",), Problem("bad-reference", f'"{reference}" names no function', advice)
    elif is_file:
        yield from _missing(("python",), where, root)


def _script_problems(agent: AgentConfig) -> PathProblems:
    for key, script in (("setup", agent.setup), ("start", agent.start)):
        if script is not None and (not script.strip() or "\0" in script):
            message = "the script is blank, or holds a null character"
            yield (key,), Problem("bad-command", message, "write it as you would in a terminal")
    if agent.setup and PORT_PLACEHOLDER.search(agent.setup):
        message = "`setup` runs before there is a port"
        yield ("setup",), Problem("bad-port", message, "start the service with `start`")


def _command_problems(agent: AgentConfig) -> PathProblems:
    try:
        argv = agent.argv
    except ValueError as error:
        argv, reason = [], str(error).lower()
    else:
        reason = "it is empty"
    if not argv:
        advice = "write it like: node agent.mjs"
        yield ("command",), Problem("bad-command", f"the command cannot be read: {reason}", advice)
    elif isinstance(agent.command, str) and (
        {"&&", "||", "|", ">", "<"} & {*argv} or "=" in argv[0]
    ):
        advice = f"write it as [sh, -c, {agent.command!r}]"
        yield ("command",), Problem("bad-command", "the command is not run by a shell", advice)
    elif not (agent.setup or os.sep in argv[0] or shutil.which(argv[0])):
        message = f'there is no program "{argv[0]}" on this machine\'s PATH'
        advice = "install it before running the gate"
        yield ("command",), Problem("no-program", message, advice, severity="warning")


def _docker_problems(container: DockerSettings, root: Path) -> PathProblems:
    for key in ("dockerfile", "context"):
        if (path := getattr(container, key)) is not None:
            yield from _missing(("docker", key), path, root)
    for index, path in enumerate(container.files):
        if Path(path).is_absolute() or ".." in Path(path).parts:
            message = f"{path} is outside the gate's folder"
            advice = "move it inside, or copy it in a Dockerfile"
            yield ("docker", "files", index), Problem("outside-folder", message, advice)
        else:
            yield from _missing(("docker", "files", index), path, root)


def _missing(key: Steps, path: str, root: Path) -> PathProblems:
    if not (root / path).exists():
        advice = "paths start at the folder of gate.yaml"
        yield key, Problem("missing-file", f"there is no {path}", advice)


def _is_private(address: str) -> bool:
    host, _, port = address.partition(":")
    try:
        ip = ipaddress.IPv4Address(host)
        in_range = 0 <= int(port or 0) < 2**16
    except ValueError:
        return False
    return in_range and ip.is_private and not (ip.is_unspecified or ip.is_link_local)
