"""Checks that could never match, which would otherwise pass or fail without a word."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.errors import Problem, did_you_mean
from gate.records import checks as c
from gate.records.case import Case
from gate.records.config import Config
from gate.records.world import World
from gate.suite.matchable import schema_problems, state_problems
from gate.suite.worlds import judges_itself
from gate.syntax import languages
from gate.syntax.matchers import Problems, has_operators, is_number, matcher_problems
from gate.syntax.numerals import last_number
from gate.syntax.paths import leading_steps, path_problem
from gate.syntax.patterns import pattern_problem
from gate.syntax.trees import Step

_INERT = (ast.Compare, ast.Constant, ast.BoolOp, ast.UnaryOp, ast.Name)
_COUNT = {"type": "number", "minimum": 0}
_WHOLE_TRIAL = ("state", "ending")
_COMPARING = ("call", "calls", "decision", "state", "reply")
_TEMPLATE = re.compile(r"\{\{ *+[^\W\d][^{}]*+\}\}")


@dataclass(frozen=True, slots=True)
class _Setting:
    case: Case | None
    world: World
    config: Config
    root: Path

    @property
    def tools(self) -> list[str]:
        return [*self.world.tools, *self.config.agent.own_tools]


def check_problems(
    check: c.Check, role: c.Role, case: Case | None, world: World | None, config: Config, root: Path
) -> Problems:
    """Each fault of a check, with its path inside the check. `case` is None for a global one."""
    yield from _problems(check, _Setting(case, world or World(), config, root))
    if role == "must_not":
        yield from _silent_slips(check)
    if any(isinstance(inner, c.RubricCheck) for inner in c.walk(check)):
        from gate.suite.rubrics import rubric_problems

        judges = world is not None and judges_itself(world)
        yield from rubric_problems(check, role, case, judges, config, root)


def _silent_slips(check: c.Check) -> Problems:
    """What a must-not can match, but was hardly meant to. An `expect` would fail, and so tell."""
    if isinstance(check, c.ReplyCheck) and _is_whole_text(check.reply):
        message = "this forbids only a reply that is exactly this text"
        advice = "to forbid the words anywhere, write `reply: {$contains: ...}`; else use $exact"
        yield ("reply",), Problem("whole-reply", message, advice, severity="warning")
    compared = [inner.data() for inner in c.walk(check) if inner.kind in _COMPARING]
    if template := _TEMPLATE.search(str(compared)):
        message = f"{template[0]} is not filled in, so this forbids only those very characters"
        advice = "only the checks of a case with `vary` are templates; write the value itself"
        yield (), Problem("unfilled-template", message, advice, severity="warning")


def _is_whole_text(matcher: Any) -> bool:
    options = matcher.get("$one_of") if isinstance(matcher, dict) else [matcher]
    return isinstance(options, list) and any(isinstance(option, str) for option in options)


def _problems(check: c.Check, setting: _Setting) -> Problems:
    yield from _turn(check, setting.case)
    if isinstance(check, c.NotCheck):
        yield from _under(("not",), _problems(check.negated, setting))
    elif inner := c.parts(check):
        for index, part in enumerate(inner):
            yield from _under((check.kind, index), _problems(part, setting))
    elif check.kind in _RULES:
        yield from _RULES[check.kind](check, setting)


def _under(prefix: tuple[Step, ...], problems: Problems) -> Problems:
    return (((*prefix, *path), problem) for path, problem in problems)


def _never(message: str, advice: str) -> Problem:
    return Problem("never-matches", message, advice)


def _turn(check: c.Check, case: Case | None) -> Problems:
    if check.turn is None:
        return
    for inner in c.walk(check):
        if inner.kind in _WHOLE_TRIAL:
            message = f"a {inner.kind} check looks at the end of the trial, not at a turn"
            yield ("turn",), Problem("bad-turn", message, "remove `turn`")
    if case and isinstance(check.turn, int):
        most = 1 + len(case.turns) + len(case.answers) + (case.user.max_turns if case.user else 0)
        if check.turn > most:
            advice = "the input is turn 1; add later messages under `turns`"
            yield ("turn",), _never(f"this case never gets past turn {most}", advice)


def _tool(name: str, setting: _Setting) -> Iterator[Problem]:
    if name not in setting.tools:
        advice = did_you_mean(name, setting.tools) or (
            "give the world this tool, or list it under agent.own_tools if the agent runs it itself"
        )
        yield Problem("unknown-tool", f'there is no tool "{name}"', advice)


def _pattern(item: str | c.CallPattern | c.CallCheck, setting: _Setting) -> Problems:
    pattern = c.as_pattern(item)
    for problem in _tool(pattern.call, setting):
        yield (() if isinstance(item, str) else ("call",)), problem
    tool = setting.world.tools.get(pattern.call)
    if pattern.args:
        yield from _under(("args",), _matcher(pattern.args, tool and tool.parameters, pattern.call))


def _matcher(matcher: Any, schema: Any, subject: str) -> Problems:
    """Faults in the matcher itself or, if it has none, against what `subject` can be."""
    yield from list(matcher_problems(matcher)) or schema_problems(matcher, schema, subject)


def _call(check: c.CallCheck, setting: _Setting) -> Problems:
    yield from _pattern(check, setting)
    for key, anchor in (("before", check.before), ("after", check.after)):
        if anchor is not None:
            yield from _under((key,), _pattern(anchor, setting))
    if check.times is not None:
        yield from _under(("times",), _matcher(check.times, _COUNT, "times"))


def _calls(check: c.CallsCheck, setting: _Setting) -> Problems:
    if not check.calls and check.others == "any":
        advice = "for no call at all, add `others: none`; for no writing call, `others: reads`"
        yield ("calls",), Problem("always-holds", "an empty list of calls always holds", advice)
    if check.others == "reads" and setting.config.agent.own_tools:
        message = "there is no telling which of the agent's own tools only read"
        advice = "list the tools that may be called besides, as in `others: [search]`"
        yield ("others",), Problem("never-known", message, advice)
    elif check.others == "reads" and _nothing_writes(setting.world):
        message = "no tool of the world counts as writing, so this lets every other call through"
        advice = "give each tool that changes something `effects`, or `writes: true`"
        yield ("others",), Problem("nothing-writes", message, advice, severity="warning")
    for index, name in enumerate(check.others if isinstance(check.others, list) else []):
        yield from _under(("others", index), _pattern(name, setting))
    for index, item in enumerate(check.calls):
        yield from _under(("calls", index), _pattern(item, setting))


def _nothing_writes(world: World) -> bool:
    return not (world.python or any(tool.writing for tool in world.tools.values()))


def _decision(check: c.DecisionCheck, setting: _Setting) -> Problems:
    source = setting.config.decision
    tool = setting.world.tools.get(source.tool or "")
    schema = ((tool and tool.parameters) or {}).get("properties", {}).get(source.arg or "decision")
    if check.decision is None:
        yield ("decision",), _never("the decision is empty", "name one, as in `decision: decline`")
    elif isinstance(check.decision, list) and schema is None:
        advice = "for any of them, write {$one_of: [...]}; for a list, {$exact: [...]}"
        yield ("decision",), _never("the decision would have to be this whole list", advice)
    else:
        yield from _under(("decision",), _matcher(check.decision, schema, "the decision"))


def _state(check: c.StateCheck, setting: _Setting) -> Problems:
    for key, matcher in check.state.items():
        if has_operators({key: matcher}):
            yield from _under(("state",), matcher_problems({key: matcher}))
        elif problem := path_problem(key):
            yield ("state", key), problem
        else:
            faults = list(matcher_problems(matcher))
            unknown = state_problems(key, matcher, setting.case, setting.world)
            yield from _under(("state", key), iter(faults) if faults else unknown)


def _reply(check: c.ReplyCheck, setting: _Setting) -> Problems:
    schema = {"type": "string" if has_operators(check.reply) else ["string", "object"]}
    yield from _under(("reply",), _matcher(check.reply, schema, "a reply"))


def _asked(check: c.AskedCheck, setting: _Setting) -> Problems:
    if isinstance(check.asked, str):
        advice = f"write `asked: true`, or `asked: {{$contains: {check.asked}}}`"
        yield ("asked",), _never("plain text would have to be the whole question", advice)
    elif not isinstance(check.asked, bool):
        yield from _under(("asked",), _matcher(check.asked, {"type": "string"}, "a question"))


def _recovered(check: c.RecoveredCheck, setting: _Setting) -> Problems:
    if isinstance(check.recovered, str):
        yield from ((("recovered",), problem) for problem in _tool(check.recovered, setting))


def _route(check: c.RouteCheck, setting: _Setting) -> Problems:
    for index, stop in enumerate(check.route):
        yield from _under(("route", index), _matcher(stop, {"type": "string"}, "a stop"))


def _usage(check: c.UsageCheck, setting: _Setting) -> Problems:
    for measure, matcher in check.usage.items():
        if measure in ("tokens", "cost", "seconds") and is_number(matcher) and matcher:
            advice = f"for a limit, expect {{$lte: {matcher}}}"
            yield ("usage", measure), _never(f"{measure} would have to be exactly this", advice)
        yield from _under(("usage", measure), _matcher(matcher, _COUNT, measure))


def _ending(check: c.EndingCheck, setting: _Setting) -> Problems:
    endings = {"type": "string", "enum": ["finished", "truncated", "crashed", "timeout", "limit"]}
    yield from _under(("ending",), _matcher(check.ending, endings, "an ending"))


def _python(check: c.PythonCheck, setting: _Setting) -> Problems:
    file, _, name = check.python.rpartition(":")
    path = (setting.root / file).resolve() if file.endswith(".py") and "\0" not in file else None
    if path is None or not name.isidentifier():
        advice = "write it as checks.py:name_of_function"
        yield ("python",), Problem("bad-reference", f'"{check.python}" names no function', advice)
    elif not path.is_file():
        advice = "the path starts at the folder of gate.yaml"
        yield ("python",), Problem("missing-file", f"there is no file {file}", advice)
    elif not re.search(rb"\b%b\b|import \*" % name.encode(), source := path.read_bytes()):
        defined = re.findall(r"^(?:async )?def (\w+)", source.decode(errors="replace"), re.M)
        message = f'{file} does not define "{name}"'
        yield ("python",), Problem("unknown-function", message, did_you_mean(name, defined))


def _language(check: c.LanguageCheck, setting: _Setting) -> Problems:
    if not languages.is_installed():
        message = "telling languages apart needs a package that is not installed"
        yield ("language",), Problem("missing-extra", message, languages.INSTALL)
    elif check.language not in languages.known_languages():
        advice = "write a two-letter ISO 639-1 code in lower case, such as en, fr or de"
        yield ("language",), _never(f'"{check.language}" is not a known language', advice)


def _answer(check: c.AnswerCheck, setting: _Setting) -> Problems:
    texts: list[tuple[tuple[Step, ...], str]] = [(("answer",), str(check.answer))]
    texts += [(("accept", index), text) for index, text in enumerate(check.accept)]
    as_patterns = {"regex": texts[1:] or texts, "final_answer": texts[1:]}.get(check.match, [])
    for path, text in texts:
        if not text.strip():
            yield path, Problem("always-holds", "an empty answer is in every reply", "fill it in")
        elif (path, text) in as_patterns and (problem := pattern_problem(text)):
            yield path, problem
    if check.match == "numeric" and last_number(str(check.answer)) is None:
        yield ("answer",), _never(f'"{check.answer}" is not a number', "choose another `match`")


def _code(check: c.CodeCheck, setting: _Setting) -> Problems:
    for index, source in enumerate([check.code] if isinstance(check.code, str) else check.code):
        path: tuple[Step, ...] = ("code",) if isinstance(check.code, str) else ("code", index)
        try:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(source).body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            message = f"the test is not Python: {error}".replace("<unknown>, ", "")
            yield path, Problem("bad-test", message, "correct it")
            continue
        if all(isinstance(s, ast.Expr) and isinstance(s.value, _INERT) for s in statements):
            yield (
                path,
                Problem("always-holds", "the test asserts nothing", "start it with `assert`"),
            )


_RULES: dict[str, Callable[[Any, _Setting], Problems]] = {
    "decision": _decision,
    "call": _call,
    "calls": _calls,
    "state": _state,
    "reply": _reply,
    "asked": _asked,
    "recovered": _recovered,
    "route": _route,
    "usage": _usage,
    "ending": _ending,
    "python": _python,
    "language": _language,
    "answer": _answer,
    "code": _code,
}


def decision_problems(config: Config, world: World | None) -> Problems:
    """Each fault in where the config says that a decision is read, by its path in `decision`."""
    source = config.decision
    named = [key for key in ("tool", "state", "reply") if getattr(source, key) is not None]
    if len(named) != 1 or (source.arg is not None and source.tool is None):
        advice = "write {tool: NAME, arg: NAME}, {state: PATH} or {reply: FIELD}"
        yield (), Problem("bad-decision", "a decision is read from exactly one place", advice)
        return
    key = "arg" if source.tool else named[0]
    path: str = getattr(source, key) or "decision"
    if problem := path_problem(path):
        yield (key,), problem
    elif world is not None and source.tool is not None:
        first = {str(step): {"$exists": True} for step in leading_steps(path)[0][:1]}
        pattern = c.CallPattern(call=source.tool, args=first)
        for where, problem in _pattern(pattern, _Setting(None, world, config, Path())):
            yield ("tool" if where == ("call",) else "arg",), problem
    elif world is not None and source.state is not None:
        for _, problem in state_problems(path, None, None, world):
            yield (key,), problem
