"""The parts of a change to a set of files, and those files with some of the parts reverted."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from gate.parts.alignment import similarity
from gate.parts.code import split_code
from gate.parts.keys import KeyFilter, split_keys
from gate.parts.prose import split_prose
from gate.parts.split import DiffPart, PartList, Render, either, fixed, lines_in

_PROSE = (".md", ".mdx", ".mdc", ".txt", ".rst", ".prompt", ".j2", ".jinja", ".jinja2", ".tmpl")
_DATA = (".yaml", ".yml", ".json")
_LOCK_FILE = re.compile(r"[.-]lock(\.\w+)?$")  # Its lines make sense only together.
_LARGEST_TEXT = 2**19
_RENAMED = 0.6  # the least share of words that a deleted and an added file have in common
_MOST_COMPARED = 400


class FileContent(NamedTuple):
    data: bytes
    """For a symbolic link, its target."""
    is_executable: bool = False
    is_link: bool = False

    @property
    def text(self) -> str | None:
        """The text, from which `encode` gives the same bytes. None if it is not to be split."""
        if self.is_link or b"\0" in self.data or len(self.data) > _LARGEST_TEXT:
            return None
        return self.data.decode(errors="surrogateescape")


Files = Mapping[str, FileContent]


@dataclass(frozen=True, slots=True)
class SplitChange:
    parts: list[DiffPart]
    _files: Sequence[Render[Files]]

    def files(self, reverted: Set[DiffPart]) -> Files:
        """Return all the files that were split, as they are with these parts reverted."""
        return {path: content for each in self._files for path, content in each(reverted).items()}


def split_change(
    old: Files, new: Files, *, prompts: Set[str] = frozenset(), keys: Mapping[str, KeyFilter]
) -> SplitChange:
    """Split the difference between the base's files and the change's.

    `prompts` are prose whatever their names. In a file of `keys`, only those keys are parts.
    """
    parts: list[DiffPart] = []
    files: list[Render[Files]] = []
    for before, after in _paired(old, new):
        found = PartList(after or before, parts)
        if before and after:
            files.append(_edited(found, before, old[before], new[after], prompts, keys.get(after)))
        elif found.file in keys:
            files.append(fixed({after: new[after]} if after else {}))
        elif after:
            text = new[after].text or ""
            part = found.add(lines_in(text)(0, len(text)), text.strip("\n"), "", "a new file")
            files.append(either(part, {after: new[after]}, {}))
        else:
            part = found.add((1, 1), "", (old[before].text or "").strip("\n"), "a deleted file")
            files.append(either(part, {}, {before: old[before]}))
    return SplitChange(parts, files)


def _paired(old: Files, new: Files) -> Iterator[tuple[str, str]]:
    """Yield each file's path in the base and in the change, which is empty where it is missing."""
    gone, added = sorted(old.keys() - new.keys()), new.keys() - old.keys()
    compares_text = len(gone) * len(added) <= _MOST_COMPARED

    def likeness(was: FileContent, now: FileContent) -> float:
        if was.data == now.data:
            return 1
        return similarity(was.text, now.text) if compares_text and was.text and now.text else 0

    for path in sorted(new):
        scores = {each: likeness(old[each], new[path]) for each in gone if path in added}
        if scores and max(scores.values()) >= _RENAMED:
            gone.remove(before := max(scores, key=scores.__getitem__))
            yield before, path
        else:
            yield path if path in old else "", path
    yield from ((path, "") for path in gone)


def _edited(
    found: PartList,
    old_path: str,
    old: FileContent,
    new: FileContent,
    prompts: Set[str],
    keys: KeyFilter | None,
) -> Render[Files]:
    path = fixed(found.file)
    if old_path != found.file and not keys:
        path = either(found.add((1, 1), "", "", f"renamed from {old_path}"), found.file, old_path)
    first = len(found.parts)
    text = _split_text(found, old.text, new.text, found.file in prompts, keys)
    if not keys and old != new and (len(found.parts) == first or old[1:] != new[1:]):
        del found.parts[first:]
        what = "the whole file" if old.data != new.data else "the file's mode"
        found.add((1, 1), "", "", what)
    own = set(found.parts[first:])

    def render(reverted: Set[DiffPart]) -> Files:
        content = new
        if own and own <= reverted and not keys:
            content = old
        elif text and not own.isdisjoint(reverted):
            content = new._replace(data=text(reverted).encode(errors="surrogateescape"))
        return {path(reverted): content}

    return render


def _split_text(
    found: PartList, old: str | None, new: str | None, is_prompt: bool, keys: KeyFilter | None
) -> Render[str] | None:
    if old is None or new is None or old == new or _LOCK_FILE.search(found.file):
        return None
    suffix = PurePosixPath(found.file).suffix.lower()
    if keys or (suffix in _DATA and not is_prompt):
        split = split_keys(found, old, new, keys or (lambda _: True))
        if split or keys:
            return split
    if is_prompt or suffix in _PROSE:
        return split_prose(found, old, new, lines_in(new))
    return split_code(found, old, new)
