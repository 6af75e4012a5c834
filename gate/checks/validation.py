"""Find checks that could never match, which would otherwise pass or fail silently.

Each kind validates its own fields. This module has the rules for all kinds, and shared helpers.
"""

import re
from collections.abc import Iterator
from typing import Any

from gate.checks.context import ValidationContext
from gate.checks.kind import kind_for
from gate.checks.matchable import schema_problems
from gate.checks.sources import texts_in
from gate.errors import Problem, did_you_mean
from gate.records.case import Case
from gate.records.checks import CallCheck, CallPattern, Check, as_pattern, parts, walk
from gate.syntax.located import PathProblems
from gate.syntax.matchers import matcher_problems
from gate.syntax.normalising import without_curly_quotes
from gate.syntax.trees import Step
from gate.syntax.wording import shortened, shown

COUNT_SCHEMA = {"type": "number", "minimum": 0}
_TEMPLATE = re.compile(r"\{\{ *+[^\W\d][^{}]*+\}\}")


def check_problems(check: Check, context: ValidationContext) -> PathProblems:
    """Yield each problem of a top-level check, with its path inside the check."""
    yield from validate_part(check, context)
    yield from _literal_text_problems(check)
    for kind in {inner.kind: kind_for(inner) for inner in walk(check)}.values():
        yield from kind.validate_top_level(check, context)


def validate_part(check: Check, context: ValidationContext) -> PathProblems:
    """Yield the problems that a check can have at any depth."""
    yield from _validate_turn(check, context.case)
    yield from kind_for(check).validate(check, context)


def _literal_text_problems(check: Check) -> PathProblems:
    """Warn of text that is taken literally, though it was hardly meant to be."""
    for inner in walk(check):
        data = {} if parts(inner) else inner.data()
        for text in texts_in([value for key, value in data.items() if key != "says"]):
            template = _TEMPLATE.search(text)
            if template and (template[0][2] == " " or not kind_for(inner).holds_code):
                message = f"{template[0]} is not filled in, so it means those very characters"
                advice = (
                    "write the value itself, or use `vars`, a phrase's value or the case's `vary`; "
                    "a rubric is never varied"
                )
                yield (), Problem("unfilled-template", message, advice, severity="warning")
                return
            if (bare := without_curly_quotes(text)) != text:
                message = f"the curly quotes of {shortened(text, 60)} are part of the value"
                advice = f"use straight quotes: {shown(bare, 60)}"
                yield (), Problem("curly-quotes", message, advice, severity="warning")
                return


def _validate_turn(check: Check, case: Case | None) -> PathProblems:
    if check.turn is None:
        return
    for inner in walk(check):
        if kind_for(inner).whole_trial:
            message = f"a {inner.kind} check looks at the end of the trial, not at a turn"
            yield ("turn",), Problem("bad-turn", message, "remove `turn`")
    if case and isinstance(check.turn, int):
        most = 1 + len(case.turns) + len(case.answers) + (case.user.max_turns if case.user else 0)
        if check.turn > most:
            advice = "the input is turn 1; add later messages under `turns`"
            yield ("turn",), never_matches(f"this case never gets past turn {most}", advice)


def under(prefix: tuple[Step, ...], problems: PathProblems) -> PathProblems:
    """Put `prefix` before the path of each problem."""
    return (((*prefix, *path), problem) for path, problem in problems)


def never_matches(message: str, advice: str) -> Problem:
    return Problem("never-matches", message, advice)


def validate_tool(name: str, context: ValidationContext) -> Iterator[Problem]:
    # Behind the proxy, only a run shows which tools the agent has.
    if name not in context.tools and not context.config.agent.proxies:
        advice = did_you_mean(name, context.tools) or (
            "give the world this tool; if the agent runs it itself, set agent.proxy or own_tools"
        )
        yield Problem("unknown-tool", f'there is no tool "{name}"', advice)


def validate_pattern(
    item: str | CallPattern | CallCheck, context: ValidationContext
) -> PathProblems:
    pattern = as_pattern(item)
    for problem in validate_tool(pattern.call, context):
        yield (() if isinstance(item, str) else ("call",)), problem
    tool = context.world.tools.get(pattern.call)
    if pattern.args:
        yield from under(
            ("args",), validate_matcher(pattern.args, tool and tool.parameters, pattern.call)
        )


def validate_matcher(matcher: Any, schema: Any, subject: str) -> PathProblems:
    """Yield the matcher's syntax errors or, if it has none, the parts that `schema` rules out.

    `subject` names the matched value in messages.
    """
    yield from list(matcher_problems(matcher)) or schema_problems(matcher, schema, subject)
