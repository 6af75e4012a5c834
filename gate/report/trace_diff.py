"""Comparing a trial's trace with a passing one, to find the first step at which they differ."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from gate.records.trace import Span
from gate.records.trial import Trial
from gate.report import steps
from gate.report.random_values import RandomValues
from gate.report.trials import did_not_finish, offending_spans
from gate.syntax.trees import differences
from gate.syntax.wording import path_words, shortened, shown

_REFERENCE_NAMES = {"base": "the base", "anchor": "the anchor", "change": "a passing trial"}
_REFERENCES_TRIED = 5
_SPACES_IN_PROSE = 3
_canonical = json.JSONEncoder(sort_keys=True, check_circular=False).encode


class StepPair(NamedTuple):
    """Two aligned steps, one from each trace. A side is None if that trace lacks the step."""

    theirs: Span | None
    ours: Span | None
    same: bool


class TraceDiff(NamedTuple):
    """A trial's steps, aligned with those of a passing trial (the reference) if there is one."""

    trial: Trial
    reference: Trial | None
    pairs: list[StepPair]

    @property
    def first_difference(self) -> int | None:
        """Return the index of the first pair that differs, or None."""
        return next((place for place, pair in enumerate(self.pairs) if not pair.same), None)

    @property
    def reference_name(self) -> str:
        """Return what reports call the reference, such as "the base"."""
        side = self.reference.side if self.reference else ""
        return _REFERENCE_NAMES.get(side, side)

    @property
    def cause(self) -> tuple[str, ...]:
        """Return a key that is equal for trials that first differ at steps of the same names."""
        if self.first_difference is None:
            return ()
        return tuple(span.name if span else "" for span in self.pairs[self.first_difference][:2])

    def diff(self, start: int = 0, end: int | None = None) -> Iterator[tuple[str, int, Span]]:
        """Yield each step's sign, number and span: "-" for the reference, "+" for the trial.

        A step that both traces share has the sign " ", or "!" if it breaks a check.
        """
        offending = offending_spans(self.trial)
        for number, (theirs, ours, same) in enumerate(self.pairs[start:end], start + 1):
            shared = "!" if ours and ours.id in offending else " "
            sides = [(shared, ours)] if same else [("-", theirs), ("+", ours)]
            yield from ((sign, number, span) for sign, span in sides if span)

    def explain(self, mark: Callable[[str], str] = str) -> str:
        """Describe the first difference in a clause. Text from the traces goes through `mark`."""
        if self.reference is None:
            return ""
        if did_not_finish(self.trial) and not any(
            pair.ours for pair in self.pairs if not pair.same
        ):
            done = sum(pair.same for pair in self.pairs)
            return f"stops after step {done} ({self.trial.trace.ending})"
        # Any other side is a candidate of `gate compare`, whose name is the user's text.
        other = _REFERENCE_NAMES.get(self.reference.side) or mark(self.reference.side)
        if self.first_difference is None:
            file = _first_file_apart(self.trial, self.reference)
            apart = f", but leaves {mark(shortened(file, 70))} different" if file else ""
            return f"takes the same steps as {other}{apart}"
        theirs, ours, _ = self.pairs[self.first_difference]
        random = RandomValues(self.reference.trace, self.trial.trace)
        differs = _difference(theirs, ours, other, mark, random)
        clause = f"step {self.first_difference + 1} {differs}"
        # An unwanted call needs a different fix depending on whether the decision was right.
        decided = {c.met for c in self.trial.checks if (c.role, c.kind) == ("expect", "decision")}
        if (
            self.trial.outcome == "pass"
            or did_not_finish(self.trial)
            or None in decided
            or not decided
        ):
            return clause
        return f"{clause}; the decision is {'right' if decided == {True} else 'wrong'}"


def diff_with_passing(trial: Trial, others: Iterable[Trial]) -> TraceDiff:
    """Compare `trial` with the most similar passing trial in `others`, preferably the base's."""

    def distance(other: Trial) -> tuple[bool, ...]:
        # Another seed or version of the case has other inputs, which adds irrelevant differences.
        return (
            other.earlier != trial.earlier,
            other.side == trial.side,
            other.side != "base",
            other.trace.seed != trial.trace.seed,
        )

    passing = [t for t in others if t.outcome == "pass" and t.trace.spans and t is not trial]
    if trial.outcome == "pass":
        passing = [other for other in passing if other.side != trial.side]
    if not passing or not trial.trace.spans:
        return TraceDiff(trial, None, [StepPair(None, span, True) for span in _steps(trial)])
    least = min(map(distance, passing))
    distinct = {other.path: other for other in reversed(passing) if distance(other) == least}
    tried = [diff_traces(trial, other) for other in list(distinct.values())[:_REFERENCES_TRIED]]
    return max(
        tried,
        key=lambda found: (
            len(found.pairs) if found.first_difference is None else found.first_difference
        ),
    )


def diff_traces(trial: Trial, reference: Trial) -> TraceDiff:
    """Align the steps of two trials.

    Free text varies from run to run, so it is the first difference only if there is no other, or
    if it breaks a check. Random values, such as a temporary path, count only if they break one.
    """
    theirs, ours = _steps(reference), _steps(trial)
    random, offending = RandomValues(reference.trace, trial.trace), offending_spans(trial)

    def compared(pair: StepPair, key: Callable[[Span], Any]) -> StepPair:
        a, b, _ = pair
        if not (a and b and _name(a) == _name(b)):
            return pair
        if b.id in offending:
            return StepPair(a, b, _exact_content(a) == _exact_content(b))
        if pair.same and _exact_content(a) == _exact_content(b):
            return pair
        changes = differences(list(key(a)), list(key(b)))
        return StepPair(a, b, all(random.explain(old, new) for _, old, new in changes))

    pairs = [compared(p, _without_wording) for p in _aligned(theirs, ours, _without_wording)]
    first_difference = next((place for place, pair in enumerate(pairs) if not pair.same), 0)
    pairs[first_difference:] = [compared(p, _exact_content) for p in pairs[first_difference:]]
    return TraceDiff(trial, reference, pairs)


def _first_file_apart(*trials: Trial) -> str | None:
    """Return a file that two trials left different in their workspaces, if there is one."""
    ours, theirs = (
        {(each.path, each.op, each.diff) for each in left.changes} if left else set()
        for left in (trial.trace.workspace for trial in trials)
    )
    return min((path for path, _, _ in ours ^ theirs), default=None)


def _steps(trial: Trial) -> list[Span]:
    """Return the spans but for model calls, whose effect shows in the steps that follow them."""
    return [span for span in trial.trace.spans if span.kind != "model"]


def _aligned(theirs: list[Span], ours: list[Span], key: Callable[[Span], Any]) -> list[StepPair]:
    """Pair the equal steps first, and then, between those, the steps of the same name."""

    def text(span: Span) -> str:
        return _canonical([span.kind, span.name, key(span)])

    pairs: list[StepPair] = []
    for equal, old, new in _blocks(theirs, ours, text):
        for named, left, right in [(True, old, new)] if equal else _blocks(old, new, _name):
            both = (
                min(len(left), len(right)) if named or _all_tool_calls(left[:1] + right[:1]) else 0
            )
            pairs += [StepPair(a, b, equal) for a, b in zip(left[:both], right, strict=False)]
            pairs += [StepPair(None, span, False) for span in right[both:]]
            pairs += [StepPair(span, None, False) for span in left[both:]]
    return pairs


def _name(span: Span) -> str:
    return f"{span.kind} {span.name}"


def _all_tool_calls(spans: list[Span]) -> bool:
    return all(span.kind == "tool" for span in spans)


def _blocks(
    old: list[Span], new: list[Span], key: Callable[[Span], str]
) -> list[tuple[bool, list[Span], list[Span]]]:
    left, right = list(map(key, old)), list(map(key, new))
    # SequenceMatcher starts from the longest match anywhere, which can split a common prefix.
    shared = shared_length(left, right)
    old_rest, new_rest = old[shared:], new[shared:]
    if set(left[shared:]).isdisjoint(right[shared:]):
        return [(True, old[:shared], new[:shared]), (False, old_rest, new_rest)]
    codes = SequenceMatcher(None, left[shared:], right[shared:]).get_opcodes()
    rest = [(tag == "equal", old_rest[a:b], new_rest[c:d]) for tag, a, b, c, d in codes]
    return [(True, old[:shared], new[:shared]), *rest]


def shared_length(left: Sequence[str], right: Sequence[str]) -> int:
    """Return the length of the start that two sequences share."""
    unequal = (place for place, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(unequal, min(len(left), len(right)))


def _exact_content(span: Span) -> Any:
    return span.input, span.output, span.error, span.details.get("fields")


def _without_wording(span: Span) -> Any:
    """Return what must be equal for two steps to match, ignoring how free text is worded."""
    if span.kind not in ("tool", "retrieval"):
        return _without_prose(span.details.get("fields")), span.error is None
    # Compare what a read returns exactly. What a write returns often repeats its arguments.
    got = _without_prose(span.output) if span.details.get("writes") else span.output
    return _without_prose(span.input), steps.documents(span) or got, span.error is None


def _without_prose(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_prose(item) for key, item in data.items()}
    if isinstance(data, list):
        return [_without_prose(item) for item in data]
    return "" if isinstance(data, str) and data.count(" ") >= _SPACES_IN_PROSE else data


def _difference(
    theirs: Span | None,
    ours: Span | None,
    other: str,
    mark: Callable[[str], str],
    random: RandomValues,
) -> str:
    def does(span: Span) -> str:
        verb = {"tool": "calls", "retrieval": "retrieves with"}.get(span.kind, "is")
        return f"{verb} {mark(steps.action(span, 70))}"

    if ours is None or theirs is None:
        if ours is not None:
            return f"{does(ours)}, which {other} does not"
        assert theirs is not None
        return f"is missing: {other} {'has' if theirs.kind != 'tool' else 'calls'} " + mark(
            steps.action(theirs, 70)
        )
    if ours.name != theirs.name:
        return f"{does(ours)} where {other} calls {mark(steps.action(theirs, 70))}"
    verb, old, new = _field_difference(theirs, ours, random)
    return (
        f"{verb.format(mark(shortened(ours.name, 60)))} {mark(new)} where {other} has {mark(old)}"
    )


def _field_difference(theirs: Span, ours: Span, random: RandomValues) -> tuple[str, str, str]:
    """Return how two steps of the same name differ: a verb phrase, the old text and the new."""
    found = steps.documents(theirs), steps.documents(ours)
    if found[0] != found[1]:
        return "retrieves", steps.result(theirs), steps.result(ours)
    parts = [
        ("calls {} with" if ours.kind == "tool" else "gives {}", theirs.input, ours.input),
        ("replies with", theirs.details.get("fields"), ours.details.get("fields")),
        ("says" if ours.kind in ("user", "reply") else "gets from {}", theirs.output, ours.output),
    ]
    if theirs.error != ours.error:
        parts.pop()
    changes = [(verb, *change) for verb, old, new in parts for change in differences(old, new)]
    if not changes:
        return "gets from {}", steps.result(theirs) or "no error", steps.result(ours) or "no error"
    verb, path, old, new = min(
        changes,
        key=lambda c: (random.explain(*c[2:]), _without_prose(c[2]) == _without_prose(c[3])),
    )
    if isinstance(old, str) and isinstance(new, str):
        old, new = _from_first_difference(old, new)
    label = f"{shortened(path_words(path), 60)}=" if path else ""
    old, new = (label + shown(v, 70) for v in (old, new))
    return verb, old, new


def _from_first_difference(old: str, new: str) -> tuple[str, str]:
    shared = shared_length(old, new)
    if shared < 45:
        return old, new
    start = old.rfind(" ", shared - 35, shared - 15) + 1 or shared - 15
    return f"…{old[start:]}", f"…{new[start:]}"
