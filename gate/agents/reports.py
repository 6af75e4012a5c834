"""What an agent says of the work that it did by itself: calls, documents, usage and route."""

from typing import Any

from pydantic import Field, ValidationError

from gate.errors import AgentFailure
from gate.records.base import Record
from gate.records.trace import Usage


class Call(Record):
    """A call to a tool of the agent's own. With `error` set, it did not execute."""

    name: str
    args: dict[str, Any] = Field(default_factory=dict)
    result: Any = None
    error: str | None = None


class Document(Record):
    id: str | int
    text: str = ""


class ModelCall(Usage):
    model: str = ""


class Stop(Record):
    """A stop on the route at which a person had to act."""

    person: str


class Report(Record):
    """`calls: []` says that there were none; leaving it out says nothing."""

    calls: list[Call] | None = None
    documents: list[Document] | None = None
    usage: list[ModelCall] | None = None
    route: list[str | Stop] | None = None


_ITEMS: dict[str, type[Record]] = {
    "calls": Call,
    "documents": Document,
    "usage": ModelCall,
    "route": Stop,
}
PARTS = tuple(_ITEMS)


def read_report(parts: Any) -> Report:
    """Raises `AgentFailure`, naming the field, if it is malformed."""
    if isinstance(parts, dict) and isinstance(parts.get("usage"), dict):
        parts = parts | {"usage": [parts["usage"]]}
    try:
        return Report.model_validate(parts)
    except ValidationError as error:
        first = error.errors()[0]
        path = ".".join(map(str, first["loc"][:3])) or "its top"
        fault = first["msg"]
        if first["type"] == "extra_forbidden":
            record = _ITEMS.get(str(first["loc"][0]), Report)
            fault = f"there is no such field; the fields are {', '.join(record.model_fields)}"
        raise AgentFailure("crashed", f"its report is wrong at {path}: {fault}") from None
