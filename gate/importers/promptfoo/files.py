"""Build the files that add a converted suite to a gate, or that make a new gate from it."""

from collections.abc import Iterator
from importlib import resources
from typing import Any

from gate.importers.promptfoo.assertions import JSON_CHECKS
from gate.importers.promptfoo.suite import Converted
from gate.records.case import Case
from gate.records.checks import (
    CallCheck,
    CallsCheck,
    Check,
    PythonCheck,
    ReplyCheck,
    RubricCheck,
    as_pattern,
    walk,
)
from gate.records.config import Config
from gate.syntax.yaml_writer import write_yaml


def gate_files(suite: Converted, name: str, config: str, own: Config | None) -> dict[str, str]:
    """Return the text of each file, by its path from the gate's folder.

    `own` is the gate's existing config, or None. Anything that the user must still do is added to
    the suite's remarks.
    """
    checks = list(_checks(suite))
    needs_judge = any(isinstance(check, RubricCheck) for check in checks)
    files, cases = {}, suite.cases
    tools = suite.tools
    if not own:
        unknown = [tool for tool in _called_tools(checks) if tool not in tools]
        tools = tools | {tool: {"returns": {"ok": True}} for tool in unknown}
    world = f"worlds/{name}.yaml"
    if tools:
        files[world] = write_yaml({"tools": tools})
        cases = [case | {"world": world} for case in cases] if own else cases
        suite.remark(f"every tool answers {{ok: true}}: give real results in {world}")
    if suite.tools and any(isinstance(check, ReplyCheck) for check in checks):
        suite.remark("assertions about text now read the reply, and not the arguments of calls")
    if own:
        _remark_on_existing_config(suite, own, needs_judge, config)
    else:
        files[config] = write_yaml(_config(suite, world if tools else None, needs_judge, config))
    if needs_judge:
        suite.remark("rubrics decide trials uncalibrated, as in promptfoo: see `gate calibrate`")
    for suffix, is_draft in (("", False), ("-drafts", True)):
        if some := [case for case in cases if ("draft" in case) == is_draft]:
            files[f"scenarios/{name}{suffix}.yaml"] = write_yaml({"cases": some})
    if any(isinstance(c, PythonCheck) and c.python.startswith(JSON_CHECKS) for c in checks):
        files[JSON_CHECKS] = (resources.files(__package__) / JSON_CHECKS).read_text("utf-8")
    return files


def _checks(suite: Converted) -> Iterator[Check]:
    for written in suite.cases:
        case = Case.model_validate({key: value for key, value in written.items() if key != "draft"})
        for check in (*case.expect, *case.must_not):
            yield from walk(check)


def _called_tools(checks: list[Check]) -> list[str]:
    listed = [one for each in checks if isinstance(each, CallsCheck) for one in each.calls]
    single = [each for each in checks if isinstance(each, CallCheck)]
    return [each.call for each in single] + [as_pattern(each).call for each in listed]


def _config(suite: Converted, world: str | None, needs_judge: bool, file: str) -> dict[str, Any]:
    placeholder = {"model": "your-model", "base_url": "http://127.0.0.1:11434/v1"}
    if not suite.agent:
        suite.remark(f"no provider is a model that the gate can call: name your agent in {file}")
    if needs_judge and not suite.judge:
        suite.remark(f"rubrics need a judge: name its model in {file}")
    config = {
        "agent": (suite.agent or placeholder) | ({"system": suite.system} if suite.system else {}),
        "world": world,
        "judge": needs_judge and (suite.judge or placeholder),
    }
    return {key: value for key, value in config.items() if value}


def _remark_on_existing_config(suite: Converted, own: Config, needs_judge: bool, file: str) -> None:
    if suite.agent:
        suite.remark(f"the cases run against the agent in {file}, not {suite.agent['model']}")
    if suite.system and suite.system != own.agent.system:
        suite.remark(f"the prompts' system message is not kept: it belongs to the agent in {file}")
    if needs_judge and not own.judge:
        suite.remark(f"rubrics need a judge: add `judge` to {file}")
