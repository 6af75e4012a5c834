"""Finding the sentences of a reply that ask the user for something."""

import re

_SENTENCE_END = re.compile(r"(?<=[.!?؟])\s+|(?<=[。？！])|\n+")
_QUESTION_MARK = re.compile(r"[?？؟](?![\w=&])")
_REQUEST = re.compile(
    r"\b(?:(?:please|kindly),? (?:tell|give|send|share|provide|confirm|specify|clarify|spell|enter)"
    r"|(?:tell me|let me know) (?:wh\w+|how|your|the)"
    r"|(?:I|we)(?:['’]ll| will)?(?: just| also| first| still)? need (?:your|to know))\b",
    re.IGNORECASE,
)


def questions(text: str) -> list[str]:
    """Sentences with a question mark, in any language, and plain English requests for a fact."""
    sentences = _SENTENCE_END.split(text)
    return [each for each in sentences if _QUESTION_MARK.search(each) or _REQUEST.search(each)]
