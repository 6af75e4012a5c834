"""Escaping untrusted text before it is printed."""

import re

# Control characters but for tab and newline, line separators, and overrides of text direction.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# The Actions runner obeys `::name::` after leading space, and `##[name]` anywhere in a line.
_COMMAND = re.compile(r"^([^\S\n]*):(?=:)", re.MULTILINE)


def for_terminal(text: str) -> str:
    """Escape `text` so that it cannot control a terminal or be read as a workflow command."""
    if text.isprintable() and "::" not in text and "##[" not in text:
        return text
    visible = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
    return _COMMAND.sub(r"\1: ", visible).replace("##[", "## [")
