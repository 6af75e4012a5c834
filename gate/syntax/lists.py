"""Reading and writing a list inside a spreadsheet's cell.

Commas, semicolons and line breaks separate items. An item that holds one goes in double quotes,
where a quote is written twice. The comma in a number, as in 1,000 or 42,50, separates nothing.
"""

import re

from gate.syntax.lazy_patterns import lazy_pattern

_MARKER = r"(?:(?:[-*–—]|\(?\d{1,2}[.)])[^\S\n]++|[•·▪◦●][^\S\n]*+)"
_ITEM = lazy_pattern(
    rf"""[^\S\n]*+{_MARKER}?
    (?: (?:"((?:[^"]|"")*+)"|“([^“”]*+)”)[^\S\n]*+
      | ((?: (?<=[ ])(?:"[^"\n]*+"|“[^“”\n]*+”) | (?<=\d),(?=\d{{2,3}}(?!\d)) | [^,;\n] )*+) )
    (?:[,;\n]|\Z)""",
    re.VERBOSE,
)
_MARKED = lazy_pattern(_MARKER)
_PLAIN = lazy_pattern(r"(?!\d)\w([^,;\n\"“]*\w)?")
OR = r"(?:or|oder|ou|and/or)"
"""A pattern for a word that joins alternatives."""
# A slash between words alone is a choice. In 24/7 or an address it is not.
_CHOICE = lazy_pattern(rf"\s(?:{OR}|[/|])\s|^(?:[^\W\d]|[ '’])++(?:/(?:[^\W\d]|[ '’])++)++$", re.I)
_NOTHING = lazy_pattern(r"[-–—_/]*|n/a|n\.a\.?|not applicable", re.IGNORECASE)


def split_list(cell: str) -> list[str]:
    """Return the items of a cell, trimmed and without bullets, numbering or empty ones."""
    if _PLAIN.fullmatch(cell):
        return [cell]
    found = _ITEM.findall(cell)
    items = (quoted.replace('""', '"') or curled or bare.strip() for quoted, curled, bare in found)
    return [item for item in items if item]


def split_lines(cell: str) -> list[str]:
    """Return the sentences of a cell, one for each line or, if it has bullets, for each bullet."""
    lines = [line.strip() for line in cell.split("\n") if line.strip()]
    if not is_marked(cell):
        return lines
    items: list[str] = []
    for line in lines:
        items.append(without_marker(line) if is_marked(line) else f"{items.pop()}\n{line}")
    return items


def is_choice(text: str) -> bool:
    """Return whether `text` may name alternatives, as "late or lost" and "yes/no" do."""
    return bool(_CHOICE.search(text))


def is_marked(text: str) -> bool:
    """Return whether `text` starts with a bullet or a number such as "1."."""
    return bool(_MARKED.match(text.strip()))


def without_marker(text: str) -> str:
    return text[found.end() :] if (found := _MARKED.match(text)) else text


def means_nothing(cell: str) -> bool:
    """Return whether a cell is empty, or holds a dash or "N/A"."""
    return bool(_NOTHING.fullmatch(cell))
