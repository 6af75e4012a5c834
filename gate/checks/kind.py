"""`CheckKind`, which holds all the behaviour of one kind of check, and how kinds are found."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gate.checks import kinds
from gate.checks.context import CheckContext, ValidationContext
from gate.checks.evaluation import Evaluation
from gate.records.case import BoundCase
from gate.records.checks import BaseCheck, Check
from gate.records.config import Config
from gate.syntax.located import PathProblems

C = TypeVar("C", bound=BaseCheck)


def always(check: Check, context: object) -> bool:
    return True


def never(check: Check, context: object) -> bool:
    return False


def when_expected(check: Check, context: CheckContext) -> bool:
    """Return True for a check under `expect`, and False for one under `must_not`."""
    return not context.forbidding


def _no_tools(check: Check, config: Config) -> Iterable[str]:
    return ()


def _no_problems(check: Check, context: ValidationContext) -> PathProblems:
    return iter(())


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckKind(Generic[C]):
    """How one kind of check is validated, evaluated and described.

    To add a kind, define its record in `gate/records/checks.py`, and assign a `CheckKind` to a
    top-level name in any module of `gate/checks/kinds/`. Only the first three fields are required.
    """

    record: type[C]
    evaluate: Callable[[C, CheckContext], Evaluation]
    """Returns whether the check holds for a trial. Raising `Unmeasured` makes it unknown."""
    describe: Callable[[C], str]
    """Returns the check as a short phrase that can follow both "expected:" and "must not:"."""
    validate: Callable[[C, ValidationContext], PathProblems] = _no_problems
    """Yields each mistake that can be found before a trial is run, with its path in the check."""

    validate_top_level: Callable[[Check, ValidationContext], PathProblems] = _no_problems
    """Like `validate`, but called once with each top-level check that is or contains this kind."""
    is_outcome: Callable[[C, CheckContext], bool] = never
    """Whether the scorecard counts the check towards the outcome rather than the process."""
    needs_real_agent: Callable[[C, BoundCase], bool] = never
    """Whether a scripted reference solution cannot satisfy it, so `gate validate` leaves it out."""
    tools: Callable[[C, Config], Iterable[str]] = _no_tools
    """Returns the tools that the check names, each of which the agent must have."""
    false_negates: bool = False
    """`KIND: false` means the opposite of `KIND: true`. `evaluate` handles only the latter."""
    whole_trial: bool = False
    """It looks at the end of the trial, so it cannot have a `turn`."""
    expensive: bool = False
    """It runs a process or a model, so an unfinished trial evaluates it only as a must-not."""
    holds_code: bool = False
    """Its values are source code, in which `{{name}}` need not be a template."""
    case_independent: bool = False
    """`validate` ignores the case, so cases that share the check and a world validate it once."""


@functools.cache
def all_kinds() -> dict[str, CheckKind[Any]]:
    """Import every module in `gate/checks/kinds/`, and return their kinds by name."""
    found: dict[str, CheckKind[Any]] = {}
    for module in pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}."):
        for kind in vars(importlib.import_module(module.name)).values():
            if isinstance(kind, CheckKind) and found.setdefault(kind.record.kind, kind) is not kind:
                raise TypeError(f"gate/checks/kinds/ has two CheckKinds for {kind.record.__name__}")
    return found


def kind_for(check: Check | type[Check]) -> CheckKind[Any]:
    """Return the `CheckKind` of a check, or of a record class."""
    try:
        return all_kinds()[check.kind]
    except KeyError:
        raise NotImplementedError(
            f'the check "{check.kind}" has a record but no behaviour: '
            "assign a CheckKind for it to a top-level name in a module of gate/checks/kinds/"
        ) from None
