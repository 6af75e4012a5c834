"""Anthropic's Messages API, as the model proxy sees it."""

import copy
from collections.abc import Iterator

from gate.providers import anthropic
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

_ROLES: dict[str, Role] = {"system": "system", "assistant": "assistant"}


class AnthropicFormat(Format):
    items_key = "messages"
    described_keys = frozenset({"model", "messages", "system", "tools", "metadata", "thread"})

    def parts(self, items: list[Json]) -> Iterator[Part]:
        for item in items:
            role, blocks = _ROLES.get(item["role"], "user"), item["content"]
            if isinstance(blocks, str):
                yield Part(role, "text", item, item, items, value=blocks)
                continue
            for raw in blocks:
                yield _part(role, item, raw, blocks)

    def system(self, request: Json) -> str:
        return text_in(request.get("system"))

    def tools(self, request: Json) -> Iterator[ToolSpec]:
        added = [
            part.raw["tool"].get("definition")
            for part in self.parts(self.items(request))
            if part.raw.get("type") == "tool_addition"
        ]
        for tool in filter(None, [*(request.get("tools") or []), *added]):
            name = tool.get("name") or tool["type"]
            yield tool_spec(name, tool.get("description"), tool.get("input_schema"))

    def thread_answer(self, request: Json) -> str | None:
        return (request.get("thread") or {}).get("previous_message_id")

    def read(self, answer: Json, position: int) -> Turn:
        return anthropic.read(answer, position)

    def results(self, answered: Answered, turn: list[Json]) -> list[Json]:
        return anthropic.results(answered)

    def is_last(self, chunk: Json) -> bool:
        stops = chunk.get("type") == "message_delta" and chunk["delta"].get("stop_reason")
        return bool(stops) or chunk.get("type") == "message_stop"

    def has_call(self, chunk: Json) -> bool:
        blocks = [
            chunk.get("content_block") or {},
            *(chunk.get("message", {}).get("content") or []),
        ]
        return any(block.get("type") == "tool_use" for block in blocks)

    def joined(self, chunks: list[Json]) -> Json:
        answer: Json = {}
        blocks: dict[int, Json] = {}
        for chunk in copy.deepcopy(chunks):
            match chunk.get("type"):
                case "message_start":
                    answer = chunk["message"]
                    blocks = dict(enumerate(answer.get("content") or []))
                case "content_block_start":
                    blocks[chunk["index"]] = chunk["content_block"]
                case "content_block_delta":
                    _append(blocks[chunk["index"]], chunk["delta"])
                case "message_delta":
                    counts = (chunk.get("usage") or {}).items()
                    usage = (answer.get("usage") or {}) | {k: v for k, v in counts if v is not None}
                    answer |= chunk["delta"] | {"usage": usage}
        for block in blocks.values():
            if written := block.pop("partial_json", ""):
                block["input"] = data_in(written)
        return answer | {"content": [blocks[index] for index in range(len(blocks))]}

    def without(self, chunks: list[Json], indexes: set[int]) -> list[Json]:
        return renumbered(chunks, "index", indexes)

    def forced_tools(self, request: Json) -> list[str] | None:
        match request.get("tool_choice"):
            case {"type": "any"}:
                return []
            case {"type": "tool", "name": name}:
                return [name]
        return None

    def extend(self, request: Json, answer: Json, turn: list[Json], results: list[Json]) -> None:
        if answer.get("container") and not request.get("container"):
            # A call that the model made from code is answered in that code's container.
            request["container"] = answer["container"]["id"]
        if self.thread_answer(request):  # Each answer of a thread can be continued only once.
            request["thread"]["previous_message_id"] = answer["id"]
            request["messages"] = results
        else:
            super().extend(request, answer, turn, results)


def _part(role: Role, item: Json, raw: Json, blocks: list[Json]) -> Part:
    match raw["type"]:
        case "text":
            return Part(role, "text", item, raw, blocks, value=raw["text"])
        case "tool_result":
            result = data_in(text_in(raw.get("content")))
            return Part("tool", "result", item, raw, blocks, raw["tool_use_id"], value=result)
        case str(kind) if kind.endswith("tool_use"):
            call = (raw.get("id") or "", raw["name"], raw.get("input") or {})
            return Part(role, "call" if kind == "tool_use" else "hosted", item, raw, blocks, *call)
    return Part(role, "other", item, raw, blocks)


def _append(block: Json, delta: Json) -> None:
    if "citation" in delta:
        block["citations"] = [*(block.get("citations") or []), delta["citation"]]
    for key, value in delta.items():
        if key != "type" and isinstance(value, str):
            block[key] = (block.get(key) or "") + value
