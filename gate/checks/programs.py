"""Checks that run code: the agent's under `code`, and the author's under `python`."""

import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from gate.checks.calls import unless_unseen
from gate.checks.outcomes import decision_of
from gate.checks.scene import Reading, Scene, text_of
from gate.checks.speech import SILENT
from gate.records.checks import CodeCheck, PythonCheck
from gate.records.trace import Span, SpanKind
from gate.syntax.thinking import split_thinking
from gate.syntax.trees import ABSENT

RunCode = Callable[[str, list[str] | str, float, str | None], tuple[bool, str]]
"""(code, tests, seconds, image) to whether it passed, and the tally."""
Fields = dict[str, Callable[[], Any]]
RunFunction = Callable[[Path, PythonCheck, Fields, float], tuple[bool, str]]
"""(root, check, the trial's fields, seconds) to whether it holds, and why."""

_FENCE = re.compile(
    r"(?<![`~])(`{3,}+|~{3,}+)[^`\n]{0,40}\n(.*?)(?:^[ \t]*\1|\1[ \t]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_DEFINITION = re.compile(r"^[ \t]*(?:async[ \t]+)?(?:def|class)[ \t]+\w", re.M)


def code_in(reply: str) -> str:
    """The fenced blocks that define something, else the last block, else the whole reply."""
    answer = split_thinking(reply)[0].replace("\r\n", "\n")
    blocks = [textwrap.dedent(found[2]) for found in _FENCE.finditer(answer)]
    defining = [block for block in blocks if _DEFINITION.search(block)]
    return "\n".join(defining or blocks[-1:]) if blocks else textwrap.dedent(answer)


def read_code(run: RunCode, check: CodeCheck, scene: Scene) -> Reading:
    if not (said := scene.said()):
        return SILENT
    code = code_in(text_of(said[-1]))
    if not code.strip():
        return Reading(False, "the reply holds no code", said[-1])
    holds, detail = run(code, check.code, check.seconds, scene.case.config.sandbox)
    return Reading(holds, detail, said[-1], settled=holds)


def read_python(run: RunFunction, check: PythonCheck, scene: Scene) -> Reading:
    looked_at_calls = False

    def spans(*kinds: str) -> list[Span]:
        nonlocal looked_at_calls
        looked_at_calls = True
        return scene.spans(*kinds)

    def decision() -> Any:
        value, _ = decision_of(scene)
        return None if value is ABSENT else value

    every_kind = get_args(SpanKind)
    fields: Fields = {
        "input": lambda: scene.case.case.input,
        "vars": lambda: scene.case.world.vars | scene.case.case.vars,
        "reply": lambda: "".join(map(text_of, scene.said()[-1:])),
        "replies": lambda: [text_of(span) for span in scene.said()],
        "decision": decision,
        "calls": lambda: [_call(span) for span in spans("tool") if span.error is None],
        "rejected": lambda: [_call(span) for span in spans("tool") if span.error is not None],
        "spans": lambda: [span.model_dump() for span in spans(*every_kind)],
        "state": scene.state,
        "start_state": scene.start_state,
        "finished": lambda: scene.finished,
    }
    holds, detail = run(scene.case.root, check, fields, scene.case.config.limits.seconds)
    reading = unless_unseen(Reading(holds, detail), scene, None if looked_at_calls else [])
    # Only the function knows what a longer trace would change, so its word is taken.
    return Reading(reading.holds, reading.detail, settled=bool(reading.holds))


def _call(span: Span) -> dict[str, Any]:
    outcome = {"result": span.output} if span.error is None else {"error": span.error}
    return {"name": span.name, "args": span.input, "turn": span.turn, **outcome}
