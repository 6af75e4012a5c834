"""Other programs' data, whose shape is never certain."""

import json
import re
import unicodedata
from typing import Any

from gate.errors import InputError
from gate.syntax.documents import parse


def mapping(value: Any) -> dict[str, Any]:
    """`value` if it is a mapping, or else an empty one."""
    return value if isinstance(value, dict) else {}


def several(value: Any) -> list[Any]:
    """A list, from a list, one item or nothing."""
    return value if isinstance(value, list) else [] if value is None else [value]


def mappings(value: Any) -> list[dict[str, Any]]:
    """The mappings among `several(value)`."""
    return [each for each in several(value) if isinstance(each, dict)]


def unpacked(value: Any) -> Any:
    """What JSON text stands for, however often it was encoded. Other text stays as it is."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = parse(value, "value.json").data
        except InputError:
            break
    return value


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def slug(text: str) -> str:
    """The first words of `text`, fit for an id or the name of a file. It may be empty."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[:48].rstrip("-")
