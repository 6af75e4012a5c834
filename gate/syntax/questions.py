"""Finding what a reply asks of the user."""

import re

_SENTENCE_END = re.compile(r"(?<=[.!?؟])[\"')*_»”]*\s+|(?<=[。！？])|\n+")
_QUESTION = re.compile(r"[?？؟][\W_]*$")
_REQUEST = re.compile(
    r"\b(?:please|kindly) (?:tell|give|send|share|provide|confirm|specify|clarify|let me know)\b"
    r"|^(?:tell me|let me know) (?:wh|how|the\b|your\b)|\bI(?:'ll| will)? need (?:to know|your)\b"
    r"|\bveuillez (?:m'|me |nous )?(?:indiquer|préciser|confirmer|fournir|donner)",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"\b(?:any|some)thing else\b|\b(?:any|other|further|more) questions\b|\blet me know if\b"
    r"|\bdoes (?:that|this) help\b|\bautre chose\b|\bd'autres questions\b|\balgo más\b"
    r"|\bsonst noch\b|\bnoch etwas\b",
    re.IGNORECASE,
)


def questions(text: str) -> list[str]:
    """Return the sentences that ask for something, except courtesies like "Anything else?".

    A question mark counts in any language; a request without one, in English and French.
    """
    sentences = (part.strip() for part in _SENTENCE_END.split(text.replace("’", "'")))
    return [
        sentence
        for sentence in sentences
        if (_QUESTION.search(sentence[-12:]) or _REQUEST.search(sentence))
        and not _COURTESY.search(sentence)
    ]
