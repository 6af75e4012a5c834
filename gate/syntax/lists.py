"""Reading and writing a list inside a spreadsheet's cell.

Commas, semicolons and line breaks separate items. An item that holds one goes in double quotes,
where a quote is written twice.
"""

import re
from collections.abc import Iterable

_ITEM = re.compile(
    r"""[^\S\n]*+(?:[-*•][^\S\n]++)?
    (?: (?:"((?:[^"]|"")*+)"|“([^“”]*+)”)[^\S\n]*+ | ([^,;\n]*+) )
    (?:[,;\n]|\Z)""",
    re.VERBOSE,
)


_PLAIN = re.compile(r"\w([^,;\n]*\w)?")


def split_list(cell: str) -> list[str]:
    """Return the items of a cell, trimmed and without bullets. Empty ones are left out."""
    if _PLAIN.fullmatch(cell):
        return [cell]
    found = _ITEM.findall(cell)
    items = (quoted.replace('""', '"') or curled or bare.strip() for quoted, curled, bare in found)
    return [item for item in items if item]


def join_list(items: Iterable[str]) -> str:
    """Return a cell that `split_list` reads back as `items`."""
    return ", ".join(
        item if _PLAIN.fullmatch(item) else '"' + item.replace('"', '""') + '"' for item in items
    )
