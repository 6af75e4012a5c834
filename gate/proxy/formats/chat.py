"""OpenAI's Chat Completions API, as the model proxy sees it."""

import copy
from collections.abc import Iterator
from typing import Any

from gate.providers import chat
from gate.providers.wire import Json, Turn
from gate.proxy.formats.base import Answered, Format, Part, Role, data_in, text_in, tool_spec
from gate.records.protocols import ToolSpec

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "assistant": "assistant"}
# Some servers repeat these in every chunk.
_SENT_WHOLE = {"role", "id", "type", "index"}


class ChatFormat(Format):
    items_key = "messages"
    described_keys = frozenset({"model", "messages", "tools", "functions"})

    def parts(self, items: list[Json]) -> Iterator[Part]:
        for item in items:
            text = text_in(item.get("content") or item.get("refusal"))
            if item["role"] in ("tool", "function"):
                call, name = item.get("tool_call_id") or "", item.get("name") or ""
                yield Part("tool", "result", item, item, items, call, name, data_in(text))
                continue
            yield Part(_ROLES.get(item["role"], "user"), "text", item, item, items, value=text)
            calls = item.get("tool_calls") or []
            if not calls and item.get("function_call"):  # The deprecated form, which has no id.
                calls = [{"function": item["function_call"]}]
            for raw in calls:
                name, written = raw["function"]["name"], raw["function"].get("arguments")
                args = data_in(written or {})
                yield Part("assistant", "call", item, raw, calls, raw.get("id") or "", name, args)

    def tools(self, request: Json) -> Iterator[ToolSpec]:
        listed = [tool.get("function") or tool.get("custom") for tool in request.get("tools") or []]
        for tool in filter(None, [*listed, *(request.get("functions") or [])]):
            yield tool_spec(tool["name"], tool.get("description"), tool.get("parameters"))

    def read(self, answer: Json, position: int) -> Turn:
        if any(_has_calls(choice["message"]) for choice in answer["choices"][1:]):
            raise ValueError("several choices call tools")
        return chat.read(answer, position)

    def results(self, answered: Answered, turn: list[Json]) -> list[Json]:
        return chat.results(answered)

    def is_last(self, chunk: Json) -> bool:
        return any(choice.get("finish_reason") for choice in chunk.get("choices") or [])

    def has_call(self, chunk: Json) -> bool:
        return any(_has_calls(choice.get("delta") or {}) for choice in chunk.get("choices") or [])

    def joined(self, chunks: list[Json]) -> Json:
        chunks = copy.deepcopy(chunks)
        calls: dict[int, Json] = {}
        for number, _, piece in _call_pieces(chunks):
            _append(calls.setdefault(number, {"type": "function"}), piece)
            calls[number].pop("index", None)
        answer: Json = {}
        choices: dict[int, Json] = {}
        for chunk in chunks:
            answer |= {key: value for key, value in chunk.items() if value is not None}
            for piece in chunk.get("choices") or []:
                choice = choices.setdefault(piece.get("index") or 0, {"message": {}})
                _append(choice["message"], piece.pop("delta", None) or {})
                choice |= {key: value for key, value in piece.items() if value is not None}
        choices[0]["message"].pop("tool_calls", None)
        if calls:
            choices[0]["message"]["tool_calls"] = list(calls.values())
        return answer | {"choices": [choices[index] for index in sorted(choices)]}

    def without(self, chunks: list[Json], indexes: set[int]) -> list[Json]:
        for number, delta, piece in list(_call_pieces(chunks)):
            if number in indexes:
                delta["tool_calls"] = [each for each in delta["tool_calls"] if each is not piece]
                if not delta["tool_calls"]:
                    del delta["tool_calls"]
            else:
                piece["index"] = number - sum(dropped < number for dropped in indexes)
        return chunks

    def forced_tools(self, request: Json) -> list[str] | None:
        match request.get("tool_choice"):
            case "required" | "any":
                return []
            case {"function": {"name": name}}:
                return [name]
        return None

    def asking_for_usage(self, request: Json) -> Json:
        if request.get("stream") and "stream_options" not in request:
            return {"stream_options": {"include_usage": True}}
        return {}


def _has_calls(message: Json) -> bool:
    return bool(message.get("tool_calls") or message.get("function_call"))


def _call_pieces(chunks: list[Json]) -> Iterator[tuple[int, Json, Json]]:
    """Yield each piece of a call in the first choice, with the call's number and the delta."""
    ids: list[Any] = []
    by_index: dict[Any, int] = {}
    for chunk in chunks:
        for choice in chunk.get("choices") or []:
            delta = {} if choice.get("index") else choice.get("delta") or {}
            for piece in delta.get("tool_calls") or []:
                index, given = piece.get("index"), piece.get("id")
                # Gemini's compatible API gives every call the same index, or none.
                begins = index not in by_index or (given and given != ids[by_index[index]])
                if begins or (index is None and not given and piece["function"].get("name")):
                    by_index[index] = len(ids)
                    ids.append(given)
                yield by_index[index], delta, piece


def _append(whole: Json, delta: Json) -> None:
    for key, value in delta.items():
        so_far = whole.get(key)
        if value is None or (key == "name" and value == so_far):
            continue
        if isinstance(value, dict):
            whole[key] = so_far if isinstance(so_far, dict) else {}
            _append(whole[key], value)
        elif isinstance(value, str | list) and so_far:
            whole[key] = so_far if key in _SENT_WHOLE else so_far + value
        else:
            whole[key] = value
