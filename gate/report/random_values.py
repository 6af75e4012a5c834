"""Telling values that are drawn afresh in each trial, such as a temporary path, from real ones."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gate.records.trace import Trace

_WORD = re.compile(r"[\w./:+-]+|\S")
_TEMPORARY_FOLDER = re.compile(r".*/(?:te?mp|_temp|var/folders/[^/]+/[^/]+/T)/[^/]+")
# A UUID, a long hexadecimal id, and a time to a fraction of a second.
_RANDOM = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*+[a-f])[0-9a-f]{12,}"
    r"|\d\d:\d\d:\d\d\.(?!0+(?!\d))\d+",
    re.IGNORECASE,
)
# What Codex and Gemini CLI add to a command's result: its id, process and duration.
_OF_A_COMMAND = re.compile(
    r'(Chunk ID|"chunk_id"|Wall time|"wall_time_seconds"|Process Group PGID|Background PIDs)'
    r'[: ]+"?[0-9a-f]+(?:[.,] ?\d+)*(?:e-\d+)?\b'
)
_LONGEST_WORD = 500


@dataclass(frozen=True)
class RandomValues:
    """Compares the values of two traces."""

    theirs: Trace
    ours: Trace

    def explain(self, old: Any, new: Any) -> bool:
        """Return whether two texts differ only in temporary folders, random ids and clock times."""
        if not (isinstance(old, str) and isinstance(new, str)):
            return False
        plain_old, plain_new = (_OF_A_COMMAND.sub(r"\1", text) for text in (old, new))
        if plain_old == plain_new:
            return old != new
        left, right = _WORD.findall(plain_old), _WORD.findall(plain_new)
        changed = [(a, b) for a, b in zip(left, right, strict=False) if a != b]
        return len(left) == len(right) and bool(changed) and all(map(self._is_random, changed))

    def _is_random(self, words: tuple[str, str]) -> bool:
        old, new = words
        if max(map(len, words)) > _LONGEST_WORD:
            return False
        if _same_but_for_folder(old, new):
            return True
        if _RANDOM.sub("", old) != _RANDOM.sub("", new):
            return False
        # An id that both trials know was chosen, as from a list of customers, and not drawn.
        drawn = set(_RANDOM.findall(old)) ^ set(_RANDOM.findall(new))
        return not any(all(value in text for text in self._texts) for value in drawn)

    @cached_property
    def _texts(self) -> list[str]:
        return [
            repr([(span.input, span.output) for span in trace.spans])
            for trace in (self.theirs, self.ours)
        ]


def _same_but_for_folder(old: str, new: str) -> bool:
    """Return whether two paths name the same file, and one or both are in a temporary folder.

    The base's agent runs in such a folder, and the change's in the checkout.
    """
    folders = [_TEMPORARY_FOLDER.match(path) for path in (old, new)]
    if folders[0] and folders[1]:
        return old[folders[0].end() :] == new[folders[1].end() :]
    return any(folders) and old.rpartition("/")[1:] == new.rpartition("/")[1:]
