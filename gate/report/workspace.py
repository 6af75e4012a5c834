"""A trial's workspace diff and shell commands, beside another trial's, for every report."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gate.records.trial import Trial
from gate.records.workspace import CommandResult
from gate.report import markdown as md
from gate.report.terminal import TerminalText, Tone
from gate.report.trace_diff import TraceDiff
from gate.syntax.wording import counted, shortened

_TONES: dict[str, Tone] = {"-": "bad", "+": "good", "@": "faint"}
_TERMINAL_LINES = 60
_COMMENT_LINES = 24
_COMMENT_WIDTH = 140
_LINE_WIDTH = 400
_OUTPUT_LINES = 8


class _Side(NamedTuple):
    name: str
    trial: Trial


def diff_lines(trial: Trial) -> list[str]:
    """Return what the agent changed, as a unified diff with one heading for each file."""
    left = trial.trace.workspace
    assert left
    lines = []
    # A file that a check blames comes first, since a report may show only the start.
    blamed = {word for c in trial.checks if c.outcome != "pass" for word in c.detail.split()}
    for change in sorted(left.changes, key=lambda c: (c.path not in blamed, c.op == "created")):
        note = f", {change.note}" if change.note else ""
        lines.append(f"{change.op} {shortened(change.path, _LINE_WIDTH)}{note}")
        lines += change.diff.split("\n") if change.diff else []
    lines += [f"and {counted(left.unlisted, 'more file')}"] if left.unlisted else []
    lines += [f"more may have changed: {shortened(left.unread)}"] if left.unread else []
    return lines or ["no file changed"]


def command_lines(trial: Trial, *, full: bool) -> list[str]:
    """Return the agent's commands and skills in order, and then the commands of `run` checks."""
    left = trial.trace.workspace
    assert left
    lines = []
    for span in trial.trace.spans:
        if "skill" in span.details:
            lines.append(f"loaded the skill {shortened(str(span.details['skill']))}")
        if "command" in span.details:
            command = str(span.details["command"])
            lines.append("$ " + (command if full else shortened(command, _LINE_WIDTH)))
    if left.marks_calls and trial.trace.unseen_tools:
        lines.append("other commands may have gone unseen")
    elif left.marks_calls and not lines:
        lines.append("the agent ran no command")
    return lines + [line for ran in left.runs for line in _run_lines(ran, full)]


def _run_lines(ran: CommandResult, full: bool) -> Iterator[str]:
    ending = ran.problem or ("out of time" if ran.code is None else f"exit {ran.code}")
    yield f"check: {shortened(ran.script, _LINE_WIDTH)} ({ending})"
    if full or ran.code != 0:
        yield from (
            f"  {line}" for line in ran.output.splitlines()[0 if full else -_OUTPUT_LINES :]
        )


def _sides(found: TraceDiff, trials: Iterable[Trial], own_name: str) -> list[_Side]:
    """Return the trial after the one to compare it with, which is the base's if there is one."""
    trial, sides = found.trial, []
    bases = [each for each in trials if each.side == "base" != trial.side and each.trace.workspace]
    if bases and not (found.reference and found.reference.side == "base"):
        sides.append(_Side("the base", min(bases, key=lambda t: t.earlier != trial.earlier)))
    elif found.reference and found.reference.trace.workspace:
        sides.append(_Side(found.reference_name, found.reference))
    return [*sides, _Side(own_name, trial)] if trial.trace.workspace else []


def _cut(lines: list[str], most: int, width: int) -> list[str]:
    kept = [line if len(line) <= width else f"{line[: width - 1]}…" for line in lines[:most]]
    return kept + [f"… {counted(len(lines) - most, 'more line')}"] * (len(lines) > most)


def draw_workspaces(
    terminal: TerminalText, found: TraceDiff, trials: list[Trial], *, full: bool
) -> None:
    """Draw each side's diff and commands. Long ones are cut unless `full`."""
    for name, trial in _sides(found, trials, "this trial"):
        sections = {"Workspace": diff_lines(trial), "Commands": command_lines(trial, full=full)}
        for title, lines in sections.items():
            if lines:
                terminal.gap()
                terminal.add(f"{title} of {name} ({trial.outcome})", "strong")
            for line in lines if full else _cut(lines, _TERMINAL_LINES, _LINE_WIDTH):
                terminal.add(line, _TONES.get(line[:1], "plain"), "  ", "    ")


def comment_blocks(found: TraceDiff, trials: list[Trial]) -> Iterator[str]:
    """Yield each side's diff and commands as Markdown."""
    for name, trial in _sides(found, trials, "this change"):
        yield f"**The workspace with {md.text(name)}** ({trial.outcome})"
        yield md.fence(_cut(diff_lines(trial), _COMMENT_LINES, _COMMENT_WIDTH), "diff")
        if commands := command_lines(trial, full=False):
            yield md.fence(_cut(commands, _COMMENT_LINES, _COMMENT_WIDTH))
