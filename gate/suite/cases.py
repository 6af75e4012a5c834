"""Turning what was written into cases, each bound to its world."""

from dataclasses import replace
from typing import Any

from gate.errors import Location, Problem
from gate.records.base import SetName
from gate.records.case import BoundCase, Case, public_id
from gate.records.checks import Check, PythonCheck, Role, walk
from gate.records.world import World
from gate.suite.config import Rules
from gate.suite.reading import Reading, code_file
from gate.suite.shapes import salvage, wrong_kind
from gate.suite.worlds import judges_itself, staging_problems
from gate.syntax.located import Document

_ROLES: tuple[Role, ...] = ("expect", "must_not")
_TEXTS = ("id", "input", "type", "origin", "notes")
_SPARE = {"id": "?", "input": ""}


class Binder:
    """Binds cases one at a time, adding what is wrong with each to the reading's problems."""

    def __init__(self, reading: Reading, rules: Rules) -> None:
        self._reading, self._rules, self._problems = reading, rules, reading.problems
        self._world = (rules.config and rules.config.world) or World()
        self._first: dict[str, Location] = {}
        self._worlds: dict[int, World] = {}

    def bind(self, written: Document, set_name: SetName) -> BoundCase | None:
        """The case, unless it or the config is too faulty to make one."""
        if not isinstance(written.data, dict):
            self._problems.add(written.placed(wrong_kind("a case", "a mapping", written.data)))
            return None
        data = _tidied(written)
        draft = data.pop("draft", False) not in (False, "no", "false", "FALSE", "False")
        if draft:
            advice = 'write what should have happened in "expect" or "must_not", and remove "draft"'
            self._problems.add(
                written.placed(Problem("draft", "this case is a draft", advice), "draft")
            )
        named = data.pop("world", None) is not None
        world = self._reading.world(written.part("world")) if named else self._world
        checks = {role: self._rules.phrases.read_all(written, role) for role in _ROLES}
        unchecked = not any(data.get(role) for role in _ROLES)
        data |= {role: [check for check, _ in checks[role]] for role in _ROLES}
        case, faulty = salvage(Case, data, written, self._problems, _SPARE)
        if case and "id" not in faulty:
            self._claim(case.id, set_name, written)
        config = self._rules.config
        if not (case and world and config):
            return None
        self._worlds[id(world)] = world
        if unchecked and not (draft or judges_itself(world)) and faulty.isdisjoint(_ROLES):
            advice = 'add "expect" or "must_not", at the same depth as "input"'
            self._problems.add(
                written.placed(Problem("no-checks", "this case has no check", advice))
            )
        if not faulty:
            self._problems.place(staging_problems(case, world, config), written)
        for role in _ROLES:
            for check, place in checks[role]:
                self._examine(check, place)
        public, root = public_id(case.id, set_name), self._reading.root
        return BoundCase(public, set_name, case, world, config, root, written.locate())

    def finish(self) -> None:
        """Check the config's own checks, now that every world is known."""
        for check, place in self._rules.must_not:
            self._examine(check, place)

    def _examine(self, check: Check, place: Document) -> bool:
        """Whether all the code that a check names is inside the repository."""
        files = [code_file(part.python) for part in walk(check) if isinstance(part, PythonCheck)]
        return all(self._reading.stays_inside(file, place, ()) for file in files)

    def _claim(self, case_id: str, set_name: SetName, written: Document) -> None:
        if not case_id.isprintable():
            problem = Problem("bad-id", "the id holds a line break or an invisible character")
            self._problems.add(written.placed(replace(problem, help="type it again"), "id"))
        where = written.locate("id")
        for name in {case_id, public_id(case_id, set_name)}:
            if (first := self._first.setdefault(name, where)) is not where:
                message = f'the id "{case_id}" is already used at {first}'
                self._problems.add(Problem("duplicate-id", message, "give each its own id", where))
                break


def _tidied(written: Document) -> dict[str, Any]:
    """A case's data without empty keys, and with `id: 7` and its like as the text it was."""

    def text(value: Any, *path: Any) -> Any:
        return written.spelling(*path) or str(value) if isinstance(value, int | float) else value

    data = {key: value for key, value in written.data.items() if value is not None}
    for key in _TEXTS:
        if key in data:
            data[key] = text(data[key], key)
    if isinstance(data.get("id"), str):
        data["id"] = data["id"].strip()
    if isinstance(data.get("tags"), list):
        data["tags"] = [text(tag, "tags", index) for index, tag in enumerate(data["tags"])]
    return data
