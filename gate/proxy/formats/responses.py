"""OpenAI's Responses API, as the model proxy sees it."""

import copy
from collections.abc import Iterator

from gate.providers import responses
from gate.providers.wire import Json, Turn
from gate.proxy.formats.base import (
    Answered,
    Format,
    Part,
    Role,
    data_in,
    renumbered,
    text_in,
    tool_spec,
)
from gate.records.protocols import ToolSpec

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "assistant": "assistant"}
_LAST_EVENTS = {"response.completed", "response.incomplete", "response.failed"}
_ARGUMENT_KEYS = ("arguments", "action", "operation")


class ResponsesFormat(Format):
    items_key = "input"
    described_keys = frozenset({"model", "input", "instructions", "tools", "previous_response_id"})
    outside_tool_keys = ("prompt",)

    def items(self, request: Json) -> list[Json]:
        if request.get("background"):
            raise ValueError("the answer to a background request is fetched later")
        given = request.get("input") or []
        request["input"] = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return super().items(request)

    def parts(self, items: list[Json]) -> Iterator[Part]:
        for item in items:
            kind, own_id = item.get("type") or "", item.get("id") or ""
            call = item.get("call_id") or ""
            if "role" in item:
                role, text = _ROLES.get(item["role"], "user"), text_in(item.get("content"))
                yield Part(role, "text", item, item, items, own_id, value=text)
            elif kind.endswith("_output"):
                result = data_in(text_in(item.get("output")))
                yield Part("tool", "result", item, item, items, call, value=result)
            elif kind.endswith("_call"):
                yield _call(item, items)
            else:
                # A reference to a stored call shows only by its id what it is.
                is_call = own_id.startswith("fc_")
                yield Part("assistant", "call" if is_call else "other", item, item, items, own_id)

    def system(self, request: Json) -> str:
        return text_in(request.get("instructions"))

    def tools(self, request: Json) -> Iterator[ToolSpec]:
        # Items such as the result of a tool search add tools too.
        for holder in (request, *self.items(request)):
            yield from _tools_in(holder)

    def read(self, answer: Json, position: int) -> Turn:
        return responses.read(answer, position)

    def results(self, answered: Answered, turn: list[Json]) -> list[Json]:
        custom = {item["call_id"] for item in turn if item["type"] == "custom_tool_call"}
        return [
            result | {"type": "custom_tool_call_output"} if result["call_id"] in custom else result
            for result in responses.results(answered)
        ]

    def is_last(self, chunk: Json) -> bool:
        return chunk.get("type") in _LAST_EVENTS

    def has_call(self, chunk: Json) -> bool:
        item = chunk.get("item") or {}
        return "call_id" in item or item.get("type") == "function_call"

    def joined(self, chunks: list[Json]) -> Json:
        answer: Json = next(chunk["response"] for chunk in chunks if self.is_last(chunk))
        done = [each["item"] for each in chunks if each.get("type") == "response.output_item.done"]
        return copy.deepcopy(answer | {"output": answer.get("output") or done})

    def without(self, chunks: list[Json], indexes: set[int]) -> list[Json]:
        for chunk in filter(self.is_last, chunks):
            output = enumerate(chunk["response"].get("output") or [])
            chunk["response"]["output"] = [item for index, item in output if index not in indexes]
        return renumbered(chunks, "output_index", indexes)

    def forced_tools(self, request: Json) -> list[str] | None:
        match request.get("tool_choice"):
            case "required":
                return []
            case {"name": name}:
                return [name]
            case {"mode": "required", "tools": tools}:
                return [tool.get("name") or tool["type"] for tool in tools]
        return None

    def extend(self, request: Json, answer: Json, turn: list[Json], results: list[Json]) -> None:
        if request.get("conversation"):  # The provider has stored the input and the turn.
            request["input"] = results
        else:
            super().extend(request, answer, turn, results)


def _call(item: Json, items: list[Json]) -> Part:
    """Read a call of a function, of a built-in tool such as `shell`, or one that was hosted."""
    name = item.get("name") or item["type"].removesuffix("_call")
    written: object = next((item[key] for key in _ARGUMENT_KEYS if item.get(key)), {})
    args = {"input": item["input"]} if "input" in item else data_in(written)
    if not item.get("call_id") and item["type"] != "function_call":
        return Part("assistant", "hosted", item, item, items, item.get("id") or "", name, args)
    return Part("assistant", "call", item, item, items, item.get("call_id") or "", name, args)


def _tools_in(holder: Json) -> Iterator[ToolSpec]:
    for tool in holder.get("tools") or []:
        if tool.get("type") == "namespace":
            yield from _tools_in(tool)
        else:
            name = tool.get("name") or tool["type"].removesuffix("_preview")
            yield tool_spec(name, tool.get("description"), tool.get("parameters"))
