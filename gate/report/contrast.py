"""Where a failing trace leaves a passing one."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, NamedTuple, get_args

from gate.records.trace import Span
from gate.records.trial import CheckResult, Outcome, Trial
from gate.report import steps
from gate.syntax.trees import differences
from gate.syntax.wording import path_words, shortened, shown

_WORST_FIRST = {outcome: place for place, outcome in enumerate(get_args(Outcome))}
_REFERENCES_TRIED = 5
_SPACES_IN_PROSE = 3
_canonical = json.JSONEncoder(sort_keys=True, check_circular=False).encode


class Pair(NamedTuple):
    """A step of each trace, or of only one."""

    theirs: Span | None
    ours: Span | None
    same: bool


@dataclass(frozen=True, slots=True)
class Contrast:
    """A trial, laid step by step beside a passing one if there is any."""

    trial: Trial
    reference: Trial | None
    pairs: list[Pair]

    @property
    def fork(self) -> int | None:
        """The index of the first pair that differs."""
        return next((place for place, pair in enumerate(self.pairs) if not pair.same), None)

    @property
    def other(self) -> str:
        """What to call the reference."""
        side = self.reference.side if self.reference else ""
        return {"base": "the base", "anchor": "the anchor", "change": "a passing trial"}.get(
            side, side
        )

    @property
    def cause(self) -> tuple[str, ...]:
        """Equal for trials that leave their references in the same way."""
        if self.fork is None:
            return ()
        return tuple(span.name if span else "" for span in self.pairs[self.fork][:2])

    def diff(self, start: int = 0, end: int | None = None) -> Iterator[tuple[str, int, Span]]:
        """Steps with their numbers, marked "-" for the reference, "+" for the trial, or " "."""
        for number, (theirs, ours, same) in enumerate(self.pairs[start:end], start + 1):
            sides = [(" ", ours)] if same else [("-", theirs), ("+", ours)]
            yield from ((sign, number, span) for sign, span in sides if span)

    def explain(self, mark: Callable[[str], str] = str) -> str:
        """The first difference as a clause. All text from the traces goes through `mark`."""
        if self.reference is None:
            return ""
        if cut_short(self.trial) and not any(pair.ours for pair in self.pairs if not pair.same):
            done = sum(pair.same for pair in self.pairs)
            return f"stops after step {done} ({self.trial.trace.ending})"
        other = self.other if self.other != self.reference.side else mark(self.other)
        if self.fork is None:
            return f"takes the same steps as {other}"
        theirs, ours, _ = self.pairs[self.fork]
        clause = f"step {self.fork + 1} {_difference(theirs, ours, other, mark)}"
        # The same stray call has one cause after a wrong decision, and another after a right one.
        decided = {c.met for c in self.trial.checks if (c.role, c.kind) == ("expect", "decision")}
        if self.trial.outcome == "pass" or cut_short(self.trial) or None in decided or not decided:
            return clause
        return f"{clause}; the decision is {'right' if decided == {True} else 'wrong'}"


def by_case(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    found: defaultdict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        found[trial.case].append(trial)
    return found


def numbered(trials: Iterable[Trial]) -> list[Trial]:
    """One case's trials in the order in which reports number them."""
    return sorted(trials, key=lambda t: (t.side != "change", t.side, t.earlier, t.number))


def most_telling(trials: list[Trial]) -> int:
    """The place of the trial to show first: the worst of those under test."""
    chosen = worst([trial for trial in trials if trial.side not in ("base", "anchor")] or trials)
    return next((place for place, trial in enumerate(trials) if trial is chosen), 0)


def worst(trials: Iterable[Trial]) -> Trial | None:
    return min(trials, key=lambda t: (_WORST_FIRST[t.outcome], t.earlier, t.number), default=None)


def cut_short(trial: Trial) -> bool:
    """Whether it failed by never finishing, which explains any check that it missed."""
    return trial.outcome == "fail" and trial.trace.ending != "finished"


def worst_first(trial: Trial) -> list[CheckResult]:
    return sorted(trial.checks, key=lambda check: _WORST_FIRST[check.outcome])


def contrast(trial: Trial, others: Iterable[Trial]) -> Contrast:
    """`trial` beside the nearest passing trial among `others`, by preference one of the base."""

    def remoteness(other: Trial) -> tuple[bool, ...]:
        # Another seed or version of the case starts elsewhere, so it differs for no good reason.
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
        return Contrast(trial, None, [Pair(None, span, True) for span in _steps(trial)])
    least = min(map(remoteness, passing))
    distinct = {other.path: other for other in reversed(passing) if remoteness(other) == least}
    tried = [beside(trial, other) for other in list(distinct.values())[:_REFERENCES_TRIED]]
    return max(tried, key=lambda found: len(found.pairs) if found.fork is None else found.fork)


def beside(trial: Trial, reference: Trial) -> Contrast:
    """Wording varies from run to run, so it is the first difference only if there is no other."""
    theirs, ours = _steps(reference), _steps(trial)
    pairs = _aligned(theirs, ours, _gist)
    if all(pair.same for pair in pairs):
        return Contrast(trial, reference, _aligned(theirs, ours, _exact))
    fork = next(place for place, pair in enumerate(pairs) if not pair.same)
    pairs[fork:] = [
        Pair(a, b, _exact(a) == _exact(b)) if same and a and b else Pair(a, b, same)
        for a, b, same in pairs[fork:]
    ]
    return Contrast(trial, reference, pairs)


def _steps(trial: Trial) -> list[Span]:
    """What a model said shows in the calls and replies that followed."""
    return [span for span in trial.trace.spans if span.kind != "model"]


def _aligned(theirs: list[Span], ours: list[Span], key: Callable[[Span], Any]) -> list[Pair]:
    """Equal steps are paired first, and then, between those, steps of the same name."""

    def text(span: Span) -> str:
        return _canonical([span.kind, span.name, key(span)])

    pairs: list[Pair] = []
    for equal, old, new in _blocks(theirs, ours, text):
        for named, left, right in [(True, old, new)] if equal else _blocks(old, new, _name):
            both = min(len(left), len(right)) if named or _calls(left[:1] + right[:1]) else 0
            pairs += [Pair(a, b, equal) for a, b in zip(left[:both], right, strict=False)]
            pairs += [Pair(None, span, False) for span in right[both:]]
            pairs += [Pair(span, None, False) for span in left[both:]]
    return pairs


def _name(span: Span) -> str:
    return f"{span.kind} {span.name}"


def _calls(spans: list[Span]) -> bool:
    return all(span.kind == "tool" for span in spans)


def _blocks(
    old: list[Span], new: list[Span], key: Callable[[Span], str]
) -> list[tuple[bool, list[Span], list[Span]]]:
    left, right = list(map(key, old)), list(map(key, new))
    # The matcher starts from the longest run anywhere, which can split a shared beginning.
    shared = _shared_length(left, right)
    old_rest, new_rest = old[shared:], new[shared:]
    if set(left[shared:]).isdisjoint(right[shared:]):
        return [(True, old[:shared], new[:shared]), (False, old_rest, new_rest)]
    codes = SequenceMatcher(None, left[shared:], right[shared:]).get_opcodes()
    rest = [(tag == "equal", old_rest[a:b], new_rest[c:d]) for tag, a, b, c, d in codes]
    return [(True, old[:shared], new[:shared]), *rest]


def _shared_length(left: Sequence[str], right: Sequence[str]) -> int:
    unequal = (place for place, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(unequal, min(len(left), len(right)))


def _exact(span: Span) -> Any:
    return span.input, span.output, span.error, span.details.get("fields")


def _gist(span: Span) -> Any:
    if span.kind not in ("tool", "retrieval"):
        return _without_prose(span.details.get("fields")), span.error is None
    # What was read matters word for word. What a write returns often echoes its arguments.
    got = _without_prose(span.output) if span.details.get("writes") else span.output
    return _without_prose(span.input), steps.documents(span) or got, span.error is None


def _without_prose(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_prose(item) for key, item in data.items()}
    if isinstance(data, list):
        return [_without_prose(item) for item in data]
    return "" if isinstance(data, str) and data.count(" ") >= _SPACES_IN_PROSE else data


def _difference(
    theirs: Span | None, ours: Span | None, other: str, mark: Callable[[str], str]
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
    verb, old, new = _field(theirs, ours)
    return (
        f"{verb.format(mark(shortened(ours.name, 60)))} {mark(new)} where {other} has {mark(old)}"
    )


def _field(theirs: Span, ours: Span) -> tuple[str, str, str]:
    """How two steps of one name differ: a verb phrase, the old text and the new."""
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
    verb, path, old, new = min(changes, key=lambda c: _without_prose(c[2]) == _without_prose(c[3]))
    if isinstance(old, str) and isinstance(new, str):
        old, new = _from_first_difference(old, new)
    label = f"{shortened(path_words(path), 60)}=" if path else ""
    old, new = (label + shown(v, 70) for v in (old, new))
    return verb, old, new


def _from_first_difference(old: str, new: str) -> tuple[str, str]:
    shared = _shared_length(old, new)
    if shared < 45:
        return old, new
    start = old.rfind(" ", shared - 35, shared - 15) + 1 or shared - 15
    return f"…{old[start:]}", f"…{new[start:]}"
