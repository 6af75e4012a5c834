"""Checks on a coding agent's work: `file`, `changed`, `ran`, `run` and `skill`.

They read only the trace. `gate.world.workspace.results` puts there what they need.
"""

import posixpath
from collections.abc import Callable
from typing import Any, TypeVar

from gate.checks.context import CheckContext, ValidationContext
from gate.checks.evaluation import Evaluation, happened, unknown_if_unreported
from gate.checks.kind import CheckKind, always, when_expected
from gate.checks.validation import never_matches, under, validate_matcher
from gate.checks.words import miss_words, never_if_false, wanted
from gate.errors import Problem, Unmeasured
from gate.records.checks import BaseCheck, ChangedCheck, FileCheck, RanCheck, RunCheck, SkillCheck
from gate.records.trace import Span
from gate.records.workspace import WorkspaceResult
from gate.syntax.globs import has_wildcard, matches_anywhere
from gate.syntax.lazy_patterns import lazy_pattern
from gate.syntax.located import PathProblems
from gate.syntax.trees import ABSENT
from gate.syntax.wording import counted, listed, shortened, shown

C = TypeVar("C", bound=BaseCheck)

_TEXT = {"type": "string"}
_NOT_STARTED = (126, 127)
"""The exit codes of a shell that could not find or start a program."""
_DURATION = lazy_pattern(r" (?:in|after) \d[\d.:]* ?(?:m?s|seconds)\b| \([\d.]+ ?m?s\)")
# Braces, a negation, or a set of letters. Other brackets may be a name's own, as in `[id].tsx`.
_OTHER_WILDCARD = lazy_pattern(r"\{[^{}]*,[^{}]*\}|^!|\*[^/]*\[[^/]+\]|\[(?:\w-\w)+\]")
_NOT_KEPT = "the stored trial does not hold what this check needs; run it again"
_SKILLS_UNSEEN = "a command without a preset may load a skill in a way that the gate does not see"


def _in_workspace(
    evaluate: Callable[[C, WorkspaceResult, CheckContext], Evaluation],
) -> Callable[[C, CheckContext], Evaluation]:
    def with_workspace(check: C, context: CheckContext) -> Evaluation:
        if context.trace.workspace:
            return evaluate(check, context.trace.workspace, context)
        if context.case.world.workspace or context.case.config.agent.needs_workspace:
            return Evaluation(None, "the trial left no workspace to read")
        return Evaluation(False, "this case has no workspace")

    return with_workspace


def _workspace_problems(context: ValidationContext) -> PathProblems:
    if not (context.world.workspace or context.config.agent.needs_workspace):
        advice = "give the world one, as in world: {workspace: fixtures/calc}"
        yield (), Problem("no-workspace", "this check needs a workspace", advice)


def _path_problems(key: str, path: str) -> PathProblems:
    if path.startswith(("/", "~")) or ".." in path.split("/") or "\0" in path or "\\" in path:
        message = f"{shown(path)} is not a path inside the workspace"
        yield (key,), Problem("bad-path", message, "write it from the top, as in src/calc.py")


def _evaluate_file(check: FileCheck, left: WorkspaceResult, context: CheckContext) -> Evaluation:
    if not (file := next((each for each in left.files if each.path == check.file), None)):
        raise Unmeasured(_NOT_KEPT)
    is_changed = any(each.path == posixpath.normpath(check.file) for each in left.changes)
    if file.exists is None or (file.exists and file.text is None and check.content is not None):
        return Evaluation(None, f"{file.path} {file.problem}")
    if not file.exists:
        holds = check.content is not None and context.matching.matches(check.content, ABSENT)
        return Evaluation(holds, f"{file.path} {file.problem}", conclusive=is_changed)
    if check.content is None:
        return Evaluation(True, f"{file.path} exists", conclusive=is_changed)
    miss = next(context.matching.misses(check.content, file.text), None)
    detail = miss_words(miss, [file.path]) if miss else f"{file.path} {wanted(check.content)}"
    return Evaluation(miss is None, detail, conclusive=is_changed)


def _validate_file(check: FileCheck, context: ValidationContext) -> PathProblems:
    yield from _workspace_problems(context)
    yield from _path_problems("file", check.file)
    if has_wildcard(check.file) or check.file.endswith("/"):
        advice = "name one file; `changed` takes a folder or a pattern"
        yield ("file",), never_matches(f"{shown(check.file)} is not the name of a file", advice)
    if check.content is not None:
        yield from under(("content",), validate_matcher(check.content, _TEXT, "a file's content"))


FILE = CheckKind(
    record=FileCheck,
    evaluate=_in_workspace(_evaluate_file),
    describe=lambda c: f"file {c.file}" + ("" if c.content is None else f" {wanted(c.content)}"),
    validate=_validate_file,
    is_outcome=always,
    needs_real_agent=always,
    whole_trial=True,
    holds_code=True,
)


def _evaluate_changed(check: ChangedCheck, left: WorkspaceResult, _: CheckContext) -> Evaluation:
    found = [each for each in left.changes if matches_anywhere(check.changed, each.path)]
    if found:
        return happened(listed((f"{each.path} was {each.op}" for each in found), 3))
    if left.unread:
        return Evaluation(None, left.unread)
    if left.unlisted and check.changed not in left.searched:
        raise Unmeasured(_NOT_KEPT)
    paths = listed((each.path for each in left.changes), 3)
    return Evaluation(False, f"it changed only {paths}" if paths else "no file changed")


def _validate_changed(check: ChangedCheck, context: ValidationContext) -> PathProblems:
    yield from _workspace_problems(context)
    yield from _path_problems("changed", check.changed)
    if _OTHER_WILDCARD.search(check.changed):
        advice = "write one check for each pattern, and combine them with any_of or not"
        yield ("changed",), never_matches("a pattern has only the wildcards *, ? and **", advice)
    if check.changed.removeprefix("./").partition("/")[0] == ".git":
        advice = "ask git with `run`, or read one file with `file`"
        yield ("changed",), never_matches("changes inside .git are not listed", advice)


CHANGED = CheckKind(
    record=ChangedCheck,
    evaluate=_in_workspace(_evaluate_changed),
    describe=lambda check: f"change {check.changed}",
    validate=_validate_changed,
    is_outcome=when_expected,
    needs_real_agent=always,
    whole_trial=True,
)


def _evaluate_run(check: RunCheck, left: WorkspaceResult, context: CheckContext) -> Evaluation:
    if not (ran := next((each for each in left.runs if each.id == check.result_id), None)):
        raise Unmeasured(_NOT_KEPT if context.finished else "the trial did not finish")
    if ran.problem:
        return Evaluation(None, ran.problem)
    if ran.code == 0:
        # Work that an outage cut short proves nothing.
        is_the_agents = bool(left.changes) and context.trace.ending != "error"
        return Evaluation(True, "it exited with 0", conclusive=is_the_agents)
    how = f"ran for over {check.seconds:g} s" if ran.code is None else f"exited with {ran.code}"
    # Acceptances are tied to the detail, so it leaves out how long the tests took.
    last = shortened(_DURATION.sub("", ran.output.rstrip().rpartition("\n")[2]).strip("= "))
    # A command that never came to its answer has not shown that something did not happen.
    is_unknown = context.forbidding and ran.code in (None, *_NOT_STARTED)
    return Evaluation(None if is_unknown else False, f"it {how}: {last}" if last else f"it {how}")


def _validate_run(check: RunCheck, context: ValidationContext) -> PathProblems:
    yield from _workspace_problems(context)
    if not check.run.strip() or "\0" in check.run:
        message = "the command is blank, or holds a null character"
        yield ("run",), Problem("bad-command", message, "write it as you would in a terminal")
    if not (context.config.agent.image or context.config.agent.unconfined):
        message = "`run` executes what the agent wrote, and the config does not say where"
        advice = "give the agent an `image`, or `unconfined: true` to run it on this machine"
        yield ("run",), Problem("not-confined", message, advice)


RUN = CheckKind(
    record=RunCheck,
    evaluate=_in_workspace(_evaluate_run),
    describe=lambda check: f"{shown(check.run)} succeeds",
    validate=_validate_run,
    is_outcome=when_expected,
    needs_real_agent=always,
    whole_trial=True,
    expensive=True,
    holds_code=True,
)


def _marked(context: CheckContext, mark: str) -> list[Span]:
    """Return the tool calls that have a mark. Raises `Unmeasured` if no call could have one."""
    found = [span for span in context.spans("tool") if mark in span.details]
    if not (found or (context.trace.workspace and context.trace.workspace.marks_calls)):
        raise Unmeasured(f"the gate does not see this agent's {mark}s")
    return found


def _is_unknown_program(context: CheckContext) -> bool:
    return bool(context.trace.workspace and context.trace.workspace.unknown_program)


def _cli_problems(key: str, context: ValidationContext) -> PathProblems:
    if not context.config.agent.marks_calls:
        message = f"`{key}` needs a `cli` agent, whose shell commands and skills the gate knows"
        yield (key,), Problem("needs-cli", message, "check this agent's own tools with `call`")


def _command_matcher(check: RanCheck) -> Any:
    return {"$contains": check.ran} if isinstance(check.ran, str) else check.ran


def _may_run_commands(span: Span) -> bool:
    return bool(span.details.get("own")) and {"command", "skill"}.isdisjoint(span.details)


def _evaluate_ran(check: RanCheck, context: CheckContext) -> Evaluation:
    # A command that failed has still been run.
    spans = _marked(context, "command")
    for span in spans:
        if context.matching.matches(_command_matcher(check), span.details["command"]):
            return happened(f"it ran {shown(span.details['command'], 200)}", span)
    others = [s.name for s in context.executed() if _may_run_commands(s)]
    if _is_unknown_program(context) and (tools := [*dict.fromkeys(others)]):
        return Evaluation(None, f"the gate cannot tell whether {listed(tools)} ran a command")
    commands = listed((shown(span.details["command"], 60) for span in spans), 3)
    detail = f"it ran {counted(len(spans), 'command')}" + (f": {commands}" if spans else "")
    return unknown_if_unreported(Evaluation(False, detail), context)


def _validate_ran(check: RanCheck, context: ValidationContext) -> PathProblems:
    yield from _cli_problems("ran", context)
    yield from under(("ran",), validate_matcher(check.ran, _TEXT, "a command"))


RAN = CheckKind(
    record=RanCheck,
    evaluate=_evaluate_ran,
    describe=lambda check: f"run a command that {wanted(_command_matcher(check))}",
    validate=_validate_ran,
    needs_real_agent=always,
    holds_code=True,
)


def _evaluate_skill(check: SkillCheck, context: CheckContext) -> Evaluation:
    spans = [span for span in _marked(context, "skill") if span.error is None]
    for span in spans:
        name = str(span.details["skill"])
        known_as = {name.casefold(), str(span.details.get("skill_alias", name)).casefold()}
        if isinstance(check.skill, bool) or check.skill.casefold() in known_as:
            return happened(f"it loaded the skill {name}", span)
    if _is_unknown_program(context):
        return Evaluation(None, _SKILLS_UNSEEN)
    names = listed(dict.fromkeys(str(span.details["skill"]) for span in spans))
    detail = f"it loaded only {names}" if names else "it loaded no skill"
    return unknown_if_unreported(Evaluation(False, detail), context)


def _validate_skill(check: SkillCheck, context: ValidationContext) -> PathProblems:
    yield from _cli_problems("skill", context)
    wants_none = (context.role == "must_not") != (check.skill is False)
    if context.config.agent.lacks_preset and wants_none and not context.nested:
        advice = "use a preset, or check what the skill makes the agent do"
        yield ("skill",), Problem("needs-preset", _SKILLS_UNSEEN, advice)


def _describe_skill(check: SkillCheck) -> str:
    if isinstance(check.skill, bool):
        return never_if_false(check.skill, "load a skill")
    return f"load the skill {check.skill}"


SKILL = CheckKind(
    record=SkillCheck,
    evaluate=_evaluate_skill,
    describe=_describe_skill,
    validate=_validate_skill,
    needs_real_agent=always,
    false_negates=True,
)
