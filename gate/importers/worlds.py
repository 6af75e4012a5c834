"""Draft a world from a run: the agent's own tools, with the results that they really gave."""

from collections.abc import Iterable
from typing import Any

from gate.importers.drafts import masking_remarks, recording_of
from gate.importers.masking import masked
from gate.importers.traces import own_tools, recorded_call
from gate.records.trace import Span
from gate.records.trial import Trial
from gate.syntax.trees import digest
from gate.world.arguments import schema_errors

_Recording = dict[str, Any]


def draft_world(trials: list[Trial], written: Any) -> tuple[dict[str, Any], list[str]]:
    """Return a world's `tools`, and remarks for its author.

    Values in `written`, the data of the gate's own files, are not masked. Its cases send them to
    the tools, and its checks look for them.
    """
    defined = {name: tool for trial in trials for name, tool in own_tools(trial).items()}
    called = [_own_calls(trial) for trial in trials]
    replays, varying = {}, []
    for name in defined:
        replays[name], varies = _replay([c for c in calls if c.name == name] for calls in called)
        varying += [name] if varies else []
    constant = [name for name, replay in replays.items() if _is_constant(replay)]
    for name in constant:
        replays[name] = [{"returns": replays[name][0]["returns"]}]
    descriptions = [tool.get("description") for tool in defined.values()]
    safe, count = masked([descriptions, list(replays.values())], keep=written)
    tools = {}
    for (name, tool), description, replay in zip(defined.items(), *safe, strict=True):
        schema = tool.get("parameters")
        parts = {"description": description, "parameters": _if_valid(schema), "replay": replay}
        tools[name] = {key: value for key, value in parts.items() if value}
    names = {
        "a call with other arguments is refused, so delete any that are free text, in": [
            name for name, replay in replays.items() if any(each.get("args") for each in replay)
        ],
        "every call got the same result, so any arguments now get it, in": constant,
        "trials got different results for the same arguments, and the first's are kept": varying,
        "no result was seen, so they return null": [n for n, r in replays.items() if not r],
        "left out, because the agent does not offer them to its model": [
            call.name for calls in called for call in calls if call.name not in defined
        ],
    }
    remarks = [f"{text}: {', '.join(dict.fromkeys(each))}" for text, each in names.items() if each]
    return tools, remarks + masking_remarks(count)


def _own_calls(trial: Trial) -> list[Span]:
    """Return the calls that the agent ran itself, without any whose result was never seen."""
    spans = trial.trace.spans
    last_model = max((span.id for span in spans if span.kind == "model"), default=-1)
    return [
        span
        for span in spans
        if span.details.get("own") and isinstance(span.input, dict)
        # The proxy sees a result in the next request to the model.
        if span.output is not None or span.error or span.id < last_model
    ]


def _replay(trials: Iterable[list[Span]]) -> tuple[list[_Recording], bool]:
    """Return one tool's recordings, and whether trials disagree on a result.

    For each set of arguments they are those of one trial, in order, as a world replays them.
    """
    kept: dict[str, list[_Recording]] = {}
    varies = False
    for calls in trials:
        seen: dict[str, list[_Recording]] = {}
        for call in calls:
            seen.setdefault(digest(call.input), []).append(recording_of(recorded_call(call)))
        for key, recordings in seen.items():
            known = kept.setdefault(key, recordings)
            if any(old != new for old, new in zip(known, recordings, strict=False)):
                varies = True
            else:
                known += recordings[len(known) :]
    for recordings in kept.values():
        while recordings[-2:-1] == recordings[-1:]:
            recordings.pop()
    return [each for recordings in kept.values() for each in recordings], varies


def _is_constant(replay: list[_Recording]) -> bool:
    """Return whether calls with different arguments all got one result."""
    return len(replay) > 1 and all(
        "returns" in each and each["returns"] == replay[0].get("returns") for each in replay
    )


def _if_valid(schema: Any) -> Any:
    """Return a schema, or None if it is not JSON Schema, as Gemini's own dialect is not."""
    return schema if isinstance(schema, dict) and not any(schema_errors(schema)) else None
