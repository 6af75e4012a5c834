"""The `answer` check: four ways of finding the answer in a reply. Letter case never matters."""

import re
from collections.abc import Callable

from gate.checks.context import CheckContext, ValidationContext, text_of, written_text
from gate.checks.evaluation import NO_REPLY, Evaluation
from gate.checks.kind import CheckKind, when_expected
from gate.checks.validation import never_matches
from gate.errors import Problem
from gate.records.checks import AnswerCheck
from gate.syntax.located import PathProblems
from gate.syntax.normalising import (
    WORD_CHARACTER,
    composed,
    folded,
    plain,
    rendered,
    without_curly_quotes,
)
from gate.syntax.numerals import (
    SIGN_MAY_FOLLOW,
    last_number,
    with_decimal_points,
    with_signs_attached,
    without_thousands,
    without_unit_powers,
)
from gate.syntax.patterns import pattern_problem, search
from gate.syntax.trees import Step
from gate.syntax.wording import around, shown

_TOLERANCE = 1e-4
_TAIL = 300
_SHORTEST_STEM = 4
_BRACED = r"\{((?:[^{}]|\{[^{}]*\})*+)\}"
_ENCLOSED = r"""[(\["']?([^()\[\]"',]+)[)\]"']"""
_LATEX_UNIT = (
    r"\\(?:text|mathrm)\s*\{[~\s]*(?:[ckm]?m|[km]?g|m?[sl]|in|ft|units|degrees)\s*\}"
    r"(?:\^(?:[23]|\{[23]\}))?|\^(?:\\circ|\{\\circ\})"
)


def _evaluate_answer(check: AnswerCheck, context: CheckContext) -> Evaluation:
    evaluation = NO_REPLY
    for span in context.replies():
        answer = composed(text_of(span))
        holds, detail = _MATCH_MODES[check.match](check, answer)
        if not answer and written_text(span).strip():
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


def _number_forms(text: str) -> list[str]:
    """Return `text` as it is, and with its numbers written plainly."""
    bare = without_thousands(text)
    return list(dict.fromkeys([text, bare, with_decimal_points(bare)]))


def _contains(check: AnswerCheck, answer: str) -> tuple[bool, str]:
    forms = _number_forms(_without_latex(answer))
    for index, option in enumerate((str(check.answer), *check.accept)):
        wanted = with_signs_attached(folded(without_curly_quotes(option)))
        # BenchRig lists stems under `accept`, for languages in which words change their endings.
        pattern = _whole(wanted, is_stem=index > 0 and len(wanted) >= _SHORTEST_STEM)
        # Markup can part a number from its sign, and can be part of any other answer.
        readers = [rendered] if re.fullmatch(r"[-$\d.,/]+", wanted) else [plain, rendered]
        for text in (folded(read(form)) for read in readers for form in forms):
            if found := re.search(pattern, text := with_signs_attached(text)):
                return True, f"said {around(text, *found.span())}"
    return False, f"said {_shown_tail(answer)}"


def _whole(literal: str, is_stem: bool = False) -> str:
    """Return a pattern for `literal` that does not match in a longer word or another number.

    7 matches 7.00 and 7cm, but not 17, 7.5, 7/8 or -7.
    """
    before = after = ""
    if literal[:1].isdigit():
        before = rf"(?<!\d)(?<!\d[.,/])(?<!{SIGN_MAY_FOLLOW}[-.])"
    elif re.match(r"-\d", literal):
        before = SIGN_MAY_FOLLOW
    elif re.match(WORD_CHARACTER, literal):
        before = rf"(?<!{WORD_CHARACTER})(?<!\bnon-)"
    if literal[-1:].isdigit():
        after = ("0*" if re.search(r"\.\d+$", literal) else r"(?:\.0+)?") + r"(?![.,/]?\d)"
    elif re.match(WORD_CHARACTER, literal[-1:]) and not is_stem:
        after = rf"(?!{WORD_CHARACTER}|'t\b)"
    return before + re.escape(literal) + after


def _numeric(check: AnswerCheck, answer: str) -> tuple[bool, str]:
    boxes = re.findall(rf"\\boxed\s*{_BRACED}", answer)
    text = _without_fractions(boxes[-1] if boxes else answer)
    given = last_number(text if boxes else rendered(without_thousands(without_unit_powers(text))))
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
    holds = any(
        search(composed(pattern), text, ignore_case=True)
        for text in {tail, _without_punctuation(plain(_without_latex(answer)))[-_TAIL:]}
        for pattern in patterns
    )
    return holds, f"the reply ends {_shown_tail(tail)}"


def _final_answer(check: AnswerCheck, answer: str) -> tuple[bool, str]:
    *earlier, rest = re.split(r"(?i)final[\s_]+answer", _without_latex(answer))
    if not earlier:
        return False, f'no "final answer" in {_shown_tail(answer)}'
    stated = [_stated(text) for text in (rest, re.sub(_LATEX_UNIT, "", rest))]
    # A dollar sign can be a currency or a LaTeX delimiter, so try with and without it.
    texts = [form for text in stated for form in (text, plain(text), with_decimal_points(text))]
    texts = [_trimmed(form) for text in texts for form in (text, text.replace("$", ""))]
    texts += [found[1] for text in texts if (found := re.fullmatch(_ENCLOSED, text))]
    wanted = without_thousands(without_curly_quotes(str(check.answer)))
    patterns = [re.escape(wanted), _whole(plain(wanted)), *check.accept]
    holds = any(
        search(composed(pattern), text, ignore_case=True, whole=True)
        for pattern in patterns
        for text in dict.fromkeys(texts)
    )
    return holds, f"the final answer is {shown(texts[0])}"


def _stated(rest: str) -> str:
    """Return what follows the words "final answer", without its Markdown and LaTeX."""
    rest = re.sub(rf"\\(?:text|textbf|mathrm|mathbf)\s*{_BRACED}", r"\1", without_thousands(rest))
    rest = re.sub(r"[*`]|\\[()\[\]]|\\(?=[$%])|(?<!\w)_+|(?<!_)_++(?!\w)", "", rest)
    rest = " ".join(re.sub(r"\\[,; ]", " ", rest.replace("{,}", ",")).split())
    return re.sub(r"(?i)^(?:is\b)?[\s:：=#>]*", "", rest)


def _trimmed(text: str) -> str:
    return text.strip().removesuffix(".").removesuffix("。").strip()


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
