"""Finding held-out text in the agent, and other signs of overfitting."""

import json
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from gate.gating.finding_ids import FindingId, content_hash
from gate.gating.plan import Plan
from gate.records.case import BoundCase
from gate.records.result import CaseResult, Finding
from gate.repo.checkout import Checkout
from gate.syntax.lazy_patterns import lazy_pattern

_RUN_LENGTH = 8
"""This many words in a row do not recur by chance. A shorter message has to match in full."""
_SHORTEST_MESSAGE = 5
_LARGEST_TEXT = 2**21

_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
_WORD = lazy_pattern(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ESCAPE = lazy_pattern(r"\\u([0-9a-fA-F]{4})|\\[nrt]")

_Words = tuple[str, ...]


def _words(text: str) -> _Words:
    """Return the words, ignoring case, punctuation, and the escapes of source code strings."""
    plain = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    return tuple(_WORD.findall(unicodedata.normalize("NFKC", plain).casefold()))


def _spaced(text: str) -> str:
    return f" {' '.join(_words(text))} "


def _strings(tree: object) -> Iterator[str]:
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, dict | list):
        for value in tree.values() if isinstance(tree, dict) else tree:
            yield from _strings(value)


def _user_messages(case: BoundCase) -> list[str]:
    written = case.case
    earlier = [message.content for message in written.history if message.role == "user"]
    return [written.input, *written.turns, *earlier, *(answer.say for answer in written.answers)]


def _runs(words: _Words, length: int) -> Iterator[_Words]:
    return (words[at : at + length] for at in range(len(words) - length + 1))


class HeldOutText:
    """The runs of words that held-out cases have and no scenario among the `known` cases has.

    Those are the base's, so that a change cannot excuse a leak by pasting it into a scenario too.
    """

    def __init__(self, cases: Sequence[BoundCase], known: Sequence[BoundCase]) -> None:
        self._owners: dict[_Words, set[str]] = {}
        self._held = [case for case in cases if case.set == "holdout"]
        self._open = [case for case in cases if case.set == "scenarios"]
        for case in self._held:
            for words in map(_words, _user_messages(case)):
                if len(words) >= _SHORTEST_MESSAGE:
                    for run in _runs(words, min(_RUN_LENGTH, len(words))):
                        self._owners.setdefault(run, set()).add(case.id)
        self._lengths = {len(run) for run in self._owners}
        public = (
            text for case in known if case.set == "scenarios" for text in _user_messages(case)
        )
        for run in self._found_in(public):
            del self._owners[run]

    def _found_in(self, texts: Iterable[str]) -> set[_Words]:
        if not self._owners:
            return set()
        every = (
            run for words in map(_words, texts) for n in self._lengths for run in _runs(words, n)
        )
        return set(filter(self._owners.__contains__, every))

    def is_in(self, texts: Iterable[str]) -> bool:
        return bool(self._found_in(texts))

    def is_hinted_at(self, text: str) -> bool:
        """Return whether `text` has any value, however short, that only held-out cases have."""
        padded = _spaced(text)
        return any(value in padded for value in self._own_values)

    @cached_property
    def _own_values(self) -> set[str]:
        if not self._held:
            return set()
        held, public = (
            {_spaced(value) for case in cases for value in _strings(case.case.data())}
            for cases in (self._held, self._open)
        )
        return held - public - {_spaced("")}

    def leaks(self, texts: Mapping[str, str], earlier: Iterable[str] | None) -> Iterator[Finding]:
        """Yield the cases whose text is in the agent's `texts`. It blocks unless `earlier` has it.

        With no `earlier`, it is unknown which change put it there, so it is only a warning.
        """
        found = {name: runs for name, text in texts.items() if (runs := self._found_in([text]))}
        old = self._found_in(earlier) if found and earlier is not None else set()
        places: dict[str, tuple[bool, str]] = {}
        for name, runs in found.items():
            for run in runs:
                for case in self._owners[run]:
                    is_new = earlier is not None and run not in old
                    places[case] = max(places.get(case, (False, "")), (is_new, name))
        for case, (is_new, name) in sorted(places.items()):
            message = "This change puts its text into {}." if is_new else "Its text is in {}."
            yield Finding(
                kind="leak",
                case=case,
                blocks=is_new,
                id=str(FindingId(case, "leak", content_hash(name))),
                message=message.format(name),
                help="Take the text out, or make the case a scenario with `gate holdout retire`.",
            )

    def repeats(self) -> Iterator[Finding]:
        """Yield held-out cases that repeat a scenario, but not which: that would reveal them."""
        if not self._held:
            return
        known = {_messages_key(case) for case in self._open}
        for case in self._held:
            if _messages_key(case) in known:
                message = "It repeats a scenario, so it cannot show whether the agent generalises."
                yield Finding(kind="overfit", case=case.id, blocks=False, message=message)


def _messages_key(case: BoundCase) -> str:
    return json.dumps([*map(_words, _user_messages(case))])


def overfitting(plan: Plan) -> list[Finding]:
    """Return the held-out cases whose text is in the agent's files, or that repeat a scenario."""
    cases = [planned.case for planned in plan.cases]
    if not any(case.set == "holdout" for case in cases):
        return []
    known = [
        planned.case
        for planned in plan.cases
        if not plan.base or planned.earlier or planned.change in (None, "renamed")
    ]
    held = HeldOutText(cases, known)
    earlier = _agent_texts(plan.base).values() if plan.base else None
    return [*held.leaks(_agent_texts(plan.head), earlier), *held.repeats()]


def _agent_texts(checkout: Checkout) -> dict[str, str]:
    agent = checkout.suite.config.agent
    texts = {"the agent's prompt or settings": agent.model_dump_json()}
    tools = checkout.suite.config.world.tools.values() if checkout.suite.config.world else ()
    texts["a tool's description"] = "\n".join(tool.description for tool in tools)
    for name in checkout.agent_files(checkout.files):
        file = checkout.top / name
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= _LARGEST_TEXT:
            data = file.read_bytes()
            is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
            if is_wide or b"\0" not in data:
                texts[name] = data.decode("utf-16" if is_wide else "utf-8", "replace")
    return texts


def only_scenarios_improved(cases: Sequence[CaseResult]) -> list[Finding]:
    fixed = [case.set for case in cases if case.status == "fixed" and case.change != "edited"]
    held = [case for case in cases if case.set == "holdout" and case.before]
    behind = sum(case.passes < case.trials for case in held)
    if not fixed or "holdout" in fixed or not behind:
        return []
    message = (
        f"Only the scenarios improved: {len(fixed)} fixed there, and none of the held-out cases, "
        f"of which {behind} still do not pass."
    )
    return [Finding(kind="overfit", subject="holdout", blocks=False, message=message)]
