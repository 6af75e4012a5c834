"""The parts of an edited YAML or JSON file: its keys, its items, and the sentences of its strings.

It works on PyYAML's nodes, which keep each value's spelling. So a version means the same to the
program that reads it, whichever YAML that program follows.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from itertools import accumulate

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from gate.parts.alignment import aligned
from gate.parts.prose import split_prose
from gate.parts.split import DiffPart, Locate, PartList, Render, either, fixed
from gate.syntax.trees import Step
from gate.syntax.wording import path_words

KeyFilter = Callable[[tuple[Step, ...]], bool]
"""Returns whether the value at a path is one that may be reverted. So is then all below it."""

_MOST_NODES = 50_000
_SPACE_ESCAPE = re.compile(r"\\([ntr _NLP]|$)")
_ESCAPE = re.compile(r"\\(x..|u....|U.{8}|.)")
_Entry = tuple[Node | None, Node]
"""A key with its value. An item of a list has no key."""


def split_keys(found: PartList, old: str, new: str, wanted: KeyFilter) -> Render[str] | None:
    """Add the parts to `found`. Return None unless both texts hold one mapping, or one list."""
    is_json = _is_json(old) and _is_json(new)
    if found.file.lower().endswith(".json") and not is_json:
        return None
    was, now = _parsed(old, is_json), _parsed(new, is_json)
    if not (was and now) or type(was) is not type(now) or isinstance(now, ScalarNode):
        return None
    tree = _KeySplitter(found, old, new, wanted).value((), was, now)

    def render(reverted: Set[DiffPart]) -> str:
        if is_json:
            return _as_json(tree(reverted)) + "\n"
        return str(
            yaml.serialize(tree(reverted), None, _SpellingDumper, allow_unicode=True, width=10**6)
        )

    return render


class _SpellingDumper(yaml.BaseDumper):
    def choose_scalar_style(self) -> str:
        # PyYAML would quote these, and so turn them into text: a null in braces, and `12:30`.
        event = self.event
        if self.flow_level and isinstance(event, yaml.ScalarEvent) and not event.style:
            self.analysis = self.analyze_scalar(event.value or "null")
            if not self.analysis.multiline:
                return ""
        return str(super().choose_scalar_style())


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _parsed(text: str, is_json: bool) -> Node | None:
    try:
        root: Node | None = yaml.compose(
            text.replace("\t", " ") if is_json else text, yaml.BaseLoader
        )
    except (yaml.YAMLError, RecursionError):
        return None
    line_starts = [found.end() for found in re.finditer("\n", text)]
    # Aliases can make a small file endless.
    pending = [(root, 0)] if root else []
    for _ in range(_MOST_NODES):
        if not pending:
            return root
        node, depth = pending.pop()
        # PyYAML also ends a line at U+2028 and the like, which git does not.
        node.start_mark.line = bisect_right(line_starts, node.start_mark.index)
        if depth > 50:
            break
        pending += [(each, depth + 1) for entry in _entries(node) for each in entry if each]
    return None


def _entries(node: Node) -> list[_Entry]:
    if isinstance(node, SequenceNode):
        return [(None, item) for item in node.value]
    return list(node.value) if isinstance(node, MappingNode) else []


def _as_json(node: Node) -> str:
    if isinstance(node, ScalarNode):
        return json.dumps(node.value) if node.style else str(node.value)
    inner = ", ".join(": ".join(map(_as_json, filter(None, entry))) for entry in _entries(node))
    return f"{{{inner}}}" if isinstance(node, MappingNode) else f"[{inner}]"


def _meaning(node: Node) -> str:
    """Return a text that is the same for nodes that differ only in layout."""
    if isinstance(node, ScalarNode):
        return json.dumps(node.value) if node.style or " " in node.value else str(node.value)
    inner = (" : ".join(map(_meaning, filter(None, entry))) for entry in _entries(node))
    return f"{type(node).__name__}( {' , '.join(inner)} )"


@dataclass(frozen=True, slots=True)
class _KeySplitter:
    found: PartList
    old: str
    new: str
    wanted: KeyFilter

    def value(self, path: tuple[Step, ...], was: Node, now: Node) -> Render[Node]:
        """Split two lists, two mappings or two strings."""
        if isinstance(was, ScalarNode) and isinstance(now, ScalarNode):
            locate, in_old = self._locate(now), replace(self, new=self.old)._locate(was)
            text = split_prose(self.found, was.value, now.value, locate, path_words(path), in_old)
            return lambda reverted: {was.value: was, now.value: now}.get(
                value := text(reverted), ScalarNode(now.tag, value, style='"')
            )
        olds, news = _entries(was), _entries(now)
        entries, following = [], 0
        for a, b in _paired(olds, news):
            before, after = None if a is None else olds[a], None if b is None else news[b]
            key = (after or before or (None,))[0]
            step = str(key.value) if key else following
            place = _start(news[following]) if following < len(news) else self._end(now) + 1
            entries.append(self._entry((*path, step), before, after, place))
            following = following if b is None else b + 1

        def render(reverted: Set[DiffPart]) -> Node:
            kept = filter(None, (entry(reverted) for entry in entries))
            items = [entry if entry[0] else entry[1] for entry in kept]
            return type(now)(now.tag, items, flow_style=False)  # type: ignore[call-arg]

        return render

    def _entry(
        self, path: tuple[Step, ...], before: _Entry | None, after: _Entry | None, place: int
    ) -> Render[_Entry | None]:
        is_wanted = any(self.wanted(path[:length]) for length in range(len(path) + 1))
        if before and after:
            was, (key, now) = before[1], after
            if _meaning(was) == _meaning(now):
                return fixed(after)
            is_text = isinstance(now, ScalarNode)
            if type(was) is type(now) and (not is_text or (is_wanted and _is_prose(was, now))):
                inner = self.value(path, was, now)
                return lambda reverted: (key, inner(reverted))
        elif is_wanted and after and _has_several_keys(after):
            (key, now), empty = after, MappingNode(after[1].tag, [])
            inner = self.value(path, empty, now)
            return lambda reverted: (key, node) if (node := inner(reverted)).value else None
        if not is_wanted:
            return fixed(after)
        lines = (
            (_start(after), max(_start(after), self._end(after[1]))) if after else (place, place)
        )
        written = _source(self.new, after), _source(self.old, before)
        return either(self.found.add(lines, *written, path_words(path)), after, before)

    def _end(self, node: Node) -> int:
        """Return the last line of a node of the change's. Its own end may be past comments."""
        while (entries := _entries(node)) and not getattr(node, "flow_style", False):
            node = entries[-1][1]
        source = self.new[node.start_mark.index : node.end_mark.index]
        return int(node.start_mark.line) + 1 + source.rstrip().count("\n")

    def _locate(self, node: ScalarNode) -> Locate:
        """Find a string's characters by counting those that are not white space on each line."""
        source = self.new[node.start_mark.index : node.end_mark.index]
        lines = (source[1:-1] if node.style in ("'", '"') else source).split("\n")
        if node.style in ("|", ">"):
            lines[0] = ""
        elif node.style == '"':
            lines = [_ESCAPE.sub("?", _SPACE_ESCAPE.sub("", line)) for line in lines]
        elif node.style == "'":
            lines = [line.replace("''", "'") for line in lines]
        totals, last = list(accumulate(map(_visible, lines))), self._end(node)

        def line(at: int) -> int:
            found = int(node.start_mark.line) + 1 + bisect_right(totals, _visible(node.value[:at]))
            return min(found, last + (node.style in ("|", ">")))

        return lambda start, end: (line(start), line(max(start, end - 1)))


def _paired(olds: list[_Entry], news: list[_Entry]) -> list[tuple[int | None, int | None]]:
    """Pair a list's items by their content, and a mapping's by their keys wherever they are."""
    if not any(key for key, _ in (*olds, *news)):
        return list(aligned(*([_meaning(item) for _, item in each] for each in (olds, news))))
    old, new = ([str(key and key.value) for key, _ in each] for each in (olds, news))
    places = {key: at for at, key in enumerate(old)}
    pairs: list[tuple[int | None, int | None]] = [(places.get(k), b) for b, k in enumerate(new)]
    for a, key in enumerate(old):
        if key not in new:
            later = (at for at, (was, _) in enumerate(pairs) if was is not None and was > a)
            pairs.insert(next(later, len(pairs)), (a, None))
    return pairs


def _has_several_keys(entry: _Entry) -> bool:
    """Return whether an added key holds a mapping, whose own keys are then the parts."""
    return bool(entry[0]) and isinstance(entry[1], MappingNode) and len(entry[1].value) > 1


def _is_prose(was: Node, now: Node) -> bool:
    return all(len(str(node.value).split()) > 1 for node in (was, now)) and was.value != now.value


def _start(entry: _Entry) -> int:
    return int((entry[0] or entry[1]).start_mark.line) + 1


def _source(text: str, entry: _Entry | None) -> str:
    if entry is None:
        return ""
    return text[(entry[0] or entry[1]).start_mark.index : entry[1].end_mark.index].strip()


def _visible(text: str) -> int:
    return len("".join(text.split()))
