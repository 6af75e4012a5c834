"""The words for what recordings saved, and for how a change's requests differ from them."""

from collections.abc import Callable

from gate.records.recording import ReplaySummary, RequestDifference
from gate.records.result import Result
from gate.report.words import money
from gate.syntax.wording import counted, listed

_NAMES = 5
_CHANGING_ADVICE = (
    "If that changes from run to run, no recording can match: fix it under test, for example "
    "from a variable, the `seed` parameter or the case's input."
)


def savings(
    result: Result, quote: Callable[[str], str] = str, plain: Callable[[str], str] = str
) -> str:
    """Return which cases were replayed and what that saved, or nothing if none was."""
    replay = result.replay
    if not (replay and replay.cases):
        return ""
    names = [quote(case.id) for case in result.cases if case.replayed]
    which = f"{replay.cases:,} of {counted(len(result.cases), 'case')} ({listed(names, _NAMES)})"
    same = f"with the same requests and outcomes as in the baseline. {plain(_saved(replay))}"
    if len(names) == len(result.cases):
        return f"every case, {same}"
    return f"{which}, {same} The success rates are those of the other cases."


def live_cases(result: Result) -> str:
    """Return which cases the scorecard covers, or nothing if none was replayed."""
    if not (result.scorecard and any(case.replayed for case in result.cases)):
        return ""
    return f"the {counted(result.scorecard.overall.cases, 'case')} that ran live"


def _saved(replay: ReplaySummary) -> str:
    dollars = f" and {money(replay.cost)}" if replay.cost else ""
    return f"That saved about {counted(replay.calls, 'model call')}{dollars}."


def differences(
    result: Result, quote: Callable[[str], str] = str, plain: Callable[[str], str] = str
) -> list[str]:
    """Return a line for each way in which replays differed. `quote` and `plain` escape text."""
    found = result.replay.differences if result.replay else []
    return [_line(each, quote, plain) for each in found]


def _line(
    found: RequestDifference, quote: Callable[[str], str], plain: Callable[[str], str]
) -> str:
    cases = found.cases
    which = listed(map(quote, cases), 3) if len(cases) <= 3 else counted(len(cases), "case")
    line = f"{plain(found.where[:1].upper() + found.where[1:])}, in {which}"
    line += f": {quote(found.text)}" if found.text else "."
    if found.changing:
        line += f" Only {quote(found.changing)} or the like differs. {_CHANGING_ADVICE}"
    return line
