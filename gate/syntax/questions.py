"""Finding what a reply asks of the user."""

import itertools
import re

from gate.syntax.lazy_patterns import lazy_pattern
from gate.syntax.normalising import MARKDOWN_LIMIT, plain, rendered

_ABBREVIATIONS = ("e.g", "i.e", "z.B", "z. B", "z", "p. ej", "p. ex", "p", "ex", "vs", "approx")
_TITLES = ("Mr", "Mrs", "Ms", "Dr", "Nr", "ref")
_SENTENCE_END = lazy_pattern(
    r"(?<=[.!?؟])"
    + "".join(rf"(?<!\b{re.escape(word)}\.)" for word in (*_ABBREVIATIONS, *_TITLES))
    + r"(?<!\bno\.(?= \w*\d))(?<!\betc\.(?=\)| [a-z]))[\"')*_»”]*\s+|(?<=[。！？])"
)
_ITEM = lazy_pattern(r"\s*(?:[-*+•]\s+|[・•]|\**\d{1,2}[.)]\**\s+)")
_QUESTION = lazy_pattern(r"(?:[?؟፧]|[\u0370-\u03ff];|(?:ですか|ますか|でしょうか|[吗嗎]))[\W_]*$|՞")
_REQUESTS = (
    r"\b(?:please|kindly),? (?:also )?(?:tell|give|send|share|provide|confirm|specify|clarify"
    r"|let (?:me|us) know|reply with)\b",
    r"^(?:tell me|let me know) (?:wh|how|the\b|your\b)",
    r"\b(?:I|we)(?:'ll| will|'d| would)?(?: just| also| first| still)? need (?:to know|your\b"
    r"|(?!to\b).{0,80}(?:\bplease\W*$|\bfrom you\b|:$)"
    r"|(?:the|an?) (?:\w+ ){0,2}(?:number|id|address|name|date|code)\b)",
    r"^(?:tell|give|send) (?:me|us)\b.{0,80}\bplease\W*$|^your\b[\w ]{0,40}, please\W*$",
    r"\b(?:could|can|would) you (?:please )?(?:tell|give|send|share|provide|confirm|specify)\b",
    r"\b(?:veuillez |merci de |merci d')(?:m'|me |nous )?"
    r"(?:indiquer|préciser|confirmer|fournir|donner|communiquer)|\bj'ai besoin de votre\b",
    r"\bbitte (?:nennen|geben|teilen|senden|bestätigen) Sie\b|\bich (?:brauche|benötige) Ihre",
    r"\b(?:nennen|geben|teilen|senden) Sie (?:mir|uns) bitte\b",
    r"\bpor favor,? (?:ind[ií]que|proporcion|confirm|facil[ií]t|d[ií]game|informe|forneça)",
    r"\bnecesito (?:su|tu|saber)\b|\bpreciso d[oa] (?:seu|sua)\b|\bho bisogno del (?:suo|tuo)\b",
    r"(?:教えて|お知らせ|お教え|ご提供)(?:ください|下さい|いただけ)|[请請]您?(?:提供|告诉|告訴|告知)",
    r"알려 ?주(?:세요|십시오)|\b(?:укажите|сообщите|уточните)\b",
)
_COURTESIES = (
    r"\b(?:any|some)thing else\b|\b(?:any|other|further|more) questions\b",
    r"\blet (?:me|us) know if\b|\bdoes (?:that|this) help\b",
    r"\bautre chose\b|\bd'autres questions\b|\balgo más\b|\bmais alguma\b|\bqualcos'altro\b",
    r"\bsonst noch\b|\bnoch etwas\b|\bweitere Fragen\b",
    r"(?:他|ほか)に(?:何か|も|ご)|ございましたら|(?:还有|還有|如有)(?:什么|什麼|其他|任何)",
)
_ANY_REQUEST = lazy_pattern("|".join(_REQUESTS), re.IGNORECASE)
_ANY_COURTESY = lazy_pattern("|".join(_COURTESIES), re.IGNORECASE)


def questions(text: str) -> list[str]:
    """Return the sentences that ask for something, except courtesies like "Anything else?".

    A question mark counts in any language; a request without one, in the most common ones. A
    sentence that introduces a list comes with that list.
    """
    read = rendered if len(text) <= MARKDOWN_LIMIT else plain
    lines = [line for line in text.splitlines() if line.strip()]
    found = []
    for index, line in enumerate(lines):
        sentences = [part.strip() for part in _SENTENCE_END.split(line) if part.strip()]
        for sentence in sentences:
            if not _asks(words := read(sentence)):
                continue
            if sentence is sentences[-1] and re.search(r"[:?][*_]*$", words):
                following = () if _ITEM.match(line) else lines[index + 1 : index + 31]
                sentence = "\n".join([sentence, *itertools.takewhile(_ITEM.match, following)])
            found.append(sentence)
    return found


def _asks(sentence: str) -> bool:
    return bool(
        (_QUESTION.search(sentence[-24:]) or _ANY_REQUEST.search(sentence))
        and not _ANY_COURTESY.search(sentence)
    )
