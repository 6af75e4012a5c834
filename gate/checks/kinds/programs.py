"""Checks that run code: the agent's under `code`, and the author's under `python`."""

import ast
import re
import textwrap
import warnings
from collections.abc import Callable
from typing import Any, get_args

from gate.checks.context import CheckContext, ValidationContext, text_of, written_text
from gate.checks.evaluation import NO_REPLY, Evaluation, unknown_if_unreported
from gate.checks.kind import CheckKind, when_expected
from gate.checks.kinds.decisions import decision_of
from gate.errors import Problem, did_you_mean
from gate.records.checks import CodeCheck, PythonCheck
from gate.records.trace import Span, SpanKind
from gate.syntax.lazy_patterns import lazy_pattern
from gate.syntax.located import PathProblems
from gate.syntax.thinking import split_thinking
from gate.syntax.trees import ABSENT, Step
from gate.syntax.wording import shown

_EXPRESSIONS_WITHOUT_EFFECT = (ast.Compare, ast.Constant, ast.BoolOp, ast.UnaryOp, ast.Name)
_FENCE = lazy_pattern(
    r"(?<![`~])(`{3,}+|~{3,}+)[^`\n]{0,40}\n(.*?)(?:^[ \t]*\1|\1[ \t]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_DEFINITION = lazy_pattern(r"^[ \t]*(?:async[ \t]+)?(?:def|class)[ \t]+\w", re.M)


def code_in(reply: str) -> str:
    """Return the fenced blocks that define something, else the last block, else the reply."""
    answer = split_thinking(reply)[0].replace("\r\n", "\n")
    blocks = [textwrap.dedent(found[2]) for found in _FENCE.finditer(answer)]
    defining = [block for block in blocks if _DEFINITION.search(block)]
    return "\n".join(defining or blocks[-1:]) if blocks else textwrap.dedent(answer)


def _evaluate_code(check: CodeCheck, context: CheckContext) -> Evaluation:
    if not (said := context.said()):
        return NO_REPLY
    code = code_in(written_text(said[-1]))
    if not code.strip():
        return Evaluation(False, "the reply holds no code", said[-1])
    sandbox = context.resources.sandbox()
    holds, detail = sandbox.run(code, check.code, check.seconds, context.case.config.sandbox)
    return Evaluation(holds, detail, said[-1], conclusive=holds)


def _validate_code(check: CodeCheck, context: ValidationContext) -> PathProblems:
    for index, source in enumerate([check.code] if isinstance(check.code, str) else check.code):
        path: tuple[Step, ...] = ("code",) if isinstance(check.code, str) else ("code", index)
        try:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(source).body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            message = f"the test is not Python: {error}".replace("<unknown>, ", "")
            yield path, Problem("bad-test", message, "correct it")
            continue
        if all(
            isinstance(s, ast.Expr) and isinstance(s.value, _EXPRESSIONS_WITHOUT_EFFECT)
            for s in statements
        ):
            yield (
                path,
                Problem("always-holds", "the test asserts nothing", "start it with `assert`"),
            )


CODE = CheckKind(
    record=CodeCheck,
    evaluate=_evaluate_code,
    describe=lambda check: "code passes its tests",
    validate=_validate_code,
    holds_code=True,
    is_outcome=when_expected,
    expensive=True,
)


def _evaluate_python(check: PythonCheck, context: CheckContext) -> Evaluation:
    looked_at_calls = False

    def spans(*kinds: str) -> list[Span]:
        nonlocal looked_at_calls
        looked_at_calls = True
        return context.spans(*kinds)

    def decision() -> Any:
        value, _ = decision_of(context)
        return None if value is ABSENT else value

    every_kind = get_args(SpanKind)
    fields: dict[str, Callable[[], Any]] = {
        "input": lambda: context.case.case.input,
        "vars": lambda: context.case.world.vars | context.case.case.vars,
        "reply": lambda: "".join(map(text_of, context.said()[-1:])),
        "replies": lambda: [text_of(span) for span in context.said()],
        "decision": decision,
        "calls": lambda: [_call(span) for span in spans("tool") if span.error is None],
        "rejected": lambda: [_call(span) for span in spans("tool") if span.error is not None],
        "spans": lambda: [span.model_dump() for span in spans(*every_kind)],
        "state": context.state,
        "start_state": context.start_state,
        "finished": lambda: context.finished,
    }
    root, seconds = context.case.root, context.case.config.limits.seconds
    holds, detail = context.resources.functions.run(root, check, fields, seconds)
    evaluation = unknown_if_unreported(
        Evaluation(holds, detail), context, None if looked_at_calls else []
    )
    # Only the function knows what a longer trace would change, so True is taken as conclusive.
    return Evaluation(evaluation.holds, evaluation.detail, conclusive=bool(evaluation.holds))


def _call(span: Span) -> dict[str, Any]:
    outcome = {"result": span.output} if span.error is None else {"error": span.error}
    return {"name": span.name, "args": span.input, "turn": span.turn, **outcome}


def _validate_python(check: PythonCheck, context: ValidationContext) -> PathProblems:
    file, _, name = check.python.rpartition(":")
    path = (context.root / file).resolve() if file.endswith(".py") and "\0" not in file else None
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


PYTHON = CheckKind(
    record=PythonCheck,
    evaluate=_evaluate_python,
    describe=lambda check: check.python + (f" with {shown(check.args)}" if check.args else ""),
    validate=_validate_python,
    is_outcome=when_expected,
    expensive=True,
)
