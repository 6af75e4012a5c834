"""The starter files, and how values are written into them."""

import re
import string
from pathlib import Path

from gate.commands.scaffold.guesses import quoted
from gate.process.address import ActionAddress

_NOT_TEXT = ("on", "off", "yes", "no", "true", "false", "null", "y", "n", ".inf", ".nan")


class _StarterTemplate(string.Template):
    delimiter = "%"  # Workflows and worlds have their own uses for $ and for braces.


def starter(name: str, /, **values: str) -> str:
    """Return a starter file, with each `%name` in it replaced by its value."""
    text = (Path(__file__).with_name("starter") / f"{name}.txt").read_text(encoding="utf-8")
    return _StarterTemplate(text).substitute(values)


def with_schema(name: str, text: str, address: ActionAddress | None) -> str:
    """Return `text` after a line that tells editors its schema, if there is an address for it."""
    if address is None:
        return text
    return f"# yaml-language-server: $schema={address.raw(f'schemas/{name}.schema.json')}\n{text}"


def scalar(text: str, *, in_list: bool = False) -> str:
    """Return `text` as YAML, with quotes only where they may be needed."""
    inner = r"[\w./() -]" if in_list else r"([\w./() &={}-]|:\w)"
    if re.fullmatch(rf"[./]*[A-Za-z]{inner}*(?<! )", text) and text.lower() not in _NOT_TEXT:
        return text
    return quoted(text)
