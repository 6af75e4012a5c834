"""The starter files, and how values are written into them."""

import re
import string
from pathlib import Path

from gate.commands.scaffold.guesses import quoted
from gate.process.address import ActionAddress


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


def scalar(text: str) -> str:
    """Return `text` as YAML, with quotes only where they may be needed."""
    special = text.lower() in ("on", "off", "yes", "no", "true", "false", "null", "y", "n")
    return text if re.fullmatch(r"[A-Za-z][\w./() -]*", text) and not special else quoted(text)
