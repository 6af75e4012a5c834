"""One trial in the terminal: its checks, its span tree, and how it differs from a passing one."""

import json
from typing import Any

from gate.records.result import CaseResult
from gate.records.trace import Trace
from gate.records.trial import Outcome, Trial
from gate.report import steps, words, workspace
from gate.report.terminal import TerminalText, Tone
from gate.report.trace_diff import TraceDiff, diff_with_passing
from gate.report.trials import worst_first
from gate.syntax.wording import listed, shortened

_TONES: dict[Outcome, Tone] = {"violation": "bad", "fail": "bad", "error": "warn", "pass": "good"}
_CHECK_TONES: dict[bool | None, Tone] = {True: "good", False: "bad", None: "warn"}
_SIGNS: dict[str, Tone] = {"-": "bad", "!": "bad", "+": "good", " ": "faint"}
_SHORT_VALUE_LENGTH = 240
_DEEPEST_INDENT = 8
_TRIALS_LISTED = 40


def draw_case(terminal: TerminalText, case: CaseResult, trials: list[Trial]) -> None:
    """Draw the case's status, and each trial's outcome with the number that selects it."""
    terminal.add(f"{case.id}: {case.status}, {words.counts(case)}", "strong")
    facts = [case.set, case.type, *(f"#{tag}" for tag in case.tags), case.change, case.location]
    terminal.add(" · ".join(str(fact) for fact in facts if fact), "faint")
    terminal.add(case.note)
    if len(trials) > 1:
        terminal.gap()
        for side in dict.fromkeys(map(words.side, trials)):
            numbered = [(n, t) for n, t in enumerate(trials, 1) if words.side(t) == side]
            outcomes = listed(
                [f"#{n}\N{NO-BREAK SPACE}{t.outcome}" for n, t in numbered], _TRIALS_LISTED
            )
            terminal.add(f"Trials of {side}: {outcomes}", rest="  ")


def draw_trial(terminal: TerminalText, trials: list[Trial], place: int, *, full: bool) -> None:
    """Draw the trial at index `place` of a case's trials. Long values are cut unless `full`."""
    trial = trials[place]
    trace, facts = trial.trace, [words.side(trial), *words.usage(trial)]
    terminal.gap()
    terminal.add(f"Trial {place + 1}: {trial.outcome} ({', '.join(facts)})", _TONES[trial.outcome])
    if trace.ending != "finished":
        terminal.add(f"{trace.ending}: {trace.detail or trial.cause}", _TONES[trial.outcome], "  ")
    for check in worst_first(trial):
        terminal.add(words.check_text(check), _CHECK_TONES[check.met], f"  {words.mark(check)} ")
        if full or not check.met:
            terminal.add(check.detail, first="      ")
    _tree(terminal, trial, full)
    found = diff_with_passing(trial, trials)
    if found.reference:
        _difference(terminal, found)
    _state(terminal, found)
    workspace.draw_workspaces(terminal, found, trials, full=full)
    if trace.stderr:
        _heading(terminal, "Standard error")
        terminal.add(
            trace.stderr if full else "\n".join(trace.stderr.split("\n")[-12:]), first="  "
        )


def _heading(terminal: TerminalText, text: str) -> None:
    terminal.gap()
    terminal.add(text, "strong")


def _tree(terminal: TerminalText, trial: Trial, full: bool) -> None:
    if trial.trace.spans:
        _heading(terminal, "Trace")
    offending = {check.span for check in trial.checks if check.outcome != "pass"}
    parents = {span.parent for span in trial.trace.spans}
    for follows, span in steps.tree(trial.trace):
        above = "".join("│  " if more else "   " for more in follows[-_DEEPEST_INDENT:-1])
        below = above + ("│  " if follows[-1] else "   ")
        facts = words.span_usage(span)
        title = span.kind if span.name == span.kind else f"{span.kind} {span.name}"
        title += f"  ({', '.join(facts)})" * bool(facts) + "  ✗" * (span.id in offending)
        tone: Tone = "bad" if span.id in offending else "warn" if span.error else "strong"
        terminal.add(title, tone, above + ("├─ " if follows[-1] else "└─ "), below)
        margin = below + ("│ " if span.id in parents else "  ")
        for label, data in steps.fields(span):
            # A model's messages repeat the spans above it, and its calls are the spans below.
            if full or span.kind != "model" or label in ("system", "params", "error"):
                text = f"{label}{label and ': '}{_value_text(data, full)}"
                terminal.add(text, first=margin, rest=margin)


def _value_text(data: Any, full: bool) -> str:
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    return text if full else shortened(text, _SHORT_VALUE_LENGTH)


def _difference(terminal: TerminalText, found: TraceDiff) -> None:
    _heading(terminal, f"Against {found.reference_name} (- there, + here)")
    terminal.add(found.explain(), first="  ")
    for sign, number, span in found.diff() if found.first_difference is not None else []:
        line = shortened(steps.line(span), terminal.width - 7) if sign == " " else steps.line(span)
        terminal.add(line, _SIGNS[sign], f"{sign} {number:>2}  ")


def _state(terminal: TerminalText, found: TraceDiff) -> None:
    sides: dict[str, Trace] = (
        {found.reference_name: found.reference.trace} if found.reference else {}
    )
    sides["this trial"] = found.trial.trace
    if rows := steps.state_table(list(sides.values())):
        _heading(terminal, "World state")
        headers = ["Path", "At the start", *(f"After {side}" for side in sides)]
        terminal.table(headers, [[path, start, *ends] for path, start, ends in rows])
