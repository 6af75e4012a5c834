"""Seeded variation: one case, with other names, dates and starting state in each trial."""

import dataclasses
import random
from datetime import date, timedelta
from typing import Any, get_args

from gate.errors import Unmeasured
from gate.records.base import Record
from gate.records.case import BoundCase, Case
from gate.records.world import World
from gate.syntax.scope import Scope, Values
from gate.syntax.template_errors import TemplateFault
from gate.syntax.template_values import as_text
from gate.syntax.templates import compile_value
from gate.syntax.trees import Step
from gate.world.start import start_values

# A rubric is calibrated for its exact text, and the files of `run` are in the fingerprint.
_NEVER_VARIED = {"id", "type", "tags", "vary", "origin", "notes", "rubric", "files"}


class VariationFault(Exception):
    """A template in a case is broken, at `path` inside the case."""

    def __init__(self, path: tuple[Step, ...], fault: TemplateFault) -> None:
        super().__init__(f"{'.'.join(map(str, path))}: {fault}")
        self.path, self.fault = path, fault


def instantiate(case: BoundCase, seed: int) -> BoundCase:
    """Return the case with its `vary` values drawn from `seed`, or unchanged if it has none."""
    if not case.case.vary:
        return case
    try:
        return dataclasses.replace(case, case=varied(case.case, case.world, seed))
    except VariationFault as fault:
        raise Unmeasured(f"the case's variation is broken, at {fault}") from None


def varied(case: Case, world: World, seed: int) -> Case:
    """Draw the case's values and fill them in everywhere. Raises `VariationFault`."""
    start = start_values(case, world)
    drawn: dict[str, Any] = {}
    for name, source in case.vary.items():
        try:
            drawn[name] = _draw(source, random.Random(f"{seed}:{name}"), start | drawn)
        except TemplateFault as fault:
            raise VariationFault(("vary", name), fault) from None
    # Checks must read the same `vars` as the world will.
    own = _filled(case.vars, True, start | drawn, ("vars",)) | drawn
    filled = _filled_fields(case, start | {"vars": world.vars | own} | drawn, ())
    return case.model_copy(update=filled | {"vary": {}, "vars": own})


def _draw(source: Any, rng: random.Random, values: Values) -> Any:
    source = compile_value(source, Scope.of(*values))(values)
    if isinstance(source, list):
        if not source:
            raise TemplateFault("there is nothing to choose from")
        return rng.choice(source)
    if not isinstance(source, dict):
        return source
    low, high = source.get("min"), source.get("max")
    try:
        if len(source) == 2 and isinstance(low, str) and isinstance(high, str):
            first, last = date.fromisoformat(low), date.fromisoformat(high)
            return (first + timedelta(days=rng.randint(0, (last - first).days))).isoformat()
        if len(source) == 2 and isinstance(low, int) and isinstance(high, int):
            return rng.randint(low, high)
    except ValueError:
        pass
    advice = "write {min: 1, max: 30} or {min: 2026-03-02, max: 2026-03-27}, or give a list"
    raise TemplateFault(
        "a range needs two whole numbers or two dates, with min no greater than max", advice
    )


def _filled_fields(record: Record, values: Values, path: tuple[Step, ...]) -> dict[str, Any]:
    filled = {}
    for name in sorted(record.model_fields_set - _NEVER_VARIED - {"vars"}):
        field = type(record).model_fields[name]
        where = (*path, field.alias or name)
        filled[name] = _filled(
            getattr(record, name), _takes_any_json(field.annotation), values, where
        )
    return filled


def _takes_any_json(annotation: Any) -> bool:
    """Return whether a field takes any JSON, so that its templates need not give text."""
    return annotation is Any or any(map(_takes_any_json, get_args(annotation)))


def _filled(value: Any, any_json: bool, values: Values, path: tuple[Step, ...]) -> Any:
    if isinstance(value, Record):
        return value.model_copy(update=_filled_fields(value, values, path))
    if isinstance(value, list):
        return [_filled(item, any_json, values, (*path, index)) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {
            _filled(key, False, values, (*path, key)): _filled(item, any_json, values, (*path, key))
            for key, item in value.items()
        }
    if not (isinstance(value, str) and "{{" in value):
        return value
    try:
        result = compile_value(value, Scope.of(*values))(values)
    except TemplateFault as fault:
        raise VariationFault(path, fault) from None
    return result if any_json else as_text(result)
