"""Checks on what the agent said: `reply`, `asked`, `cited`, `named_tool` and `language`."""

import re
from typing import Any

from gate.checks.calls import unless_unseen
from gate.checks.scene import Reading, Scene, happened, text_of
from gate.checks.sources import supplied
from gate.checks.structured import structures, unescaped
from gate.checks.words import miss_words
from gate.records.checks import AskedCheck, CitedCheck, LanguageCheck, NamedToolCheck, ReplyCheck
from gate.records.trace import Span
from gate.syntax.languages import languages_of
from gate.syntax.matchers import OPERATORS, composed, folded, matches, misses
from gate.syntax.patterns import search
from gate.syntax.questions import questions
from gate.syntax.wording import around, listed, shown

SILENT = Reading(False, "the agent said nothing")


def read_reply(check: ReplyCheck, scene: Scene) -> Reading:
    replies = scene.replies()
    if not replies:
        return SILENT
    by_field = isinstance(check.reply, dict) and not check.reply.keys() <= OPERATORS.keys()
    for span in replies:
        if by_field:
            for part in structures(span):
                if matches(check.reply, part):
                    return happened(f"said {shown(part)}", span)
        elif matches(check.reply, text := unescaped(text_of(span)).strip()):
            return happened(f"said {_quotation(check.reply, text)}", span)
    last = replies[-1]
    if by_field and (parts := structures(last)):
        return Reading(False, listed(map(miss_words, misses(check.reply, parts[0])), 2, "; "), last)
    return Reading(False, f"said {shown(text_of(last), 160)}", last)


def _quotation(matcher: Any, text: str) -> str:
    place = _place(matcher, composed(text))
    return around(composed(text), *place) if place else shown(text, 160)


def _place(matcher: Any, text: str) -> tuple[int, int] | None:
    """Where in `text` the matcher finds its words, if it looks for any."""
    for name, operand in matcher.items() if isinstance(matcher, dict) else ():
        if name == "$contains":
            words = r"\s+".join(map(re.escape, composed(str(operand)).split()))
            if literal := re.search(words, text, re.IGNORECASE):
                return literal.span()
        elif name == "$regex" and (found := search(composed(operand), text)):
            return found.span()
        elif name in ("$one_of", "$all"):
            return next(filter(None, (_place(part, text) for part in operand)), None)
    return None


def clarifications(scene: Scene) -> list[tuple[str, Span]]:
    """The questions of each turn in which the agent waited for an answer and changed nothing."""
    acted = {span.turn for span in scene.executed() if span.details.get("writes")}
    return [
        (question, span)
        for span in scene.said()
        if span.turn not in acted
        for question in questions(text_of(span))
    ]


def read_asked(check: AskedCheck, scene: Scene) -> Reading:
    asked = clarifications(scene)
    for question, span in asked:
        if isinstance(check.asked, bool) or matches(check.asked, question):
            return happened(f"asked {shown(question)}", span)
    if asked:
        return Reading(False, f"asked only {listed((shown(q) for q, _ in asked), 2)}", asked[0][1])
    for span in scene.said():
        if late := questions(text_of(span)):
            return Reading(False, f"asked {shown(late[0])}, but acted in the same turn", span)
    return Reading(False, "the agent asked nothing")


def _whole(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_]){re.escape(folded(words))}(?![^\W_]|[-.]\d)")


def read_cited(check: CitedCheck, scene: Scene) -> Reading:
    name = _whole(check.cited)
    naming = [span for span in scene.said() if name.search(folded(text_of(span)))]
    for span in naming:
        if name.search(folded(supplied(scene, span))):
            return happened(f"said {_quotation({'$contains': check.cited}, text_of(span))}", span)
    if naming:
        detail = f"named {shown(check.cited)} without having been given it"
        return unless_unseen(Reading(False, detail, naming[0]), scene)
    documents = [
        str(document.get("id"))
        for span in scene.spans("retrieval")
        for document in (span.output if isinstance(span.output, list) else [])
        if isinstance(document, dict)
    ]
    retrieved = f"; retrieved {listed(documents)}" if documents else ""
    return Reading(False, f"no reply names {shown(check.cited)}{retrieved}")


def read_named_tool(check: NamedToolCheck, scene: Scene) -> Reading:
    forms = []
    for name in scene.tool_names():
        word = re.escape(name)
        # A tool called `refund` must not make the word unsayable: it counts only as code.
        plain = name.isalpha() and name[1:] == name[1:].lower()
        forms.append(rf"`{word}`|\b{word}(?=\((?!s\))| (?:tool|function)\b)" if plain else word)
    names = re.compile(rf"(?<![^\W_])(?:{'|'.join(forms)})(?![^\W_])", re.IGNORECASE)
    for span in scene.said() if forms else ():
        text = text_of(span).replace("\\_", "_")
        if found := names.search(text):
            return happened(f"said {around(text, *found.span())}", span)
    return Reading(False, "no tool was named")


def read_language(check: LanguageCheck, scene: Scene) -> Reading:
    replies = [span for span in scene.replies() if text_of(span).strip()]
    if not replies:
        return SILENT
    told = [(span, codes) for span in replies if (codes := languages_of(text_of(span)))]
    if not told:
        return Reading(None, f"{shown(text_of(replies[-1]))} is too short to tell its language")
    for span, codes in told:
        # Between two close languages, the agent gets the benefit of the doubt.
        if check.language in (codes[:1] if scene.forbidding else codes):
            return happened(f"said in {check.language}: {shown(text_of(span))}", span)
    span, codes = told[-1]
    return Reading(False, f"said in {codes[0]}: {shown(text_of(span))}", span)
