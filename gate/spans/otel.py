"""Read OpenTelemetry spans from OTLP, Tempo's and Jaeger's exports, and the SDK's dumps."""

import base64
import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from gate.spans.events import event_attributes

_CONTAINERS = ("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans", "spans")
_FAILED = ("2", "error", "status_code_error")


@dataclass(frozen=True, slots=True)
class OtelSpan:
    """A span as OpenTelemetry recorded it.

    Ids are lower-case hex, and a root's `parent` is empty. Times are Unix seconds. `attributes`
    include the messages of the span's events.
    """

    trace: str
    id: str
    parent: str
    name: str
    start: float
    end: float
    attributes: dict[str, Any]
    error: str | None


def read_otel(document: Any) -> list[OtelSpan]:
    """Return every span in parsed JSON. An unknown format raises `ValueError`."""
    try:
        return [_span(each) for each in _raw_spans(document)]
    except (AttributeError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"a span is malformed ({type(error).__name__}: {error})") from error


def from_protobuf(data: bytes) -> Any:
    """Convert a protobuf OTLP request to JSON data.

    Raises `ValueError` for bad data, and `ImportError` if the protobuf packages are not installed.
    """
    from google.protobuf import json_format, message  # type: ignore[import-untyped,unused-ignore]
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    try:
        return json_format.MessageToDict(TracesData.FromString(data))
    except message.DecodeError as error:
        raise ValueError(f"this is not OTLP: {error}") from error


def _raw_spans(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, list):
        for each in node:
            yield from _raw_spans(each)
    elif "spanId" in node or "context" in node:
        yield node
    elif "spanID" in node:
        yield _from_jaeger(node)
    elif key := next(
        (key for key in (*_CONTAINERS, "trace", "data", "result") if key in node), None
    ):
        yield from _raw_spans(node[key])
    elif node.keys() - {"resource", "scope", "instrumentationLibrary", "schemaUrl"}:
        raise ValueError("there are no OpenTelemetry spans here")


def _from_jaeger(raw: dict[str, Any]) -> dict[str, Any]:
    """Return a span of Jaeger's JSON with OTLP's keys. Jaeger counts time in microseconds."""
    tags = {each["key"]: each.get("value") for each in raw.get("tags") or []}
    logs = [
        {one["key"]: one.get("value") for one in log["fields"]} for log in raw.get("logs") or []
    ]
    parents = [each["spanID"] for each in raw.get("references") or []]
    start = int(raw.get("startTime") or 0)
    code = "error" if tags.get("error") in (True, "true") else tags.get("otel.status_code")
    return {
        "traceId": raw["traceID"],
        "spanId": raw["spanID"],
        "parentSpanId": parents[0] if parents else raw.get("parentSpanID"),
        "name": raw.get("operationName", ""),
        "startTimeUnixNano": start * 1000,
        "endTimeUnixNano": (start + int(raw.get("duration") or 0)) * 1000,
        "attributes": tags,
        "events": [{"name": each.get("event"), "attributes": each} for each in logs],
        "status": {"code": code, "message": tags.get("otel.status_description")},
    }


def _span(raw: dict[str, Any]) -> OtelSpan:
    context = raw.get("context") or {}
    parent = raw.get("parentSpanId") or raw.get("parent_id")
    status = raw.get("status") or {}
    failed = str(status.get("code", status.get("status_code"))).lower() in _FAILED
    attributes = _attributes(raw.get("attributes"))
    events = [
        (str(e.get("name")), _attributes(e.get("attributes"))) for e in raw.get("events") or []
    ]
    start = _time(raw.get("startTimeUnixNano") or raw.get("start_time") or 0)
    reason = status.get("message") or status.get("description") or attributes.get("error.type")
    return OtelSpan(
        trace=_id(raw.get("traceId") or context["trace_id"], 32),
        id=_id(raw.get("spanId") or context["span_id"], 16),
        parent=_id(parent or (raw.get("parent") or {}).get("span_id"), 16),
        name=str(raw.get("name", "")),
        start=start,
        end=max(start, _time(raw.get("endTimeUnixNano") or raw.get("end_time") or 0)),
        attributes=event_attributes(events, attributes) | attributes,
        error=str(reason or "failed") if failed else None,
    )


def _id(value: Any, digits: int) -> str:
    """Return an id as hex. OTLP JSON writes hex, protobuf's JSON base64, and SDK dumps numbers."""
    if not value:
        return ""
    if isinstance(value, int):
        return f"{value:0{digits}x}"
    if re.fullmatch(r"(0x)?[0-9a-fA-F]+", value):
        return _id(int(value, 16), digits)
    with contextlib.suppress(ValueError):
        return base64.b64decode(value, validate=True).hex()
    return str(value)


def _time(value: Any) -> float:
    if isinstance(value, str) and not value.isdigit():
        return datetime.fromisoformat(value).timestamp()
    return int(value) / 1e9


def _attributes(raw: Any) -> dict[str, Any]:
    if isinstance(raw, dict):
        return raw
    return {str(each["key"]): _value(each.get("value") or {}) for each in raw or []}


def _value(typed: dict[str, Any]) -> Any:
    kind, value = next(iter(typed.items()), ("", None))
    if kind == "arrayValue":
        return [_value(each) for each in typed[kind].get("values", [])]
    if kind == "kvlistValue":
        return _attributes(typed[kind].get("values"))
    return int(typed[kind]) if kind == "intValue" else value
