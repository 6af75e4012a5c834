"""Putting the calls that the world answered back into the agent's later requests.

The agent never sees a call that the world stands in for, so its own copy of the conversation
lacks it. The model must see it, as it would have if the agent had run the tool.
"""

import copy
import itertools
from dataclasses import dataclass, field

from gate.providers.wire import Json
from gate.proxy.formats.base import Format, Part, index_of
from gate.syntax.thinking import split_thinking
from gate.syntax.trees import digest


@dataclass(frozen=True, slots=True)
class HiddenCall:
    """A call that was taken out of an answer which also held calls for the agent."""

    after: int
    """How many of the agent's calls came before it."""
    call: Json
    result: Json


@dataclass(slots=True)
class Hidden:
    """What the agent was not shown while the proxy answered one of its requests."""

    items: list[Json] = field(default_factory=list)
    """The model's turns before its last one, with their results."""
    calls: list[HiddenCall] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Answer:
    """An answer that the agent was given."""

    context: list[str]
    """The hash of each run of parts in its request."""
    follows_results: bool
    """Whether its request ended with the results of the agent's own calls."""
    run: list[Part]
    hidden: Hidden


class ConversationMemory:
    """The answers of one trial in one format.

    A framework writes an answer back in its own way, so the answer is recognised by its ids, its
    calls or its text. Where several fit, as after "Done." twice, the preceding messages decide.
    """

    def __init__(self, format: Format) -> None:
        self._format = format
        self._answers: list[_Answer] = []

    def remember(self, request: list[Part], answer: list[Part], hidden: Hidden) -> None:
        """Note the parts of an answer as the agent got it, and of the request as it sent it."""
        runs = _runs(request)
        context = [_hash(run) for run in runs]
        self._answers.append(_Answer(context, bool(_results_in(runs[-1:])), answer, hidden))

    def restore(self, items: list[Json]) -> bool:
        """Insert what was hidden into a request's conversation. Return whether there was any."""
        if not any(answer.hidden.items or answer.hidden.calls for answer in self._answers):
            return False
        runs = _runs(list(self._format.parts(items)))
        changed = self._complete_results(runs)
        for place, answer in self._recognise(runs).items():
            if answer.follows_results and place and not _results_in(runs[place - 1 : place]):
                continue  # The agent has dropped its own calls, so it would have dropped these.
            hidden, run = copy.deepcopy(answer.hidden), runs[place]
            start = index_of(run[0].item, items)
            items[start:start] = hidden.items
            changed |= bool(hidden.items)
            calls = [part for part in run if part.kind == "call"]
            results = _results_in(runs[place + 1 : place + 2])
            if hidden.calls and calls and results:
                _insert([(each.after, each.call) for each in hidden.calls], calls)
                _insert([(each.after, each.result) for each in hidden.calls], results)
                changed = True
        return changed

    def _recognise(self, runs: list[list[Part]]) -> dict[int, _Answer]:
        """Return the answer that each of the model's runs repeats, by the run's place."""
        hashes = [_hash(run) for run in runs]
        marks = [_marks(answer.run) for answer in self._answers]
        fits = []
        for place, run in enumerate(runs):
            mine = _marks(run) if run[0].role == "assistant" else set()
            for number, answer in enumerate(self._answers):
                came_earlier = answer.context[: place + 1] == hashes[: place + 1]
                if (shared := mine & marks[number]) and not came_earlier:
                    common = _common_end(answer.context, hashes[:place])
                    fits.append((common, len(answer.context) == place, len(shared), number, place))
        found: dict[int, _Answer] = {}
        taken = set()
        for *_, number, place in sorted(fits, reverse=True):
            if place not in found and number not in taken:
                found[place] = self._answers[number]
                taken.add(number)
        return found

    def _complete_results(self, runs: list[list[Part]]) -> bool:
        """Add the missing results to a request that continues an answer stored by the provider."""
        results = _results_in(runs[:1])
        ids = {part.id for part in results}
        for answer in reversed(self._answers):
            if any(part.kind == "call" and part.id in ids for part in answer.run):
                hidden = copy.deepcopy(answer.hidden.calls)
                _insert([(each.after, each.result) for each in hidden], results)
                return bool(hidden)
        return False


def _runs(parts: list[Part]) -> list[list[Part]]:
    """Split a conversation wherever the speaker changes. Instructions are left out."""
    spoken = (part for part in parts if part.role != "system")
    return [list(run) for _, run in itertools.groupby(spoken, lambda part: part.role)]


def _results_in(runs: list[list[Part]]) -> list[Part]:
    return [part for run in runs for part in run if part.kind == "result"]


def _hash(run: list[Part]) -> str:
    return digest([(part.name, part.value) for part in run if part.value])


def _marks(run: list[Part]) -> set[str]:
    """Return all that the model's turn can be recognised by."""
    calls = [part for part in run if part.kind == "call"]
    marks = {f"call {digest([part.name, part.value])}" for part in calls}
    for part in calls or run:
        marks |= {f"id {each}" for each in (part.id, part.raw.get("id")) if each}
    text = "".join(part.value for part in run if part.kind == "text")
    if not calls and (words := "".join(split_thinking(text)[0].split())):
        marks.add(f"text {words}")
    return marks


def _common_end(one: list[str], other: list[str]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


def _insert(entries: list[tuple[int, Json]], neighbours: list[Part]) -> None:
    """Insert each entry among `neighbours`, after the given number of them."""
    last = neighbours[-1]
    for after, entry in entries:
        if after < len(neighbours):
            neighbours[after].holder.insert(neighbours[after].index, entry)
    end = last.index + 1
    last.holder[end:end] = [entry for after, entry in entries if after >= len(neighbours)]
