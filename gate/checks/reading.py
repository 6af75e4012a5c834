"""Reading any check: which reader serves which kind, and how checks combine."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from gate.checks import answers, calls, conduct, facts, outcomes, speech
from gate.checks.logic import every, negated, some
from gate.checks.scene import Reading, Scene
from gate.errors import Unmeasured
from gate.records import checks as c

Reader = Callable[[Any, Scene], Reading]
"""Reads one kind of check. It raises `Unmeasured`, or says so itself, when it cannot."""

_READERS: dict[str, Reader] = {
    "decision": outcomes.read_decision,
    "state": outcomes.read_state,
    "escalated": outcomes.read_escalated,
    "ending": outcomes.read_ending,
    "call": calls.read_call,
    "calls": calls.read_calls,
    "recovered": conduct.read_recovered,
    "looped": conduct.read_looped,
    "route": conduct.read_route,
    "usage": conduct.read_usage,
    "reply": speech.read_reply,
    "asked": speech.read_asked,
    "cited": speech.read_cited,
    "named_tool": speech.read_named_tool,
    "language": speech.read_language,
    "answer": answers.read_answer,
    "invented": facts.read_invented,
}
_YES_OR_NO = frozenset({"asked", "escalated", "recovered", "invented", "named_tool", "looped"})


def _addressed(check: c.Check, scene: Scene) -> Scene:
    return scene if check.turn is None else replace(scene, turn=check.turn)


def expected_calls(checks: list[c.Check], scene: Scene) -> Iterator[tuple[c.CallCheck, Scene]]:
    """The plain `call` checks that must all hold, in order, each of which needs its own call."""
    for check in checks:
        if isinstance(check, c.AllOfCheck):
            yield from expected_calls(check.all_of, _addressed(check, scene))
        elif isinstance(check, c.CallCheck) and calls.is_plain(check):
            yield check, _addressed(check, scene)


class Readers:
    """Reads checks. `outside` serves the kinds that need a process or a model."""

    def __init__(self, outside: Mapping[str, Reader]) -> None:
        self._outside = outside

    def read_together(self, checks: list[c.Check], scene: Scene) -> list[Reading]:
        """Read checks that must all hold."""
        wanted = list(expected_calls(checks, scene))
        try:
            paired = calls.read_paired(wanted) if wanted else []
        except Unmeasured as error:
            paired = [Reading(None, str(error))] * len(wanted)
        queue = iter(paired)
        return [self._read_with(check, scene, queue) for check in checks]

    def _read_with(self, check: c.Check, scene: Scene, paired: Iterator[Reading]) -> Reading:
        if isinstance(check, c.AllOfCheck):
            inner = _addressed(check, scene)
            return every([self._read_with(part, inner, paired) for part in check.all_of])
        if isinstance(check, c.CallCheck) and calls.is_plain(check):
            return next(paired)
        return self.read(check, scene)

    def read(self, check: c.Check, scene: Scene) -> Reading:
        scene = _addressed(check, scene)
        if isinstance(check, c.NotCheck):
            return negated(
                self.read(check.negated, replace(scene, forbidding=not scene.forbidding))
            )
        if isinstance(check, c.AnyOfCheck):
            return some([self.read(part, scene) for part in check.any_of])
        if isinstance(check, c.AllOfCheck):
            return every(self.read_together(check.all_of, scene))
        if check.kind in self._outside and not (scene.finished or scene.forbidding):
            return Reading(None, "the trial did not finish")
        try:
            reading = (_READERS.get(check.kind) or self._outside[check.kind])(check, scene)
        except Unmeasured as error:
            return Reading(None, str(error))
        denied = check.kind in _YES_OR_NO and getattr(check, check.kind) is False
        return negated(reading) if denied else reading
