"""Turning what was written into cases, each bound to its world."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gate.checks.context import ValidationContext
from gate.checks.kind import kind_for
from gate.checks.kinds.outcomes import decision_problems
from gate.checks.validation import check_problems
from gate.errors import Location, Problem
from gate.records.base import SetName
from gate.records.case import BoundCase, Case, public_id
from gate.records.checks import Check, PythonCheck, Role, walk
from gate.records.world import World
from gate.suite.agents import offer_problems
from gate.suite.config import Rules
from gate.suite.context import LoadContext, code_file
from gate.suite.shapes import salvage, wrong_kind
from gate.suite.worlds import judges_itself, staging_problems
from gate.syntax.located import Document, Steps
from gate.world.variation import varied

Found = list[tuple[Steps, Problem]]
Written = dict[Role, list[tuple[Check, Document]]]

_ROLES: tuple[Role, ...] = ("expect", "must_not")
_TEXTS = ("id", "input", "type", "origin", "notes")
_SPARE = {"id": "?", "input": ""}
_DRAFT = Problem(
    "draft",
    "this case is a draft",
    'write what should have happened under "expect" or "must_not", then remove "draft"',
)
_NO_CHECKS = Problem(
    "no-checks", "this case has no check", 'give it an "expect" or a "must_not" of its own'
)


class Binder:
    """Binds cases one at a time, adding what is wrong with each to the reading's problems."""

    def __init__(self, reading: LoadContext, rules: Rules) -> None:
        self._reading, self._rules, self._problems = reading, rules, reading.problems
        self._world = (rules.config and rules.config.world) or World()
        self._first: dict[str, Location] = {}
        self._worlds = {id(self._world): self._world}
        self._all_worlds_read = True
        self._sound: dict[tuple[int, Role, int], Check] = {}

    def bind(self, written: Document, set_name: SetName) -> BoundCase | None:
        """The case, unless it or the config is too faulty to make one."""
        if not isinstance(written.data, dict):
            self._problems.add(written.placed(wrong_kind("a case", "a mapping", written.data)))
            return None
        data = tidied(written)
        if draft := str(data.pop("draft", "no")).lower() not in ("no", "false"):
            self._problems.add(written.placed(_DRAFT, "draft"))
        self._problems.place(_misplaced(data), written)
        named = data.pop("world", None) is not None
        world = self._reading.world(written.part("world")) if named else self._world
        checks = {role: self._rules.phrases.read_all(written, role) for role in _ROLES}
        listed = sum(
            len(data[role]) if isinstance(data[role], list) else 1 for role in checks.keys() & data
        )
        data |= {role: [check for check, _ in checks[role]] for role in _ROLES}
        case, faulty = salvage(Case, data, written, self._problems, _SPARE)
        if case and "id" not in faulty:
            self._claim(case.id, set_name, written)
        config = self._rules.config
        self._all_worlds_read &= world is not None
        if not (case and world and config):
            return None
        self._worlds[id(world)] = world
        if not (listed or draft or judges_itself(world)) and faulty.isdisjoint(_ROLES):
            self._problems.add(written.placed(_NO_CHECKS))
        public, root = public_id(case.id, set_name), self._reading.root
        bound = BoundCase(public, set_name, case, world, config, root, written.locate())
        if faulty.isdisjoint(("vary", "world")):
            lost = sum(map(len, checks.values())) < listed
            self._examine(bound, written, checks, whole=not (faulty or lost))
        return bound

    def finish(self, complete: bool) -> None:
        """Check the config's own rules. Unless `complete`, some cases' worlds are unknown."""
        config, document, root = self._rules.config, self._rules.document, self._reading.root
        if not (config and document and self._all_worlds_read and (complete or config.world)):
            return
        if document.data.get("decision") is not None:
            found = self._in_every_world(lambda world: list(decision_problems(config, world)))
            self._problems.place(found, document.part("decision"))
        if complete:
            tools = {name for world in self._worlds.values() for name in world.tools}
            offers = offer_problems(config.agent, tools, self._world.tools)
            self._problems.place(offers, document.part("agent"))
        for check, place in self._rules.must_not:

            def faults(world: World, check: Check = check) -> Found:
                context = ValidationContext(None, world, config, root, "must_not")
                return list(check_problems(check, context))

            if self._code_is_inside(check, place):
                found = self._in_every_world(faults)
                self._problems.place(found, self._rules.phrases.definition(place))

    def _in_every_world(self, faults: Callable[[World], Found]) -> Found:
        """A rule of the whole gate is sound if it can match in any one of its worlds."""
        found: list[Found] = []
        for world in self._worlds.values():
            found.append(faults(world))
            if not found[-1]:
                return []
        # The config's world speaks for all, since one that a held-out case names is secret.
        return found[0]

    def _examine(self, bound: BoundCase, written: Document, checks: Written, whole: bool) -> None:
        """Run the hooks. A case that lost a faulty part is left out of what its checks are told."""
        case, world, config = bound.case, bound.world, bound.config
        staging = list(staging_problems(case, world, config))
        self._problems.place(staging if whole else [], written)
        if case.vary and staging:
            return
        case = varied(case, world, 0) if case.vary else case
        for role in _ROLES:
            for check, (_, place) in zip(getattr(case, role), checks[role], strict=True):
                key = id(check), role, id(world)
                if key in self._sound or not self._code_is_inside(check, place):
                    continue
                sound = self._examine_check(check, role, case if whole else None, bound, place)
                if sound and kind_for(check).case_independent and check.turn is None:
                    self._sound[key] = check

    def _examine_check(
        self, check: Check, role: Role, case: Case | None, bound: BoundCase, place: Document
    ) -> bool:
        world, config, root = bound.world, bound.config, bound.root
        context = ValidationContext(case, world, config, root, role, judges_itself(world))
        if not (found := list(check_problems(check, context))):
            return True
        if isinstance(place.data, str) and not self._problems.is_concealing:
            # A fault of the phrase itself is told once, where it is defined.
            general = list(check_problems(check, replace(context, case=None)))
            definition = self._rules.phrases.definition(place)
            self._problems.place([one for one in found if one in general], definition)
            found = [one for one in found if one not in general]
        self._problems.place(found, place)
        return False

    def _code_is_inside(self, check: Check, place: Document) -> bool:
        files = [code_file(part.python) for part in walk(check) if isinstance(part, PythonCheck)]
        return all(self._reading.stays_inside(file, place, ()) for file in files)

    def _claim(self, case_id: str, set_name: SetName, written: Document) -> None:
        where = written.locate("id")
        if not case_id.isprintable():
            message = "the id holds a line break or an invisible character"
            self._problems.add(Problem("bad-id", message, "type it again", where))
        for name in (case_id, public_id(case_id, set_name)):
            if (first := self._first.setdefault(name, where)) is not where:
                message = f'the id "{case_id}" is already used at {first}'
                self._problems.add(Problem("duplicate-id", message, "give each its own id", where))
                break


def _misplaced(data: dict[str, Any]) -> Found:
    """Checks that one indent too many has turned into free data, where they would never run."""
    advice = 'indent it like "input"; if it is data, give it another name'
    return [
        ((key, role), Problem("misplaced-key", f'"{role}" is inside "{key}"', advice))
        for key in ("vars", "state", "params", "vary")
        if isinstance(data.get(key), dict)
        for role in _ROLES
        if isinstance(data[key].get(role), list)
    ]


def tidied(written: Document) -> dict[str, Any]:
    """A case's data without empty keys, and with `id: 1.10` and its like as the text it was."""

    def text(value: Any, *path: Any) -> Any:
        if isinstance(value, int | float):
            return written.spelling(*path) or str(value)
        return value

    data = {key: value for key, value in written.data.items() if value is not None}
    for key in _TEXTS:
        if key in data:
            data[key] = text(data[key], key)
    if isinstance(data.get("id"), str):
        data["id"] = data["id"].strip()
    for key in ("tags", "turns"):
        if isinstance(data.get(key), list):
            data[key] = [text(item, key, index) for index, item in enumerate(data[key])]
    return data
