"""Reconstruct an episode from a trace's tree of steps, and account for those that it leaves out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from gate.importers.accounting import calls_in_text, stopped_for_calls, unused_calls
from gate.importers.chats import Chat, RecordedCall, read_answer, read_chat, unwrap_result
from gate.importers.episodes import Episode, orphan_result, user_texts
from gate.importers.pairing import merge_calls, requested_calls
from gate.spans.arguments import read_arguments, records
from gate.spans.values import unpack_json

_TOOL_SPAN = re.compile(
    r"(?i)(?:(?:execute|running|call)[ _])?tool(?:[ _]?call)?[.: ]+(.+)|(.+)\.tool"
)
_PRINTED_PROMPT = re.compile(r"(?i)\[?(?:\w+\()?role=|(?:system|user|human): ")


@dataclass(slots=True)
class TracedStep:
    """A span or an observation, with its input and output as the tracer wrote them."""

    id: str
    parent: str
    kind: Literal["model", "tool", "other"]
    name: str
    input: Any = None
    output: Any = None
    error: Any = None
    call_id: Any = None
    tools: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The tools that it offers or describes."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """Whatever else it holds, which is searched only for signs of calls that were missed."""


@dataclass(frozen=True, slots=True)
class _ModelCall:
    step: TracedStep
    asked: Chat
    answer: Chat


class _StepTree:
    def __init__(self, steps: list[TracedStep]) -> None:
        self._by_id = {step.id: step for step in steps if step.id}

    def ancestors(self, step: TracedStep) -> Iterator[TracedStep]:
        """Yield a step's parent, and so on up to the root."""
        seen = {step.id}
        while step.parent in self._by_id and step.parent not in seen:
            step = self._by_id[step.parent]
            seen.add(step.id)
            yield step

    def depth(self, step: TracedStep) -> int:
        return sum(1 for _ in self.ancestors(step))

    def owner(self, step: TracedStep) -> TracedStep | None:
        """Return the nearest model call or tool call that a step is inside."""
        return next((each for each in self.ancestors(step) if each.kind != "other"), None)


def from_steps(trace: str, steps: list[TracedStep]) -> Episode:
    """Build an episode from a trace's steps, which are in order of start."""
    tree = _StepTree(steps)
    tools = {
        name: tool for step in steps if step.kind == "tool" for name, tool in step.tools.items()
    }
    tools |= {
        name: tool for step in steps if step.kind != "tool" for name, tool in step.tools.items()
    }
    models = _model_calls(steps, tree)
    _mark_tools(steps, tree, {*tools, *(call.name for m in models for call in m.answer.calls)})
    # A model that a tool calls is not talking to the user.
    own = [m for m in models if all(up.kind != "tool" for up in tree.ancestors(m.step))] or models
    roots = [s for s in steps if s.kind == "other" and not tree.depth(s)]
    has_prompt = any(each.asked.said for each in own)
    outer = roots if has_prompt else [step for step in steps if step.kind == "other"]
    openings = (read_chat(unpack_json(step.input)) for step in outer)
    episode = _conversation(trace, next((c for c in openings if c.said), Chat()), own)
    requested, results = requested_calls([(each.asked, each.answer) for each in models])
    episode.calls = merge_calls(requested, _runs(steps, tree))
    episode.tools = tools
    _add_reply(episode, own, roots)
    known = [call.result for call in episode.calls]
    episode.unread += [orphan_result(each) for each in results if each.result not in known]
    episode.unread += _unread(episode, steps, models)
    return episode


def _model_calls(steps: list[TracedStep], tree: _StepTree) -> list[_ModelCall]:
    """Return each model call once. Of nested records of one call, the fuller is kept."""
    found = [
        _ModelCall(step, read_chat(unpack_json(step.input)), read_answer(step.output))
        for step in steps
        if step.kind == "model"
    ]
    inside: dict[str, list[_ModelCall]] = {}
    for each in sorted(found, key=lambda each: -tree.depth(each.step)):
        inner = inside.pop(each.step.id, [])
        kept = inner if inner and _fullness(inner) >= _fullness([each]) else [each]
        owner = tree.owner(each.step)
        inside.setdefault(owner.id if owner and owner.kind == "model" else "", []).extend(kept)
    ids = {each.step.id for kept in inside.values() for each in kept}
    return [each for each in found if each.step.id in ids]


def _fullness(calls: list[_ModelCall]) -> tuple[int, bool, bool]:
    return (
        sum(len(each.answer.calls) for each in calls),
        any(each.answer.said for each in calls),
        any(each.asked.said for each in calls),
    )


def _mark_tools(steps: list[TracedStep], tree: _StepTree, names: set[str]) -> None:
    """Mark as tool calls the plain steps that are named after a tool with no step of its own."""
    typed = {step.name for step in steps if step.kind == "tool"}
    parents = {up.id for step in steps if step.kind == "tool" for up in tree.ancestors(step)}
    for step in steps:
        found = _TOOL_SPAN.fullmatch(step.name)
        name = found[1] or found[2] if found else step.name
        if step.kind == "other" and name in names - typed and step.id not in parents:
            step.kind, step.name = "tool", name


def _runs(steps: list[TracedStep], tree: _StepTree) -> list[RecordedCall]:
    """Return each tool call that ran. Nested records of one call complete each other."""
    runs: dict[str, RecordedCall] = {}
    for step in sorted(steps, key=tree.depth):
        if step.kind == "tool" and step.name != "(merged tools)":
            same = [up for up in tree.ancestors(step) if (up.kind, up.name) == ("tool", step.name)]
            args = read_arguments(unpack_json(step.input))
            outer = runs.get(same[0].id) if same else None
            is_repeat = outer and _same_arguments(outer.args or {}, args or {})
            run = outer if outer and is_repeat else RecordedCall(step.name, args, step.call_id)
            runs[step.id] = run
            run.args = args or run.args
            if step.error:
                run.result, run.failed = step.error, True
            elif step.output is not None and not run.failed:
                run.result, run.failed = unwrap_result(step.output)
    ordered = [runs[step.id] for step in steps if step.id in runs]
    return list({id(run): run for run in ordered}.values())


def _same_arguments(outer: dict[str, Any], inner: dict[str, Any]) -> bool:
    """Return whether nested steps have the same arguments, but for a wrapper or added ones."""
    return inner.items() <= outer.items() or outer.items() <= inner.items() or records(outer, inner)


def _conversation(trace: str, opening: Chat, models: list[_ModelCall]) -> Episode:
    """Return an episode with only the history and the user's messages.

    The trace's own input, `opening`, is preferred to the model's prompt, which often wraps it in
    other text.
    """
    sent = [each.asked for each in models if user_texts(each.asked.said)]
    earliest = sent[0].said if sent else []
    own_input = user_texts(opening.said)[-1:]
    has_history = any(role == "assistant" for role, _ in earliest)
    is_echoed = own_input and earliest[-1:] == [("user", own_input[0])] and has_history
    said = opening.said if own_input and not is_echoed else earliest
    last = max((at for at, (role, _) in enumerate(said) if role == "user"), default=0)
    continued = [each.said for each in sent if each.said[: len(earliest)] == earliest]
    later = max(continued, key=len, default=[])[len(earliest) :]
    episode = Episode(trace, said[:last], user_texts(said[last:] + later))
    episode.has_media = any(chat.has_media for chat in (opening, *sent))
    if said is earliest:
        if any(_PRINTED_PROMPT.match(text) for text in episode.messages):
            episode.unread.append("the roles in the prompt, so the input is all of its text")
        if any(each.said[: len(earliest)] != earliest for each in sent):
            episode.unread.append("model calls that do not continue the first one's conversation")
    return episode


def _add_reply(episode: Episode, models: list[_ModelCall], roots: list[TracedStep]) -> None:
    """Set the reply: the model's answer that the trace gives as its output, or else the last."""
    outputs = (read_answer(step.output).reply for step in roots)
    output = next(filter(None, outputs), "")
    answers = [each.answer.reply for each in models]
    given = [text for text in answers if text and text.strip() == output.strip()]
    episode.reply = "".join(given[-1:] or answers[-1:]) or output
    is_data = not isinstance(unpack_json(output), str)
    if output and not is_data and episode.reply.strip() not in output:
        episode.unread.append("the trace's output, which differs from the model's last answer")


def _unread(episode: Episode, steps: list[TracedStep], models: list[_ModelCall]) -> list[str]:
    """Describe whatever looks like a step and is not in the episode."""
    unread = []
    for each in models:
        step, answer = each.step, each.answer
        unread += each.asked.unread + answer.unread
        unread += calls_in_text("\n".join(text for _, text in answer.said), episode.calls)
        reasons = {key: value for key, value in step.attributes.items() if "response.finish" in key}
        if not answer.calls and stopped_for_calls([step.output, reasons]):
            unread.append(f"the calls that the model asked for in {step.name}")
        elif not (answer.said or answer.calls or step.error):
            unread.append(f"the model's answer in {step.name}")
    called = {call.name for call in episode.calls}
    for step in steps:
        found = _TOOL_SPAN.fullmatch(step.name)
        if step.kind == "other" and found and (found[1] or found[2]) not in called:
            unread.append(f"the step {step.name}, which may be a tool call")
    values = [[s.input, s.output, s.attributes] for s in steps if s.kind != "tool"]
    return unread + unused_calls(values, episode.calls)
