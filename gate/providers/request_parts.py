"""Splitting a model request of any API into parts, so that a difference can be named."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gate.providers.wire import Json
from gate.records.recording import RequestPart
from gate.syntax.lazy_patterns import lazy_pattern

_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_CONVERSATION_KEYS = ("messages", "input", "contents")
_CACHE_KEY = "prompt_cache_key"
_DELIVERY_HEADERS = lazy_pattern(
    r"host|connection|keep-alive|te|expect|user-agent|accept.*|content-length|transfer-encoding"
    r"|sec-.*|authorization|.*api-key|x-stainless-.*|x-goog-api-client|x-server-timeout"
    r"|trace(parent|state)|baggage|sentry-trace|x-datadog-.*|.*(idempotency-key|request-id)"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
CHANGING_TEXT = lazy_pattern(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b\d{4}[-/]\d\d?[-/]\d\d?(?:[T ]\d\d:\d\d[\d:.]*)?|\b\d\d?[./]\d\d?[./]\d{4}\b"
    r"|\b\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?\b"
    r"|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"
    rf"|\b(?:{_MONTH} \d\d?(?:st|nd|rd|th)?,?|\d\d? {_MONTH}) \d{{4}}\b"
    r"|\b\d{9,}(?:\.\d+)?\b|\b0\.\d{10,}\b|(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{8,}\b|/tmp/[\w.-]+",
    re.IGNORECASE,
)
"""Dates, times, random ids and temporary paths."""


@dataclass(frozen=True, slots=True)
class ProviderRequest:
    """A request as it is sent to a provider."""

    url: str
    headers: Mapping[str, str]
    body: bytes
    key_variables: Sequence[str] = ()
    """Where its key comes from. Another key may be missing, or lead to another model."""
    added: Collection[str] = ()
    """The fields that the proxy added, and leaves out if the provider refuses them."""

    def digest(self) -> str:
        """Return a hash of all that can change the answer, whatever the JSON's layout."""
        data = self._data()
        body = hashlib.sha256(self.body).hexdigest() if data is None else _ordered(data)
        return _hash(json.dumps([self.url, self.key_variables, sorted(self._headers()), body]), 32)

    def parts(self) -> dict[RequestPart, str]:
        """Return each part with its text."""
        data = self._data()
        texts = [("the provider's address", self.url)]
        texts += [("the key's variable", name) for name in self.key_variables]
        texts += [(f"the header {name}", value) for name, value in self._headers()]
        texts += [("the request", self.body.decode("latin-1"))] if data is None else _texts(data)
        return {_part(where, text): text for where, text in texts}

    def _headers(self) -> list[tuple[str, str]]:
        return [pair for pair in self.headers.items() if not _DELIVERY_HEADERS.fullmatch(pair[0])]

    def _data(self) -> Json | None:
        try:
            data = json.loads(self.body)
        except (ValueError, RecursionError):
            return None
        if not isinstance(data, dict):
            return None
        _drop_made_up_ids(data)
        if isinstance(data.get(_CACHE_KEY), str):
            # It is often random, and cannot change the answer unless the provider refuses it.
            data[_CACHE_KEY] = f"{len(data[_CACHE_KEY])} characters"
        return {key: value for key, value in data.items() if key not in self.added}


def _drop_made_up_ids(data: Json) -> None:
    """Gemini may give a call no id. Frameworks then make up a random one, which means nothing."""
    for content in _objects(data.get("contents")):
        for part in _objects(content.get("parts")):
            for call in _objects([part.get("functionCall"), part.get("functionResponse")]):
                call.pop("id", None)


def _ordered(value: Any, *, keep_order: bool = False) -> Any:
    """Sort all keys but a schema's properties, whose order the model follows."""
    if isinstance(value, list):
        return [_ordered(item) for item in value]
    if not isinstance(value, dict):
        return value
    keys = value if keep_order else sorted(value)
    return {key: _ordered(value[key], keep_order=key == "properties") for key in keys}


def _texts(data: Json) -> Iterator[tuple[str, str]]:
    for key, value in data.items():
        if key in _SYSTEM_KEYS:
            yield from _lines("the system prompt", value)
        elif key in _CONVERSATION_KEYS:
            for item in value if isinstance(value, list) else [value]:
                yield from _message(item if isinstance(item, dict) else {"content": item})
        elif key == "tools":
            yield from _tools(value)
        else:
            yield "the model" if key == "model" else f"the setting {key[:64]}", _written(value)


def _message(item: Json) -> Iterator[tuple[str, str]]:
    role, written = item.get("role", "user"), _written(item)
    if role in ("system", "developer"):
        yield from _lines("the system prompt", item)
    elif role == "tool" or re.search(r'_call_output"|"tool_result"|"functionResponse"', written):
        yield "a tool's result", " ".join(_strings(item)) or written
    elif role in ("assistant", "model") or ("role" not in item and "type" in item):
        yield "an earlier answer", " ".join(_strings(item)) or written
    else:
        yield from _lines("a user message", item)


def _tools(tools: Any) -> Iterator[tuple[str, str]]:
    for listed in _objects(tools):
        for tool in _objects(
            listed.get("functionDeclarations") or [listed.get("function", listed)]
        ):
            name = str(tool.get("name") or tool.get("type"))[:64]
            rest = {key: value for key, value in tool.items() if key != "description"}
            yield f"the description of the tool {name}", str(tool.get("description") or "")
            yield f"the parameters of the tool {name}", _written(rest)


def _lines(where: str, value: Any) -> Iterator[tuple[str, str]]:
    for text in _strings(value):
        yield from ((where, line.strip()) for line in text.splitlines() if line.strip())


def _strings(value: Any) -> Iterator[str]:
    """Yield the texts in a message, without its roles, types and ids."""
    if isinstance(value, str):
        yield value
    for item in value if isinstance(value, list) else ():
        yield from _strings(item)
    for key in ("content", "parts", "text", "output") if isinstance(value, dict) else ():
        yield from _strings(value.get(key))


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(_ordered(value), ensure_ascii=False)


def _part(where: str, text: str) -> RequestPart:
    where = where.encode(errors="replace").decode()
    return RequestPart(where, _hash(text, 6), _hash(CHANGING_TEXT.sub("", text), 6))


def _hash(text: str, length: int) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:length]
