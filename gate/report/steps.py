"""Describing a trace's spans and state changes, in one line each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from gate.records.trace import Span, StateChange, Trace
from gate.report.words import ARROW
from gate.syntax.trees import Step
from gate.syntax.wording import call_text, path_words, shortened, shown

# What a span's input and output are called, where there is a better word.
_PARTS = {
    "user": ("input", ""),
    "reply": ("input", ""),
    "tool": ("arguments", "result"),
    "model": ("messages", "answer"),
    "retrieval": ("query", "documents"),
}


def action(span: Span, width: int = 100) -> str:
    """Describe what the span did, such as `send_label(order_id="A-22")`."""
    if span.kind in ("tool", "retrieval"):
        return shortened(call_text(span.name, span.input), width)
    if span.kind in ("user", "reply"):
        given = span.details.get("fields")
        head = call_text(span.kind, given) if given else span.kind
        return shortened(f"{head} {shown(span.output, width)}", width)
    return shortened(f"{span.kind} {span.name}", width)


def documents(span: Span) -> list[str] | None:
    """Return the ids of the documents that a retrieval found, or None for other spans."""
    if span.kind != "retrieval" or not isinstance(span.output, list):
        return None
    return [str(doc.get("id")) if isinstance(doc, dict) else shown(doc, 40) for doc in span.output]


def result(span: Span, width: int = 80) -> str:
    """Describe the span's result or error. It is empty if `action` already shows everything."""
    if span.error is not None:
        return shortened(f"error: {span.error}", width)
    if (found := documents(span)) is not None:
        return shortened(", ".join(found) or "no documents", width)
    return (
        "" if span.kind in ("user", "reply") or span.output is None else shown(span.output, width)
    )


def line(span: Span, width: int = 100) -> str:
    got = result(span, width * 2 // 3)
    return action(span, width) + (got and f" {ARROW} {got}")


def fields(span: Span) -> list[tuple[str, Any]]:
    """Return the span's content as labelled values, with each message and document apart."""
    given, got = _PARTS.get(span.kind, ("input", "output"))
    inputs, outputs = [(given, span.input)], [(got, span.output)]
    if span.kind == "model" and _all_have(span.input, {"role", "content"}):
        inputs = [(f"{message['role']} message", message["content"]) for message in span.input]
    if span.kind == "model" and _all_have([span.output], {"content", "tool_calls"}):
        outputs = [(got, span.output["content"] or None), ("calls", span.output["tool_calls"])]
    if span.kind == "retrieval" and _all_have(span.output, {"id", "text"}):
        outputs = [(f"{n}. {doc['id']}", doc["text"]) for n, doc in enumerate(span.output, 1)]
    details = [(key, data) for key, data in span.details.items() if data and key != "writes"]
    every = [*details, *inputs, *outputs] if span.kind == "model" else [*inputs, *outputs, *details]
    return [(label, data) for label, data in [*every, ("error", span.error)] if data is not None]


def _all_have(items: Any, keys: set[str]) -> bool:
    listed = isinstance(items, list) and bool(items)
    return listed and all(
        isinstance(item, dict) and item.keys() - {"name"} == keys for item in items
    )


def tree(trace: Trace) -> Iterator[tuple[list[bool], Span]]:
    """Yield the spans depth first, each after a list of flags for drawing the tree's lines.

    The flags say, for each of its ancestors and then for the span itself, whether a sibling
    follows.
    """
    known = {span.id for span in trace.spans}
    children: defaultdict[int | None, list[Span]] = defaultdict(list)
    for span in trace.spans:
        children[span.parent if span.parent in known else None].append(span)

    def below(parent: int | None, above: list[bool]) -> list[tuple[list[bool], Span]]:
        spans = children.pop(parent, [])
        return [([*above, place > 0], span) for place, span in enumerate(reversed(spans))]

    waiting = below(None, [])
    while waiting:
        follows, span = waiting.pop()
        yield follows, span
        waiting += below(span.id, follows)


def state_table(sides: Sequence[Trace], width: int = 200) -> list[tuple[str, str, list[str]]]:
    """Return each changed path, with its value at the start and at the end of each trace."""
    changed: defaultdict[tuple[Step, ...], dict[int, StateChange]] = defaultdict(dict)
    for side, trace in enumerate(sides):
        for change in trace.changes:
            changed[tuple(change.path)][side] = change
    rows = []
    for steps, changes in changed.items():
        first = next(iter(changes.values()))
        start = "(absent)" if first.op == "add" else shown(first.before, width)
        ends = [_ended(changes.get(side), width) for side in range(len(sides))]
        rows.append((path_words(steps) or "(all)", start, ends))
    return rows


def _ended(change: StateChange | None, width: int) -> str:
    if change is None:
        return "(unchanged)"
    return "(removed)" if change.op == "remove" else shown(change.after, width)
