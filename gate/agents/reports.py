"""An agent's report of the work that it did by itself: calls, documents, usage and route."""

import contextlib
import re
from typing import Any

from pydantic import Field, ValidationError

from gate.errors import AgentFailure
from gate.providers import anthropic
from gate.providers.wire import openai_usage
from gate.records.base import Record
from gate.records.trace import Usage


class ReportedCall(Record):
    """A call to a tool of the agent's own. With `error` set, it did not execute."""

    name: str
    args: dict[str, Any] = Field(default_factory=dict)
    result: Any = None
    error: str | None = None


class ReportedDocument(Record):
    id: str | int
    text: str = ""


class ReportedUsage(Usage):
    model: str = ""


class PersonStop(Record):
    """A stop on the route at which a person had to act."""

    person: str


class AgentReport(Record):
    """One report. `calls: []` means that there were no calls; omitting it leaves that unknown."""

    calls: list[ReportedCall] | None = None
    documents: list[ReportedDocument] | None = None
    usage: list[ReportedUsage] | None = None
    route: list[str | PersonStop] | None = None


_PART_TYPES: dict[str, type[Record]] = {
    "calls": ReportedCall,
    "documents": ReportedDocument,
    "usage": ReportedUsage,
    "route": PersonStop,
}
PARTS = tuple(_PART_TYPES)


def is_report_part(name: str, value: Any) -> bool:
    """Return whether a reply's field is meant as a report. `calls: 3` is an ordinary field."""
    if name not in PARTS or value is None:
        return name in PARTS
    items = value if isinstance(value, list) else [value]
    if name == "route":
        return all(
            isinstance(each, str) or (isinstance(each, dict) and "person" in each) for each in items
        )
    records = [each for each in items if isinstance(each, dict)]
    if name == "usage":
        records = [each for each in records if re.search("(?i)token|cost|model", " ".join(each))]
    return bool(records) or not items


def _in_our_names(usage: Any) -> Any:
    """Return one item of `usage`, converted if it is as OpenAI or Anthropic gave it."""
    if not isinstance(usage, dict) or usage.keys() <= ReportedUsage.model_fields.keys():
        return usage
    counts = {}
    with contextlib.suppress(TypeError, AttributeError):
        if "prompt_tokens" in usage:
            counts = openai_usage(usage, "prompt", "completion")
        elif usage.keys() & {"cache_read_input_tokens", "cache_creation_input_tokens"}:
            counts = anthropic.read_usage(usage)
        elif usage.keys() & {"total_tokens", "input_tokens_details"}:
            counts = openai_usage(usage, "input", "output")
    return counts | {"model": usage.get("model") or ""} if counts else usage


def read_report(parts: Any) -> AgentReport:
    """Return the validated report. If it is malformed, raise `AgentFailure` naming the field."""
    if isinstance(parts, dict) and isinstance(usage := parts.get("usage"), dict | list):
        used = usage if isinstance(usage, list) else [usage]
        parts = parts | {"usage": [_in_our_names(each) for each in used]}
    if isinstance(parts, dict) and isinstance(parts.get("route"), str):
        parts = parts | {"route": [parts["route"]]}
    try:
        return AgentReport.model_validate(parts)
    except ValidationError as error:
        first = error.errors()[0]
        path = ".".join(map(str, first["loc"][:3])) or "the top level"
        reason = first["msg"]
        if first["type"] == "extra_forbidden":
            record = _PART_TYPES.get(str(first["loc"][0]), AgentReport)
            reason = f"there is no such field; the fields are {', '.join(record.model_fields)}"
        raise AgentFailure(
            "crashed", f"the agent's report is invalid at {path}: {reason}"
        ) from None
