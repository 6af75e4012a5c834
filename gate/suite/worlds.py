"""Finding the problems in a world, and in how a case sets it up, before any trial."""

import re
from pathlib import Path
from typing import Any

from gate.errors import InputError, Problem, Unmeasured, did_you_mean
from gate.records.case import Case
from gate.records.config import Config
from gate.records.world import Tool, World
from gate.syntax.located import PathProblems
from gate.syntax.template_errors import TemplateFault
from gate.syntax.templates import compile_value
from gate.world.arguments import arrays_without_items, schema_errors
from gate.world.classes import ClassHost
from gate.world.start import start_values
from gate.world.tools import WORLD_SCOPE, CompiledTool
from gate.world.variation import VariationFault, varied

_TOOL_NAME = re.compile(r"[\w.:/-]+")
_SEEDS_TRIED = 5
_NO_STATE = Problem(
    "no-state",
    "the gate cannot read or set the state of an MCP server",
    "have the script in `mcp` prepare it in $TMPDIR; a case may name a world of its own",
)


class _SelfCheckingWorld(World):
    """A Python world whose class has `check_success`."""


def with_class_tools(world: World, root: Path) -> World:
    """Return `world` with the tools of its Python class, if any. Declared fields take priority."""
    if world.python is None:
        return world
    if not re.fullmatch(r".+:[\w.]+", world.python):
        advice = "name the file and the class, as in worlds/calendar.py:Calendar"
        raise InputError(Problem("bad-world", f'"{world.python}" names no class', advice))
    described = _describe(world, root)
    found = described["tools"]
    for name in world.tools.keys() - found.keys():
        if not described["executes"]:
            message = f'{world.python} has no tool "{name}"'
            raise InputError(Problem("unknown-tool", message, did_you_mean(name, found)))
    if described["executes"] and world.tools:
        found = {name: found.get(name, {}) for name in world.tools}
    kind = _SelfCheckingWorld if described["judges"] else World
    return kind.model_validate(dict(world) | {"tools": _overridden(found, world)})


def with_server_tools(world: World, root: Path) -> World:
    """Return `world` with the tools of its MCP server. Declared fields take priority."""
    from gate.world.servers import ServerBackend

    assert world.mcp
    if world.python is not None:
        raise InputError(Problem("bad-world", "a world has both python and mcp", "remove one"))
    advice = "it must offer tools over stdio, and start from committed files and programs on PATH"
    try:
        server = ServerBackend(world.mcp, root, 60)
        found = server.describe()
        server.finish()
    except Unmeasured as error:
        raise InputError(Problem("bad-world", str(error), advice)) from None
    if not found:
        raise InputError(Problem("bad-world", "the world's MCP server lists no tools", advice))
    for name in world.tools.keys() - found.keys():
        message = f'the MCP server has no tool "{name}"'
        raise InputError(Problem("unknown-tool", message, did_you_mean(name, found)))
    return world.model_copy(update={"tools": _overridden(found, world)})


def _overridden(found: dict[str, dict[str, Any]], world: World) -> dict[str, Tool]:
    return {
        name: Tool.model_validate(each | (world.tools[name].data() if name in world.tools else {}))
        for name, each in found.items()
    }


def _describe(world: World, root: Path) -> dict[str, Any]:
    assert world.python
    host = ClassHost(root, world.python)
    start = start_values(Case(id="-", input=""), world) | {"state": {}, "seed": 0}
    try:
        backend = host.open(start, 60)
        described = backend.describe()
        backend.abandon()
    except Unmeasured as error:
        advice = "it must import, and be built with no arguments but vars, seed and now"
        raise InputError(Problem("bad-world", str(error), advice)) from None
    finally:
        host.close()
    return described


def judges_itself(world: World) -> bool:
    """Return whether a loaded world has `check_success`, so that a case needs no other check."""
    return isinstance(world, _SelfCheckingWorld)


def world_problems(world: World) -> PathProblems:
    if not isinstance(world.state, dict):
        yield ("state",), Problem("bad-world", "the state must be a mapping", "write state: {}")
    try:
        compile_value(world.view, WORLD_SCOPE)
    except TemplateFault as fault:
        yield ("view",), _template_problem(fault)
    if world.python and world.view is not None:
        advice = "a class shows what its initial_state and update_state return"
        yield ("view",), Problem("bad-world", "a Python world takes no view", advice)
    for key in ("state", "view") if world.mcp else ():
        if getattr(world, key):
            yield (key,), _NO_STATE
    for name, tool in world.tools.items():
        if not _TOOL_NAME.fullmatch(name):
            advice = "use letters, digits, _ and -"
            yield ("tools", name), Problem("bad-world", f'"{name}" cannot name a tool', advice)
        for path, problem in _tool_problems(tool, world):
            yield ("tools", name, *path), problem


def _tool_problems(tool: Tool, world: World) -> PathProblems:
    errors = list(schema_errors(tool.parameters)) if tool.parameters else []
    for path, message in errors:
        advice = "write {type: object, properties: {...}, required: [...]}"
        yield ("parameters", *path), Problem("bad-schema", message, advice)
    # A class's schemas come from its signatures, where `list` alone is ordinary.
    for path in () if errors or world.runs_code else arrays_without_items(tool.parameters):
        message = 'OpenAI refuses a tool whose array has no "items"'
        advice = "say what it holds, as in items: {type: string}"
        yield ("parameters", *path), Problem("no-items", message, advice, severity="warning")
    for path, fault in CompiledTool(tool).faults:
        yield path, _template_problem(fault)
    for key in ("let", "errors", "effects", "returns") if world.runs_code else ():
        if getattr(tool, key):
            code = "the server" if world.mcp else "the class"
            message = f'{code} runs this tool, so "{key}" would do nothing'
            yield (key,), Problem("bad-world", message, f"move it into {code}")
    for index, effect in enumerate(tool.effects):
        if effect.operation != "remove" and "value" not in effect.model_fields_set:
            message = f"{effect.operation} needs a value"
            yield ("effects", index), Problem("bad-world", message, "add value: ...")


def staging_problems(case: Case, world: World, config: Config) -> PathProblems:
    named = [(("faults", index, "tool"), each.tool) for index, each in enumerate(case.faults)]
    named += [(("events", at, "after"), e.after) for at, e in enumerate(case.events) if e.after]
    for path, name in named:
        if name not in world.tools and (world.tools or not world.python):
            message = f'the world has no tool "{name}"'
            yield path, Problem("unknown-tool", message, did_you_mean(name, world.tools))
    for key in ("state", "events") if world.mcp else ():
        if getattr(case, key):
            yield (key,), _NO_STATE
    most = 1 + len(case.turns) + len(case.answers) + (case.user.max_turns if case.user else 0)
    for index, event in enumerate(case.events):
        if event.turn and event.turn > most:
            message = f"turn {event.turn} never comes: the user speaks at most {most} time(s)"
            yield ("events", index, "turn"), Problem("never-happens", message, "add to turns")
    if case.user and config.user is None:
        advice = "add user: {model: ..., base_url: ...} to gate.yaml"
        yield ("user",), Problem("no-user-model", "no model is set to play the user", advice)
    if case.vary:
        yield from _variation_problems(case, world)


def _variation_problems(case: Case, world: World) -> PathProblems:
    for name in case.vary:
        if not name.isidentifier() or name in ("vars", "now", "today", "args"):
            advice = "use letters, digits and _, and not vars, now, today or args"
            yield ("vary", name), Problem("bad-template", f'"{name}" cannot name a value', advice)
            return
    try:
        for seed in range(_SEEDS_TRIED):
            varied(case, world, seed)
    except VariationFault as error:
        yield error.path, _template_problem(error.fault)


def _template_problem(fault: TemplateFault) -> Problem:
    return Problem("bad-template", str(fault), fault.advice)
