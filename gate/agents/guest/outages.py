"""Telling a failure of a model's provider from one of the agent's own code or backend.

SDKs name their exceptions differently, so an exception is judged by two things that they share:
whether it comes from a call to a model, and what kind of failure it reports.
"""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any
from urllib.parse import urlsplit

_MODEL_SDKS = (
    *("openai", "anthropic", "litellm", "groq", "mistralai", "cohere", "ollama", "together"),
    *("cerebras", "fireworks", "xai_sdk", "google.genai", "google.generativeai", "vertexai"),
    *("google.ai.generativelanguage", "azure.ai.inference", "huggingface_hub.inference"),
)
# What an SDK sends its requests with. The agent's own code may use these for anything else.
_TRANSPORTS = (
    *("httpx", "httpx2", "httpcore", "httpcore2", "requests", "urllib3", "aiohttp", "grpc"),
    *("google.api_core", "google.auth", "google.cloud", "azure.core", "huggingface_hub"),
    *("tenacity", "anyio", "asyncio", "concurrent", "contextlib", "http", "socket", "ssl"),
)
_MODEL_HOSTS = re.compile(
    r"api\.(openai|anthropic|groq|deepseek|cohere)\.com|api\.(mistral|x)\.ai|openrouter\.ai"
    r"|generativelanguage\.googleapis\.com|.*\.openai\.azure\.com"
)
# One SDK serves all of AWS, and only these operations call a model.
_AWS_OPERATIONS = (
    *("Converse", "InvokeModel", "InvokeAgent", "InvokeInlineAgent", "InvokeEndpoint"),
    *("RetrieveAndGenerate", "ApplyGuardrail"),
)
_NO_CONNECTION = {
    *("ConnectionError", "TimeoutError", "APIConnectionError", "NoResponseError"),
    *("NetworkError", "TimeoutException", "RemoteProtocolError", "ProxyError"),  # httpx
    *("Timeout", "ChunkedEncodingError", "ReadTimeoutError", "HTTPClientError"),  # requests, AWS
    *("ClientConnectionError", "ClientPayloadError"),  # aiohttp
    *("ServiceRequestError", "ServiceResponseError"),  # Azure
}
_NO_KEY = {"NoCredentialsError", "PartialCredentialsError", "DefaultCredentialsError"}
# LiteLLM gives these the status of an outage.
_NOT_OUTAGES = {"BudgetExceededError", "APIResponseValidationError"}
_BUGS = (TypeError, ValueError, KeyError, IndexError, AttributeError, NameError, ImportError)
_MISSING_KEY = re.compile(
    r"Could not resolve authentication method|api_key client option must be set|Missing credentials"
    r"|No API key was provided|Missing key inputs argument"
)
_REFUSED_KEY = re.compile(
    r"insufficient_quota|API_KEY_INVALID|API key not valid|UnrecognizedClient|ExpiredToken"
)
_KEY_STATUSES = (401, 402)
_OUTAGE_STATUSES = (403, 408, 429)
# An error in the middle of a stream has no status of its own.
_STREAM_ERRORS = re.compile(
    r"overloaded_error|api_error|rate_limit_error|server_error"
    r"|(throttling|serviceUnavailable|internalServer|modelTimeout)Exception"
)


def exception_chain(error: BaseException) -> Iterator[BaseException]:
    """Yield an exception and all that it wraps, since frameworks and task groups wrap the SDK's."""
    waiting: list[Any] = [error]
    seen: set[int] = set()
    while waiting:
        each = waiting.pop()
        if isinstance(each, BaseException) and id(each) not in seen:
            seen.add(id(each))
            yield each
            group = getattr(each, "exceptions", ())
            waiting += group if isinstance(group, (list, tuple)) else ()
            waiting += [None if each.__suppress_context__ else each.__context__, each.__cause__]


def external_cause(error: BaseException) -> str | None:
    """Return "provider" for an outage, "key" for a key or quota problem, and else None."""
    names = {each.__name__ for each in type(error).__mro__}
    if "ProviderError" in names:
        return "provider"
    if names & _NOT_OUTAGES or not _is_from_model_call(error):
        return None
    text, status = f"{error} {_read(error, 'code')} {_read(error, 'body')}", _status(error)
    refused = status in _KEY_STATUSES or _REFUSED_KEY.search(text)
    if refused or names & _NO_KEY or _MISSING_KEY.search(text):
        return "key"
    if _wraps_a_bug(error):
        return None
    if names & _NO_CONNECTION or status in _OUTAGE_STATUSES or status >= 500:
        return "provider"
    in_stream = status < 400 and not isinstance(error, _BUGS)
    return "provider" if in_stream and _STREAM_ERRORS.search(text) else None


def _is_from_model_call(error: BaseException) -> bool:
    url = urlsplit(str(_read(error, "request", "url") or ""))
    if url.netloc in [f"{host}:{os.environ.get('PORT')}" for host in ("127.0.0.1", "localhost")]:
        return False  # It is the service that the gate started, even if that has a model's API.
    if any(_within(each.__module__, _MODEL_SDKS) for each in type(error).__mro__):
        return True
    if _MODEL_HOSTS.fullmatch(url.hostname or ""):
        return True
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    operations = [_read(error, "operation_name"), *map(_aws_operation, frames)]
    if any(str(each).startswith(_AWS_OPERATIONS) for each in operations):
        return True
    # Some SDKs let their transport's exceptions through, and some call the agent's own tools.
    modules = [str(frame.f_globals.get("__name__")) for frame in reversed(frames)]
    callers = (m for m in modules if _within(m, _MODEL_SDKS) or not _within(m, _TRANSPORTS))
    return _within(next(callers, ""), _MODEL_SDKS)


def _aws_operation(frame: FrameType) -> Any:
    if not _within(str(frame.f_globals.get("__name__")), ("botocore", "aiobotocore")):
        return None
    names = frame.f_locals
    return names.get("operation_name") or _read(names.get("self"), "_operation_name")


def _wraps_a_bug(error: BaseException) -> bool:
    """Return whether LiteLLM has reported a bad argument as an outage, as it does by default."""
    *_, origin = exception_chain(error)
    return _within(type(error).__module__, ("litellm",)) and type(origin) in (*_BUGS, Exception)


def _status(error: BaseException) -> int:
    """Return the HTTP status that an exception reports, or 0."""
    paths = (
        ["status_code"],
        ["code"],
        ["response", "status_code"],
        ["response", "ResponseMetadata", "HTTPStatusCode"],
    )
    found = (_read(error, *path) for path in paths)
    return next((each for each in found if isinstance(each, int)), 0)


def _read(value: Any, *path: str) -> Any:
    """Return the attribute or item at a path, or None. A property may raise if it is not set."""
    try:
        for name in path:
            value = value[name] if isinstance(value, dict) else getattr(value, name)
    except Exception:  # noqa: BLE001
        return None
    return value


def _within(module: str, packages: tuple[str, ...]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)
