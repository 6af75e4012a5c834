"""The `answer` check: four ways of finding the answer in a reply. Letter case never matters."""

import re
from collections.abc import Callable

from gate.checks.context import CheckContext, ValidationContext, text_of
from gate.checks.evaluation import NO_REPLY, Evaluation
from gate.checks.kind import CheckKind, when_expected
from gate.checks.validation import never_matches
from gate.errors import Problem
from gate.records.checks import AnswerCheck
from gate.syntax.located import PathProblems
from gate.syntax.matchers import composed, folded
from gate.syntax.numerals import last_number, without_thousands
from gate.syntax.patterns import pattern_problem, search
from gate.syntax.thinking import split_thinking
from gate.syntax.trees import Step
from gate.syntax.wording import around, shown

_TOLERANCE = 1e-4
_TAIL = 300
_BRACED = r"\{((?:[^{}]|\{[^{}]*\})*+)\}"


def _evaluate_answer(check: AnswerCheck, context: CheckContext) -> Evaluation:
    evaluation = NO_REPLY
    for span in context.replies():
        answer = composed(split_thinking(text_of(span))[0])
        holds, detail = _MATCH_MODES[check.match](check, answer)
        if not answer and text_of(span).strip():
            detail = "the reply is all thinking, with no answer"
        evaluation = Evaluation(holds, detail, span, conclusive=holds)
        if holds:
            break
    return evaluation


def _without_fractions(text: str) -> str:
    return re.sub(r"\\[dt]?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}", r"\1/\2", text)


def _without_latex(text: str) -> str:
    return re.sub(rf"\\boxed\s*{_BRACED}", r"\1", _without_fractions(text))


def _shown_tail(text: str) -> str:
    return shown(text if len(text) <= 120 else "…" + text[-120:], 130)


def _contains(check: AnswerCheck, answer: str) -> tuple[bool, str]:
    text = folded(_without_latex(answer))
    for wanted in (str(check.answer), *check.accept):
        for version in (text, without_thousands(text)):
            if found := re.search(_whole_numbers(folded(wanted)), version):
                return True, f"said {around(version, *found.span())}"
    return False, f"said {_shown_tail(answer)}"


def _whole_numbers(literal: str) -> str:
    """Return a pattern for `literal` in which 7 matches 7.00, but not 17, 7.5, 7/8 or -7."""
    before = r"(?<!\d)(?<!\d[.,/])(?<!(?<![\w-])[-−.])" if literal[:1].isdigit() else ""
    zeros = "0*" if re.search(r"\.\d+$", literal) else r"(?:\.0+)?"
    after = rf"{zeros}(?![.,/]?\d)" if literal[-1:].isdigit() else ""
    return before + re.escape(literal) + after


def _numeric(check: AnswerCheck, answer: str) -> tuple[bool, str]:
    boxes = re.findall(rf"\\boxed\s*{_BRACED}", answer)
    given = last_number(_without_fractions(boxes[-1] if boxes else answer))
    if given is None:
        return False, f"no number in {_shown_tail(boxes[-1] if boxes else answer)}"
    wanted = [last_number(str(option)) for option in (check.answer, *check.accept)]
    holds = any(number is not None and abs(number - given) <= _TOLERANCE for number in wanted)
    return holds, f"the {'boxed' if boxes else 'last'} number is {given:.12g}"


def _without_punctuation(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text).strip()


def _regex(check: AnswerCheck, answer: str) -> tuple[bool, str]:
    tail = _without_punctuation(_without_latex(answer))[-_TAIL:]
    patterns = check.accept or [str(check.answer)]
    holds = any(search(composed(pattern), tail, ignore_case=True) for pattern in patterns)
    return holds, f"the reply ends {_shown_tail(tail)}"


def _final_answer(check: AnswerCheck, answer: str) -> tuple[bool, str]:
    *earlier, rest = re.split(r"(?i)final[\s_]+answer", _without_latex(answer))
    if not earlier:
        return False, f'no "final answer" in {_shown_tail(answer)}'
    rest = re.sub(rf"\\(?:text|textbf|mathrm|mathbf)\s*{_BRACED}", r"\1", rest.replace("{,}", ","))
    rest = re.sub(r"[*`]|\\[()\[\]]|\\(?=[$%])|(?<!\w)_+|(?<!_)_++(?!\w)", "", rest)
    rest = " ".join(re.sub(r"\\[,; ]", " ", without_thousands(rest)).split())
    rest = re.sub(r"(?i)^(?:is\b)?[\s:=#>]*", "", rest)
    # A dollar sign can be a currency or a LaTeX delimiter, so try with and without it.
    versions = [text.strip().removesuffix(".").strip() for text in (rest, rest.replace("$", ""))]
    patterns = [re.escape(without_thousands(str(check.answer))), *check.accept]
    holds = any(
        search(composed(pattern), version, ignore_case=True, whole=True)
        for pattern in patterns
        for version in versions
    )
    return holds, f"the final answer is {shown(versions[0])}"


_MATCH_MODES: dict[str, Callable[[AnswerCheck, str], tuple[bool, str]]] = {
    "exact_or_contains": _contains,
    "numeric": _numeric,
    "regex": _regex,
    "final_answer": _final_answer,
}


def _validate_answer(check: AnswerCheck, context: ValidationContext) -> PathProblems:
    texts: list[tuple[tuple[Step, ...], str]] = [(("answer",), str(check.answer))]
    texts += [(("accept", index), text) for index, text in enumerate(check.accept)]
    as_patterns = {"regex": texts[1:] or texts, "final_answer": texts[1:]}.get(check.match, [])
    for path, text in texts:
        if not text.strip():
            yield path, Problem("always-holds", "an empty answer is in every reply", "fill it in")
        elif (path, text) in as_patterns and (problem := pattern_problem(text)):
            yield path, problem
    if check.match == "numeric" and last_number(str(check.answer)) is None:
        yield (
            ("answer",),
            never_matches(f'"{check.answer}" is not a number', "choose another `match`"),
        )


ANSWER = CheckKind(
    record=AnswerCheck,
    evaluate=_evaluate_answer,
    describe=lambda check: f"answer is {shown(check.answer)}",
    validate=_validate_answer,
    is_outcome=when_expected,
)
