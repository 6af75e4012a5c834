"""Build and validate cases from their documents, and bind each to its world."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from gate.checks.context import ValidationContext
from gate.checks.kind import kind_for
from gate.checks.kinds.decisions import decision_problems
from gate.checks.validation import check_problems
from gate.errors import Location, Problem
from gate.records.base import SetName
from gate.records.case import BoundCase, Case, public_id
from gate.records.checks import Check, PythonCheck, Role, RunCheck, SkillCheck, of_kind, walk
from gate.records.world import World
from gate.suite.agents import offer_problems
from gate.suite.coding import turn_problems
from gate.suite.config import Rules
from gate.suite.context import LoadContext, code_file
from gate.suite.proxies import stand_in_problems
from gate.suite.shapes import salvage, wrong_kind
from gate.suite.workspaces import CheckFiles, agent_problems_with, skill_names, unknown_skills
from gate.suite.worlds import judges_itself, staging_problems
from gate.syntax.located import Document, Steps
from gate.world.variation import varied

_ProblemList = list[tuple[Steps, Problem]]
_ChecksByRole = dict[Role, list[tuple[Check, Document]]]

_ROLES: tuple[Role, ...] = ("expect", "must_not")
_TEXT_KEYS = ("id", "input", "type", "origin", "notes")
_PLACEHOLDERS = {"id": "?", "input": ""}
_DRAFT = Problem(
    "draft",
    "this case is a draft",
    'write what should have happened under "expect" or "must_not", then remove "draft"',
)
_NO_CHECKS = Problem(
    "no-checks", "this case has no check", 'give it an "expect" or a "must_not" of its own'
)


class Binder:
    """A builder of `BoundCase`s. It adds each case's problems to those of the `LoadContext`."""

    def __init__(self, context: LoadContext, rules: Rules) -> None:
        self._context, self._rules, self._problems = context, rules, context.problems
        self._world = (rules.config and rules.config.world) or World()
        self._first: dict[str, Location] = {}
        self._worlds = {id(self._world): self._world}
        self._all_worlds_read = True
        self._check_files = CheckFiles(context.folder)
        self._known_valid: dict[tuple[int, Role, int], Check] = {}

    def bind(self, written: Document, set_name: SetName) -> BoundCase | None:
        """Return the bound case, or None if it or the config has errors that prevent that."""
        if not isinstance(written.data, dict):
            self._problems.add(written.placed(wrong_kind("a case", "a mapping", written.data)))
            return None
        data = tidied(written)
        if draft := str(data.pop("draft", "no")).lower() not in ("no", "false"):
            self._problems.add(written.placed(_DRAFT, "draft"))
        self._problems.place(_misplaced(data), written)
        named = data.pop("world", None) is not None
        world = self._context.world(written.part("world")) if named else self._world
        checks = {role: self._rules.phrases.read_all(written, role) for role in _ROLES}
        listed = sum(
            len(data[role]) if isinstance(data[role], list) else 1 for role in checks.keys() & data
        )
        if world and not data.get("vary") and isinstance(own := data.get("vars", {}), dict):
            checks = {role: self._with_vars(checks[role], world, own) for role in _ROLES}
        data |= self._context.data_files.resolved(written)
        data |= {role: [check for check, _ in checks[role]] for role in _ROLES}
        case, faulty = salvage(Case, data, written, self._problems, _PLACEHOLDERS)
        if case and "id" not in faulty:
            self._register_id(case.id, set_name, written)
        config = self._rules.config
        self._all_worlds_read &= world is not None
        if not (case and world and config):
            return None
        self._worlds[id(world)] = world
        if not (listed or draft or judges_itself(world)) and faulty.isdisjoint(_ROLES):
            self._problems.add(written.placed(_NO_CHECKS))
        public, root = public_id(case.id, set_name), self._context.root
        bound = BoundCase(public, set_name, case, world, config, root, written.locate())
        if faulty.isdisjoint(("vary", "world")):
            lost = sum(map(len, checks.values())) < listed
            self._validate_case(bound, written, checks, intact=not (faulty or lost))
        return bound

    def finish(self, complete: bool) -> None:
        """Validate the config's own rules. `complete` is False if some cases were not read."""
        config, document, root = self._rules.config, self._rules.document, self._context.root
        if not (config and document and self._all_worlds_read and (complete or config.world)):
            return
        if document.data.get("decision") is not None:
            found = self._in_every_world(lambda world: list(decision_problems(config, world)))
            self._problems.place(found, document.part("decision"))
        if complete:
            tools = {name for world in self._worlds.values() for name in world.tools}
            offers = offer_problems(config.agent, tools, self._world.tools)
            self._problems.place(offers, document.part("agent"))
            self._problems.place(stand_in_problems(config.agent, tools), document.part("agent"))
        for check, place in self._rules.must_not:

            def find_problems(world: World, check: Check = check) -> _ProblemList:
                context = ValidationContext(None, world, config, root, "must_not")
                return list(check_problems(check, context))

            if self._code_is_inside(check, place):
                found = self._in_every_world(find_problems)
                self._problems.place(found, self._rules.phrases.definition(place))
            self._warn_of_skills(check, place)
        for problem in self._check_files.exposed(config.agent, self._worlds.values()):
            self._problems.add(document.placed(problem))
        self._problems.place(agent_problems_with(self._worlds.values(), config.agent), document)

    def _warn_of_skills(self, check: Check, place: Document) -> None:
        if skills := of_kind(SkillCheck, [check]):
            self._problems.place(unknown_skills(skills, self._skills), place)

    @cached_property
    def _skills(self) -> set[str]:
        assert self._rules.config
        return skill_names(self._context.root, self._rules.config.agent)

    def _with_vars(
        self, checks: list[tuple[Check, Document]], world: World, own: dict[str, Any]
    ) -> list[tuple[Check, Document]]:
        """Return the checks with a case's `vars` filled in, without those that cannot be."""
        fill, variables = self._rules.phrases.with_vars, world.vars | own
        return [
            (filled, place) for check, place in checks if (filled := fill(check, variables, place))
        ]

    def _in_every_world(self, find_problems: Callable[[World], _ProblemList]) -> _ProblemList:
        """Return a suite-wide rule's problems, or none if it is valid in at least one world."""
        found: list[_ProblemList] = []
        for world in self._worlds.values():
            found.append(find_problems(world))
            if not found[-1]:
                return []
        # Report only the config's world, because one that a held-out case names is secret.
        return found[0]

    def _validate_case(
        self, bound: BoundCase, written: Document, checks: _ChecksByRole, intact: bool
    ) -> None:
        """Validate a case's setup and checks.

        If an invalid part of it was dropped, it is not `intact`. Its checks are then validated
        without the case, to avoid follow-on errors.
        """
        case, world, config = bound.case, bound.world, bound.config
        staging = [*staging_problems(case, world, config), *turn_problems(case, config.agent)]
        self._problems.place(staging if intact else [], written)
        if case.vary and staging:
            return
        case = varied(case, world, 0) if case.vary else case
        for role in _ROLES:
            for check, (_, place) in zip(getattr(case, role), checks[role], strict=True):
                key = id(check), role, id(world)
                if key in self._known_valid or not self._code_is_inside(check, place):
                    continue
                self._warn_of_skills(check, place)
                is_valid = self._validate_check(check, role, case if intact else None, bound, place)
                if is_valid and kind_for(check).case_independent and check.turn is None:
                    self._known_valid[key] = check

    def _validate_check(
        self, check: Check, role: Role, case: Case | None, bound: BoundCase, place: Document
    ) -> bool:
        world, config, root = bound.world, bound.config, bound.root
        context = ValidationContext(case, world, config, root, role, judges_itself(world))
        if not (found := list(check_problems(check, context))):
            return True
        if isinstance(place.data, str) and not self._problems.is_concealing:
            # A problem in the phrase itself is reported once, where it is defined.
            general = list(check_problems(check, context._replace(case=None)))
            definition = self._rules.phrases.definition(place)
            self._problems.place([one for one in found if one in general], definition)
            found = [one for one in found if one not in general]
        self._problems.place(found, place)
        return False

    def _code_is_inside(self, check: Check, place: Document) -> bool:
        files = [code_file(part.python) for part in walk(check) if isinstance(part, PythonCheck)]
        errors = self._problems.errors
        for entry in (entry for part in of_kind(RunCheck, [check]) for entry in part.files):
            with self._problems.catching(place.locate()):
                self._check_files.read(entry)
        is_inside = all(self._context.stays_inside(file, place, ()) for file in files)
        if is_inside:
            self._check_files.add_code(files)
        return is_inside and self._problems.errors == errors

    def _register_id(self, case_id: str, set_name: SetName, written: Document) -> None:
        where = written.locate("id")
        if not case_id.isprintable():
            message = "the id holds a line break or an invisible character"
            self._problems.add(Problem("bad-id", message, "type it again", where))
        for name in (case_id, public_id(case_id, set_name)):
            if (first := self._first.setdefault(name, where)) is not where:
                message = f'the id "{case_id}" is already used at {first}'
                self._problems.add(Problem("duplicate-id", message, "give each its own id", where))
                break


def _misplaced(data: dict[str, Any]) -> _ProblemList:
    """Find checks that are indented too far, which makes them data that would never be run."""
    advice = 'indent it like "input"; if it is data, give it another name'
    return [
        ((key, role), Problem("misplaced-key", f'"{role}" is inside "{key}"', advice))
        for key in ("vars", "state", "params", "vary")
        if isinstance(data.get(key), dict)
        for role in _ROLES
        if isinstance(data[key].get(role), list)
    ]


def tidied(written: Document) -> dict[str, Any]:
    """Return a case's data without empty keys, and with numbers such as `id: 1.10` kept as text."""

    def text(value: Any, *path: Any) -> Any:
        if isinstance(value, int | float):
            return written.spelling(*path) or str(value)
        return value

    data = {key: value for key, value in written.data.items() if value is not None}
    for key in _TEXT_KEYS:
        if key in data:
            data[key] = text(data[key], key)
    if isinstance(data.get("id"), str):
        data["id"] = data["id"].strip()
    for key in ("tags", "turns"):
        if isinstance(data.get(key), list):
            data[key] = [text(item, key, index) for index, item in enumerate(data[key])]
    return data
