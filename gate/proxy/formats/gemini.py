"""Gemini's native API, as the model proxy sees it. A request may also use snake_case names."""

import copy
import itertools
import re
from collections.abc import Iterator
from typing import Any

from gate.providers.finish import stop_for
from gate.providers.wire import Json, Turn
from gate.proxy.formats.base import Answered, Format, Part, Role, data_in, text_in, tool_spec
from gate.records.protocols import ToolSpec

# A result must be an object, so SDKs wrap any other value under one of these keys.
_RESULT_KEYS = (["output"], ["result"], ["return_value"])


class GeminiFormat(Format):
    items_key = "contents"
    described_keys = frozenset({"contents", "systemInstruction", "system_instruction", "tools"})
    outside_tool_keys = ("cachedContent", "cached_content")

    def items(self, request: Json) -> list[Json]:
        request["contents"] = _listed(request["contents"])
        return super().items(request)

    def model(self, request: Json, path: str) -> str:
        return path.rpartition("/")[2].partition(":")[0]

    def parts(self, items: list[Json]) -> Iterator[Part]:
        for item in items:
            role: Role = "assistant" if item.get("role") == "model" else "user"
            holder = _listed(item.get("parts"))
            for raw in holder:
                yield _part(role, item, raw, holder)

    def system(self, request: Json) -> str:
        return text_in((_field(request, "systemInstruction") or {}).get("parts"))

    def tools(self, request: Json) -> Iterator[ToolSpec]:
        for tool in _listed(request.get("tools")):
            for declared in _field(tool, "functionDeclarations") or []:
                schema = _field(declared, "parametersJsonSchema") or declared.get("parameters")
                yield tool_spec(declared["name"], declared.get("description"), schema)

    def read(self, answer: Json, position: int) -> Turn:
        used = _usage(answer.get("usageMetadata"))
        if _is_blocked(answer):
            return Turn(
                [], stop="blocked", reason=answer["promptFeedback"]["blockReason"], used=used
            )
        first, *others = answer["candidates"]
        if any("functionCall" in raw for other in others for raw in _parts_of(other)):
            raise ValueError("several candidates call tools")
        parts, reason = _parts_of(first), first.get("finishReason") or "STOP"
        return Turn(
            items=[{"role": "model", "parts": parts}],
            text=text_in([raw for raw in parts if not raw.get("thought")]),
            reasoning=text_in([raw for raw in parts if raw.get("thought")]),
            stop=stop_for(reason),
            reason=reason,
            used=used,
        )

    def results(self, answered: Answered, turn: list[Json]) -> list[Json]:
        parts = []
        for call, result in answered:
            value = result.for_agent
            response = value if isinstance(value, dict) else {"output": value}
            named = {"id": call.id} if call.id else {}
            parts.append({"functionResponse": named | {"name": call.name, "response": response}})
        return [{"role": "user", "parts": parts}]

    def is_last(self, chunk: Json) -> bool:
        candidates = chunk.get("candidates") or []
        return _is_blocked(chunk) or any(each.get("finishReason") for each in candidates)

    def has_call(self, chunk: Json) -> bool:
        candidates = chunk.get("candidates") or []
        return any("functionCall" in raw for each in candidates for raw in _parts_of(each))

    def joined(self, chunks: list[Json]) -> Json:
        answer: Json = {}
        candidates: dict[int, Json] = {}
        for chunk in copy.deepcopy(chunks):
            answer |= chunk
            for piece in chunk.get("candidates") or []:
                whole = candidates.setdefault(piece.get("index") or 0, {})
                whole |= piece | {"content": {"parts": _parts_of(whole) + _parts_of(piece)}}
        return answer | {"candidates": [candidates[index] for index in sorted(candidates)]}

    def without(self, chunks: list[Json], indexes: set[int]) -> list[Json]:
        numbers = itertools.count()
        for chunk in chunks:
            for piece in chunk.get("candidates") or []:
                if not piece.get("index") and (parts := _parts_of(piece)):
                    # A client takes content with no parts for a failed answer.
                    kept = [raw for raw in parts if next(numbers) not in indexes]
                    parts[:] = kept or [{"text": ""}]
        return chunks

    def forced_tools(self, request: Json) -> list[str] | None:
        config = _calling_config(request)
        if str(config.get("mode")).upper() != "ANY":
            return None
        return _field(config, "allowedFunctionNames") or []

    def stop_forcing(self, request: Json) -> None:
        _calling_config(request).clear()


def _part(role: Role, item: Json, raw: Json, holder: list[Json]) -> Part:
    if call := _field(raw, "functionCall"):
        called = (call.get("id") or "", call["name"], call.get("args") or {})
        return Part("assistant", "call", item, raw, holder, *called)
    if result := _field(raw, "functionResponse"):
        value = result.get("response") or {}
        value = data_in(next(iter(value.values()))) if list(value) in _RESULT_KEYS else value
        answered = (result.get("id") or "", result["name"], value)
        return Part("tool", "result", item, raw, holder, *answered)
    if "text" in raw and not raw.get("thought"):
        return Part(role, "text", item, raw, holder, value=raw["text"])
    return Part(role, "other", item, raw, holder)


def _field(holder: Json, name: str) -> Any:
    return holder.get(name) or holder.get(re.sub("([A-Z])", r"_\1", name).lower())


def _listed(value: Any) -> list[Json]:
    """Return a repeated field as a list. The API also takes a single value."""
    return value if isinstance(value, list) else [value] if value else []


def _parts_of(candidate: Json) -> list[Json]:
    return (candidate.get("content") or {}).get("parts") or []


def _is_blocked(answer: Json) -> bool:
    return bool((answer.get("promptFeedback") or {}).get("blockReason"))


def _calling_config(request: Json) -> Json:
    return _field(_field(request, "toolConfig") or {}, "functionCallingConfig") or {}


def _usage(counts: Json | None) -> Json:
    if not counts or "promptTokenCount" not in counts:
        return {}
    thoughts = counts.get("thoughtsTokenCount") or 0
    return {
        "input_tokens": counts["promptTokenCount"] + (counts.get("toolUsePromptTokenCount") or 0),
        "output_tokens": (counts.get("candidatesTokenCount") or 0) + thoughts,
        "cached_tokens": counts.get("cachedContentTokenCount") or 0,
        "cache_write_tokens": 0,
        "reasoning_tokens": thoughts,
    }
