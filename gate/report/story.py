"""One trial in the terminal: its checks, its span tree, and how it differs from a passing one."""

import json
from typing import Any

from gate.records.result import CaseResult
from gate.records.trace import Trace
from gate.records.trial import Outcome, Trial
from gate.report import steps, words
from gate.report.contrast import Contrast, contrast, worst_first
from gate.report.screen import Screen, Tone
from gate.syntax.wording import listed, shortened

_TONES: dict[Outcome, Tone] = {"violation": "bad", "fail": "bad", "error": "warn", "pass": "good"}
_MARKS: dict[str, Tone] = {"✓": "good", "✗": "bad", "?": "warn"}
_SIGNS: dict[str, Tone] = {"-": "bad", "+": "good", " ": "faint"}
_BRIEF = 240
_DEEPEST = 8
_LISTED = 40


def draw_case(screen: Screen, case: CaseResult, trials: list[Trial]) -> None:
    """The case's standing, and each trial's outcome under the number that selects it."""
    screen.add(f"{case.id}: {case.status}, {words.counts(case)}", "strong")
    facts = [case.set, case.type, *(f"#{tag}" for tag in case.tags), case.change, case.location]
    screen.add(" · ".join(str(fact) for fact in facts if fact), "faint")
    screen.add(case.note)
    if len(trials) > 1:
        screen.gap()
        for side in dict.fromkeys(map(words.side, trials)):
            numbered = [(n, t) for n, t in enumerate(trials, 1) if words.side(t) == side]
            outcomes = listed([f"#{n}\N{NO-BREAK SPACE}{t.outcome}" for n, t in numbered], _LISTED)
            screen.add(f"Trials of {side}: {outcomes}", rest="  ")


def draw_trial(screen: Screen, trials: list[Trial], place: int, *, full: bool) -> None:
    """The trial at `place` among its case's. Unless `full`, long values are cut."""
    trial = trials[place]
    trace, facts = trial.trace, [words.side(trial), *words.usage(trial)]
    screen.gap()
    screen.add(f"Trial {place + 1}: {trial.outcome} ({', '.join(facts)})", _TONES[trial.outcome])
    if trace.ending != "finished":
        screen.add(f"{trace.ending}: {trace.detail or trial.cause}", _TONES[trial.outcome], "  ")
    for check in worst_first(trial):
        mark, _, line = words.check_line(check).partition(" ")
        screen.add(line, _MARKS[mark], f"  {mark} ")
        if full or mark != "✓":
            screen.add(check.detail, first="      ")
    _tree(screen, trial, full)
    found = contrast(trial, trials)
    if found.reference:
        _difference(screen, found)
    _state(screen, found)
    if trace.stderr:
        _heading(screen, "Standard error")
        screen.add(trace.stderr if full else "\n".join(trace.stderr.split("\n")[-12:]), first="  ")


def _heading(screen: Screen, text: str) -> None:
    screen.gap()
    screen.add(text, "strong")


def _tree(screen: Screen, trial: Trial, full: bool) -> None:
    if trial.trace.spans:
        _heading(screen, "Trace")
    blamed = {check.span for check in trial.checks if check.outcome != "pass"}
    parents = {span.parent for span in trial.trace.spans}
    for follows, span in steps.tree(trial.trace):
        above = "".join("│  " if more else "   " for more in follows[-_DEEPEST:-1])
        below = above + ("│  " if follows[-1] else "   ")
        facts = words.span_usage(span)
        title = span.kind if span.name == span.kind else f"{span.kind} {span.name}"
        title += f"  ({', '.join(facts)})" * bool(facts) + "  ✗" * (span.id in blamed)
        tone: Tone = "bad" if span.id in blamed else "warn" if span.error else "strong"
        screen.add(title, tone, above + ("├─ " if follows[-1] else "└─ "), below)
        margin = below + ("│ " if span.id in parents else "  ")
        for label, data in steps.fields(span):
            # A model's messages repeat the spans above it, and its calls are the spans below.
            if full or span.kind != "model" or label in ("system", "params", "error"):
                screen.add(f"{label}{label and ': '}{_written(data, full)}", first=margin)


def _written(data: Any, full: bool) -> str:
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    return text if full else shortened(text, _BRIEF)


def _difference(screen: Screen, found: Contrast) -> None:
    _heading(screen, f"Against {found.other} (- there, + here)")
    screen.add(found.explain(), first="  ")
    for sign, number, span in found.diff() if found.fork is not None else []:
        line = shortened(steps.line(span), screen.width - 7) if sign == " " else steps.line(span)
        screen.add(line, _SIGNS[sign], f"{sign} {number:>2}  ")


def _state(screen: Screen, found: Contrast) -> None:
    sides: dict[str, Trace] = {found.other: found.reference.trace} if found.reference else {}
    sides["this trial"] = found.trial.trace
    if rows := steps.state_table(list(sides.values())):
        _heading(screen, "World state")
        headers = ["Path", "At the start", *(f"After {side}" for side in sides)]
        screen.table(headers, [[path, start, *ends] for path, start, ends in rows])
