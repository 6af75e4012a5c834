"""Trials as data for the HTML report. It uses lists in place of mappings, to stay small."""

import json
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from gate.records.trace import Span
from gate.records.trial import Trial
from gate.report import steps, words, workspace
from gate.report.trace_diff import TraceDiff, diff_traces, diff_with_passing
from gate.report.trials import first_to_show, numbered, worst_first

_SHORTEST_SHARED_TEXT = 160
_TOTAL_TEXT_BUDGET = 20_000_000
_TEXT_LIMIT_OVER_BUDGET, _TEXT_LIMIT = 1_000, 50_000
_COMPARED_PER_CASE = 40


class TrialViews:
    """Converts trials into the page's data.

    A long text, such as a prompt, is stored once in `texts` and referred to by its index. Once the
    page is large, further texts are cut shorter, so convert the worst cases first.
    """

    def __init__(self) -> None:
        self._characters_used = 0
        self.texts: dict[str, int] = {}

    def of_case(self, trials: list[Trial]) -> list[Any]:
        """Return the index of the trial to show first, and the data of every trial."""
        if len(trials) == 1:
            return [0, [self._trial(trials[0], trials, None)]]
        trials = numbered(trials)
        first = first_to_show(trials)
        views = []
        for place, trial in enumerate(trials):
            found = (
                _compared(trial, trials) if place < _COMPARED_PER_CASE or place == first else None
            )
            views.append(self._trial(trial, trials, found))
        return [first, views]

    def _trial(self, trial: Trial, trials: list[Trial], found: TraceDiff | None) -> list[Any]:
        trace = trial.trace
        sides, versus = [trace], None
        if found and found.reference:
            sides.insert(0, found.reference.trace)
            other = next(place for place, one in enumerate(trials) if one is found.reference)
            pairs = [[a and a.id, b and b.id, same] for a, b, same in found.pairs]
            versus = [other, found.reference_name, _explained(found), pairs]
        ended = f"{trace.ending}: {trace.detail or trial.cause}" * (trace.ending != "finished")
        return [
            words.side(trial),
            trial.outcome,
            " · ".join(words.usage(trial)),
            self._text(ended),
            [
                [c.met, words.check_text(c), c.detail, c.span, c.outcome == "violation"]
                for c in worst_first(trial)
            ],
            [self._span(span, len(follows)) for follows, span in steps.tree(trace)],
            steps.state_table(sides, 1000) if any(side.changes for side in sides) else [],
            versus,
            self._text(trace.stderr),
            *([self._workspace(trial)] if trace.workspace else []),
        ]

    def _workspace(self, trial: Trial) -> list[str | int]:
        sections = workspace.diff_lines(trial), workspace.command_lines(trial, full=True)
        return [self._text("\n".join(lines)) for lines in sections]

    def _span(self, span: Span, depth: int) -> list[Any]:
        return [
            *(
                span.id,
                depth,
                span.kind,
                span.name,
                round(span.start * 1e4),
                round(span.seconds * 1e4),
            ),
            " · ".join(words.span_usage(span)),
            span.error is not None,
            [[label, self._text(data)] for label, data in steps.fields(span)],
        ]

    def _text(self, data: Any) -> str | int:
        text = data if isinstance(data, str) else _indented(data)
        if len(text) < _SHORTEST_SHARED_TEXT:
            return text
        limit = (
            _TEXT_LIMIT if self._characters_used < _TOTAL_TEXT_BUDGET else _TEXT_LIMIT_OVER_BUDGET
        )
        if text not in self.texts and (rest := len(text) - limit) > 0:
            text = f"{text[:limit]}\n… and {rest:,} more characters: see `gate show --full`"
        self._characters_used += 0 if text in self.texts else len(text)
        return self.texts.setdefault(text, len(self.texts))


def _compared(trial: Trial, trials: list[Trial]) -> TraceDiff | None:
    """Compare `trial` with a passing trial if there is one, or else with another agent's."""
    others = [other for other in trials if other.side != trial.side and other.trace.spans]
    if trial.side in ("base", "anchor") or (trial.outcome == "pass" and not others):
        return None
    found = diff_with_passing(trial, trials)
    return diff_traces(trial, others[0]) if others and not found.reference else found


def _explained(found: TraceDiff) -> list[str]:
    """Return the first difference as our words and the traces' text, by turns."""
    return found.explain(lambda text: "\0" + text.replace("\0", "") + "\0").split("\0")


def _indented(data: Any) -> str:
    try:
        flat = to_json(data)
        return (flat if len(flat) <= 72 else to_json(data, indent=2)).decode()
    except PydanticSerializationError:
        # Half of a surrogate pair, or nesting deeper than pydantic follows.
        return json.dumps(data)
