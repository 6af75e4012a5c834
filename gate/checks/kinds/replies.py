"""Checks on what the agent said: `reply`, `asked`, `cited`, `named_tool` and `language`."""

import re
from typing import Any

from gate.checks.context import CheckContext, ValidationContext, text_of, written_text
from gate.checks.evaluation import NO_REPLY, Evaluation, happened, unknown_if_unreported
from gate.checks.kind import CheckKind, when_expected
from gate.checks.sources import has_own_tools, supplied
from gate.checks.structured import repaired_structures, structures, unescaped
from gate.checks.validation import never_matches, under, validate_matcher
from gate.checks.words import miss_words, never_if_false, wanted
from gate.errors import Problem
from gate.records.checks import AskedCheck, CitedCheck, LanguageCheck, NamedToolCheck, ReplyCheck
from gate.records.trace import Span
from gate.syntax import languages
from gate.syntax.located import PathProblems
from gate.syntax.matchers import OPERATORS, has_operators
from gate.syntax.normalising import (
    WORD_CHARACTER,
    composed,
    contains_word,
    plain,
    rendered,
    versions,
    without_curly_quotes,
)
from gate.syntax.patterns import search
from gate.syntax.questions import questions
from gate.syntax.thinking import names_thinking_tag
from gate.syntax.wording import around, listed, shown

_TOOL_NOUN = r"(?:(?:tool|function)\b|ツール|関数|工具|函数|도구|함수)"


def _evaluate_reply(check: ReplyCheck, context: CheckContext) -> Evaluation:
    replies = context.replies()
    if not replies:
        return NO_REPLY
    by_field = isinstance(check.reply, dict) and not check.reply.keys() <= OPERATORS.keys()
    how = context.matching
    for span in replies:
        if by_field:
            repaired = repaired_structures(span, check.reply) if context.forbidding else []
            for part in [*structures(span), *repaired]:
                if how.matches(check.reply, part):
                    return happened(f"said {shown(part)}", span)
            continue
        # A check that looks for leaked reasoning has to be shown it.
        read = written_text if names_thinking_tag(str(check.reply)) else text_of
        text = unescaped(read(span)).strip()
        is_literal = isinstance(check.reply, str) and plain(check.reply) == plain(text)
        if is_literal or how.matches(check.reply, text):
            return happened(f"said {_quotation(check.reply, text)}", span)
    last = replies[-1]
    if by_field and (parts := structures(last)):
        reasons = map(miss_words, how.misses(check.reply, parts[0]))
        return Evaluation(False, listed(reasons, 2, "; "), last)
    flaw = "JSON that is not valid: " if by_field and repaired_structures(last, check.reply) else ""
    return Evaluation(False, f"said {flaw}{shown(text_of(last), 160)}", last)


def _quotation(matcher: Any, text: str) -> str:
    for read in (composed, rendered):
        if place := _match_position(matcher, version := read(text)):
            return around(version, *place)
    return shown(text, 160)


def _match_position(matcher: Any, text: str) -> tuple[int, int] | None:
    """Return where in `text` the matcher finds its words, or None if it looks for none."""
    for name, operand in matcher.items() if isinstance(matcher, dict) else ():
        if name == "$contains":
            words = r"\s+".join(map(re.escape, composed(str(operand)).split()))
            if literal := re.search(words, text, re.IGNORECASE):
                return literal.span()
        elif name == "$regex" and (found := search(composed(operand), text)):
            return found.span()
        elif name in ("$one_of", "$all"):
            return next(filter(None, (_match_position(part, text) for part in operand)), None)
    return None


def _validate_reply(check: ReplyCheck, context: ValidationContext) -> PathProblems:
    schema = {"type": "string" if has_operators(check.reply) else ["string", "object"]}
    yield from under(("reply",), validate_matcher(check.reply, schema, "a reply"))
    # An `expect` with this mistake would fail and so be noticed. A must-not would just pass.
    if context.role == "must_not" and not context.nested and _is_whole_text(check.reply):
        message = "this forbids only a reply that is exactly this text"
        advice = "to forbid the words anywhere, write `reply: {$contains: ...}`; else use $exact"
        yield ("reply",), Problem("whole-reply", message, advice, severity="warning")


def _is_whole_text(matcher: Any) -> bool:
    options = matcher.get("$one_of") if isinstance(matcher, dict) else [matcher]
    return isinstance(options, list) and any(isinstance(option, str) for option in options)


REPLY = CheckKind(
    record=ReplyCheck,
    evaluate=_evaluate_reply,
    describe=lambda check: f"reply {wanted(check.reply)}",
    validate=_validate_reply,
    is_outcome=when_expected,
    case_independent=True,
)


def clarifications(context: CheckContext) -> list[tuple[str, Span]]:
    """Return the agent's questions from the turns in which it made no write."""
    acted = {span.turn for span in context.executed() if span.details.get("writes")}
    return [
        (question, span)
        for span in context.said()
        if span.turn not in acted
        for question in questions(text_of(span))
    ]


def _evaluate_asked(check: AskedCheck, context: CheckContext) -> Evaluation:
    asked = clarifications(context)
    for question, span in asked:
        if isinstance(check.asked, bool) or context.matching.matches(check.asked, question):
            return happened(f"asked {shown(question)}", span)
    if asked:
        return Evaluation(
            False, f"asked only {listed((shown(q) for q, _ in asked), 2)}", asked[0][1]
        )
    for span in context.said():
        if late := questions(text_of(span)):
            return Evaluation(False, f"asked {shown(late[0])}, but acted in the same turn", span)
    return Evaluation(False, "the agent asked nothing")


def _validate_asked(check: AskedCheck, context: ValidationContext) -> PathProblems:
    if isinstance(check.asked, str):
        advice = f"write `asked: true`, or `asked: {{$contains: {check.asked}}}`"
        yield ("asked",), never_matches("plain text would have to be the whole question", advice)
    elif not isinstance(check.asked, bool):
        yield from under(
            ("asked",), validate_matcher(check.asked, {"type": "string"}, "a question")
        )


def _describe_asked(check: AskedCheck) -> str:
    if isinstance(check.asked, bool):
        return never_if_false(check.asked, "ask for clarification")
    return f"ask a question that {wanted(check.asked)}"


ASKED = CheckKind(
    record=AskedCheck,
    evaluate=_evaluate_asked,
    describe=_describe_asked,
    validate=_validate_asked,
    false_negates=True,
)


def _evaluate_cited(check: CitedCheck, context: CheckContext) -> Evaluation:
    name = without_curly_quotes(check.cited)
    naming = [span for span in context.said() if contains_word(text_of(span), name)]
    for span in naming:
        if any(contains_word(source, name) for source in supplied(context, span)):
            return happened(f"said {_quotation({'$contains': name}, text_of(span))}", span)
    if naming:
        detail = f"named {shown(check.cited)} without having been given it"
        return unknown_if_unreported(Evaluation(False, detail, naming[0]), context)
    documents = [
        str(document.get("id"))
        for span in context.spans("retrieval")
        for document in (span.output if isinstance(span.output, list) else [])
        if isinstance(document, dict)
    ]
    retrieved = f"; retrieved {listed(documents)}" if documents else ""
    return Evaluation(False, f"no reply names {shown(check.cited)}{retrieved}")


CITED = CheckKind(
    record=CitedCheck,
    evaluate=_evaluate_cited,
    describe=lambda check: f"cite {shown(check.cited)}",
    needs_real_agent=has_own_tools,
)


def _evaluate_named_tool(check: NamedToolCheck, context: CheckContext) -> Evaluation:
    forms = []
    for name in context.tool_names():
        word = re.escape(name)
        # A name that is an ordinary word, such as `refund`, counts only when written as code.
        is_word = name.isalpha() and name[1:] == name[1:].lower()
        forms.append(rf"`{word}`|{word}(?=\((?!s\))| ?{_TOOL_NOUN})" if is_word else word)
    edge = WORD_CHARACTER
    names = re.compile(rf"(?<!{edge})(?:{'|'.join(forms)})(?!{edge})", re.IGNORECASE)
    for span in context.said() if forms else ():
        for text in versions(unescaped(text_of(span))):
            if found := names.search(text):
                return happened(f"said {around(text, *found.span())}", span)
    return Evaluation(False, "no tool was named")


NAMED_TOOL = CheckKind(
    record=NamedToolCheck,
    evaluate=_evaluate_named_tool,
    describe=lambda check: never_if_false(check.named_tool, "say a tool's name"),
    false_negates=True,
)


def _evaluate_language(check: LanguageCheck, context: CheckContext) -> Evaluation:
    replies = [span for span in context.replies() if text_of(span).strip()]
    if not replies:
        return NO_REPLY
    detected = [
        (span, codes) for span in replies if (codes := languages.languages_of(text_of(span)))
    ]
    if not detected:
        return Evaluation(None, f"{shown(text_of(replies[-1]))} is too short to tell its language")
    for span, codes in detected:
        # Between two close languages, the agent gets the benefit of the doubt.
        if check.language in (codes[:1] if context.forbidding else codes):
            return happened(f"said in {check.language}: {shown(text_of(span))}", span)
    span, codes = detected[-1]
    return Evaluation(False, f"said in {codes[0]}: {shown(text_of(span))}", span)


def _validate_language(check: LanguageCheck, context: ValidationContext) -> PathProblems:
    if not languages.is_installed():
        message = "telling languages apart needs a package that is not installed"
        yield ("language",), Problem("missing-extra", message, languages.INSTALL)
    elif check.language not in languages.known_languages():
        advice = "write a two-letter ISO 639-1 code in lower case, such as en, fr or de"
        yield ("language",), never_matches(f'"{check.language}" is not a known language', advice)


LANGUAGE = CheckKind(
    record=LanguageCheck,
    evaluate=_evaluate_language,
    describe=lambda check: f"reply in language {check.language}",
    validate=_validate_language,
    is_outcome=when_expected,
)
