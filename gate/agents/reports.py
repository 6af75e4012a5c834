"""An agent's report of the work that it did by itself: calls, documents, usage and route."""

from typing import Any

from pydantic import Field, ValidationError

from gate.errors import AgentFailure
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


def read_report(parts: Any) -> AgentReport:
    """Return the validated report. If it is malformed, raise `AgentFailure` naming the field."""
    if isinstance(parts, dict) and isinstance(parts.get("usage"), dict):
        parts = parts | {"usage": [parts["usage"]]}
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
