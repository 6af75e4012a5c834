"""Read checks, which are written either as mappings or as phrases that the config defines."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, cast

from gate.errors import Problem, closest
from gate.records.base import Record
from gate.records.checks import CHECKS, Check, kind_of, parts
from gate.suite.phrase_values import (
    PhrasePattern,
    generalised,
    phrase_pattern,
    plain_words,
    uses_vars,
    with_values,
    with_vars,
)
from gate.suite.problems import Problems
from gate.suite.shapes import build, wrong_kind
from gate.syntax import limits
from gate.syntax.lists import without_marker
from gate.syntax.located import Document

_NESTING = {"any_of": list, "all_of": list, "not": object}
_SUGGESTIONS = 100  # Finding the nearest phrase is slow, and nobody reads further.


@lru_cache(maxsize=4096)
def phrase_key(words: str) -> str:
    """Return a phrase's identity, which ignores letter case, spacing, quotes and a full stop."""
    return plain_words(words).casefold()


class _AnyCheck(Record):
    check: Check


class Phrasebook:
    """A reader of checks. Each phrase, and each distinct mapping, is built once and shared."""

    def __init__(self, phrases: Document | None, problems: Problems) -> None:
        """`phrases` is None if the config is unreadable. No phrase is then reported as unknown."""
        self._phrases, self._problems = phrases, problems
        self._names: dict[str, str] = {}
        self._built: dict[str, Check | None] = {}
        self._by_source: dict[str, Check] = {}
        self._patterns: list[PhrasePattern] = []
        self._by_words: dict[str, Check] = {}
        self._templates: dict[int, tuple[Check, Any]] = {}
        self._resolving: list[str] = []
        self._nesting = 0
        self._unknown: dict[str, Document] = {}
        for name in phrases.data if phrases else ():
            if phrases and (first := self._names.setdefault(phrase_key(name), name)) != name:
                message = f'"{name}" is the phrase "{first}" again: case and spacing do not count'
                problems.add(phrases.placed(Problem("duplicate-key", message, "remove one"), name))
            if phrases and "{" in name:
                with problems.catching(phrases.locate(name)):
                    self._patterns += filter(None, [phrase_pattern(name, phrases.data[name])])
        with_slots = {pattern.name for pattern in self._patterns}
        plain = [name for name in self._names.values() if name not in with_slots]
        for name in plain:  # A cell's list loses its numbering, so a numbered phrase must too.
            self._names.setdefault(phrase_key(without_marker(name)), name)
        self.checks = {name: check for name in plain if (check := self._get(name))}

    def knows(self, words: str) -> bool:
        return phrase_key(words) in self._names or any(one.match(words) for one in self._patterns)

    def definition(self, written: Document) -> Document:
        """Return where a check is defined: in the config for a phrase, or else where it is used.

        A phrase with values is a different check in each place, so it is defined where it is used.
        """
        while self._phrases and isinstance(written.data, str):
            name = self._names.get(phrase_key(written.data))
            if name is None or uses_vars(self._phrases.data[name]):
                break
            written = self._phrases.part(name)
        return written

    def with_vars(
        self, check: Check, variables: Mapping[str, Any], place: Document
    ) -> Check | None:
        """Return a check with a case's `vars` filled in, or None after adding its problems."""
        if id(check) not in self._templates:
            data = check.data()
            self._templates[id(check)] = check, data if uses_vars(data) else None
        if (data := self._templates[id(check)][1]) is None:
            return check
        with self._problems.catching(place.locate()):
            return self.read(_at(place, with_vars(data, variables)))
        return None

    def read_all(self, owner: Document, role: str) -> list[tuple[Check, Document]]:
        """Return the valid checks in the list under the key `role`, each with its document."""
        items = owner.data.get(role)
        if not isinstance(items, list):
            if items is not None:
                self._problems.add(owner.placed(wrong_kind(f'"{role}"', "a list", items), role))
            return []
        listed = owner.part(role)
        written = [listed.part(index) for index in range(len(items))]
        return [(check, part) for part in written if (check := self.read(part))]

    def read(self, written: Document) -> Check | None:
        """Return the check, or None after adding its problems."""
        data = written.data
        if isinstance(data, str):
            return self._look_up(written)
        key = repr(data)
        if check := self._by_source.get(key) or self._build(written):
            self._by_source[key] = check
        return check

    def _build(self, written: Document) -> Check | None:
        data = written.data
        if not (kind := kind_of(data)):
            outer = Document(None, lambda path: written.find(written.prefix))
            build(_AnyCheck, {"check": data}, outer, self._problems)
            return None
        if kind in _NESTING and isinstance(data[kind], _NESTING[kind]):
            self._nesting += 1
            if kind == "not":
                inner: Any = self.read(written.part(kind))
                all_read = inner is not None
            else:
                inner = [check for check, _ in self.read_all(written, kind)]
                all_read = len(inner) == len(data[kind])
            self._nesting -= 1
            if not all_read:
                return None
            data = data | {kind: inner}
        return cast("Check | None", build(CHECKS[kind], data, written, self._problems))

    def _look_up(self, written: Document) -> Check | None:
        name = self._names.get(phrase_key(written.data))
        fitting = [] if name else [one for one in self._patterns if one.match(written.data)]
        fitting.sort(key=lambda pattern: -pattern.fixed)
        name = fitting[0].name if fitting else name
        too_long = max(len(self._resolving), self._nesting) > limits.DEPTH
        if name is not None and (name in self._resolving or too_long):
            message = f'the phrase "{name}" is defined by itself, or by too long a chain of others'
            self._problems.add(written.placed(Problem("circular-phrase", message, "spell it out")))
        elif len(fitting) > 1 and fitting[0].fixed == fitting[1].fixed:
            message = f'"{written.data}" fits both "{name}" and "{fitting[1].name}"'
            self._problems.add(written.placed(Problem("ambiguous-phrase", message, "reword one")))
        elif fitting:
            return self._fill(fitting[0], written)
        elif name is not None:
            return self._get(name)
        elif self._phrases and self._problems.is_concealing:
            self._problems.add(written.placed(Problem("unknown-phrase", "")))
        elif self._phrases:
            self._unknown.setdefault(phrase_key(written.data), written)
        return None

    def _get(self, name: str) -> Check | None:
        if name not in self._built and self._phrases:
            self._built[name] = self._define(name, name, self._phrases.part(name))
        return self._built[name]

    def _fill(self, pattern: PhrasePattern, written: Document) -> Check | None:
        """Return the check that a phrase with values stands for."""
        words = plain_words(written.data)
        if words not in self._by_words and self._phrases:
            with self._problems.catching(written.locate()):
                data = with_values(self._phrases.data[pattern.name], pattern.match(words) or {})
                if check := self._define(pattern.name, words, _at(written, data)):
                    self._by_words[words] = check
        return self._by_words.get(words)

    def _define(self, name: str, words: str, written: Document) -> Check | None:
        """Return the check that `written` defines for the phrase `name`. Reports quote `words`."""
        self._resolving.append(name)
        check = self.read(written)
        self._resolving.pop()
        if check and (limit := _limit_passed(check)):
            check = None
            error = limits.too_much("this phrase", limit, "simplify it", written.locate())
            self._problems.add(*error.problems)
        if check and not (isinstance(written.data, dict) and check.says):
            check = check.model_copy(update={"says": words})
        return check

    def report_unknown(self) -> None:
        """Report each undefined phrase once. The last report has the lines to add to the config."""
        unknown = [(" ".join(one.data.split()), one) for one in self._unknown.values()]
        lines = "".join(dict.fromkeys(f"\n  {_suggestion(words)}" for words, _ in unknown))
        for number, (words, written) in enumerate(unknown, 1):
            near = closest(words, self._names.values()) if number <= _SUGGESTIONS else None
            advice = f'did you mean "{near}"? If not, ' if near else ""
            if number < len(unknown):
                advice += 'add it to "phrases" in the config, as below'
            else:
                advice += f"add this to the config, with the check that is meant:\nphrases:{lines}"
            message = f'"{words}" is not one of the config\'s phrases'
            self._problems.add(written.placed(Problem("unknown-phrase", message, advice)))
        self._unknown.clear()


def _limit_passed(check: Check) -> str | None:
    """Return the limit that a check is past, counting the phrases that it uses, or None."""
    level, count = [check], 0
    for _ in range(limits.DEPTH):
        count += len(level)
        if count > limits.CHECKS_IN_A_PHRASE:
            return f"{limits.CHECKS_IN_A_PHRASE:,} checks"
        if not (level := [part for each in level for part in parts(each)]):
            return None
    return f"{limits.DEPTH} levels"


def _at(place: Document, data: Any) -> Document:
    """Return a document of `data`, all of which is located at `place`."""
    return Document(data, lambda _: place.find(place.prefix))


def _suggestion(words: str) -> str:
    """Return the line that would define a phrase, with a place for its amount if it has one."""
    if general := generalised(words):
        name, matcher = general
        return f"{_as_key(name)}: {{call: TOOL_NAME, args: {{amount: {matcher}}}}}"
    return f"{_as_key(words)}: {{call: TOOL_NAME}}"


def _as_key(words: str) -> str:
    plain = re.fullmatch(r"[^\W\d][\w '-]*", words)
    return words if plain else json.dumps(words, ensure_ascii=False)
