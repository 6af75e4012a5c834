"""Find what looks like a tool call in a trace and is missing from its episode.

This search knows no format. It checks the readers, so that a form which they do not know is
reported and not lost.
"""

import re
from collections.abc import Iterator
from typing import Any

from gate.importers.chats import RecordedCall
from gate.spans.arguments import read_arguments, records
from gate.spans.values import decode_json

_NAME = re.compile(r"(?:tool|function)?name|tool|function|action")
_ARGUMENTS = re.compile(r"(?:tool|function)?(?:arguments|args|kwargs)|(?:tool|action)input")
_REASON = re.compile(r"(?:finish|stop)reasons?$")
_ASKS_FOR_CALLS = re.compile(r"(?i)tool.?(?:calls?|use)|function.?call")
_CALL_IN_TEXT = re.compile(
    r"""(?mx) ^Action:[ ]*([\w.-]+)\s+Action[ ]Input:
      | <tool_call>\s*\{\s*"name":\s*"([\w.-]+)
      | <(?:function=|invoke[ ]name=")([\w.-]+)
      | (?:Call|Function)\((?:id=[^,]*,[ ])?(?:arguments='[^']*',[ ])?name=['"]([\w.-]+)"""
)


def unused_calls(values: list[Any], calls: list[RecordedCall]) -> list[str]:
    """Describe each mapping in `values` that names a tool and arguments, and is none of `calls`."""
    known = [each for call in calls for each in (call.args, call.result)]
    unused = []
    for fields in _mappings(values, known):
        name, written = _field(fields, _NAME), _field(fields, _ARGUMENTS)
        if written is None and "id" in fields and "output" not in fields:
            written = fields.get("input") if isinstance(fields.get("input"), dict) else None
        args = read_arguments(written)
        if isinstance(name, str) and args is not None and not _is_among(name, args, calls):
            unused.append(f"what looks like a call of {name}")
    return list(dict.fromkeys(unused))


def calls_in_text(text: str, calls: list[RecordedCall]) -> list[str]:
    """Describe each call that is written out in a model's text, of a tool that `calls` lack."""
    names = dict.fromkeys("".join(groups) for groups in _CALL_IN_TEXT.findall(text))
    called = {call.name for call in calls}
    return [f"what looks like a call of {name}" for name in names if name not in called]


def stopped_for_calls(answer: Any) -> bool:
    """Return whether the finish reason in a model's answer says that it asked for tools."""
    return any(
        _REASON.search(key) and _ASKS_FOR_CALLS.search(str(value))
        for fields in _mappings(answer, [])
        for key, value in fields.items()
    )


def _is_among(name: str, args: dict[str, Any], calls: list[RecordedCall]) -> bool:
    return any(
        call.name == name and (call.args in (args, None) or records(args, call.args or {}))
        for call in calls
    )


def _field(fields: dict[str, Any], key: re.Pattern[str]) -> Any:
    return next((value for name, value in fields.items() if key.fullmatch(name)), None)


def _mappings(value: Any, skipped: list[Any]) -> Iterator[dict[str, Any]]:
    """Yield every mapping in JSON data and the JSON text inside it, with keys of only letters."""
    waiting = [value]
    while waiting:
        value = decode_json(waiting.pop())
        if isinstance(value, list | dict) and value not in skipped:
            waiting += reversed(value.values() if isinstance(value, dict) else value)
            if isinstance(value, dict):
                yield {re.sub("[^a-z]", "", key.lower()): each for key, each in value.items()}
