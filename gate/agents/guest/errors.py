"""Classifying an agent's exception as a provider outage, a bad key, or a bug in the agent."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_SDKS = ("openai", "anthropic")
_KEY_STATUSES = (401, 402)
_OUTAGE_STATUSES = (403, 408, 429)
_STREAM_ERRORS = ("overloaded_error", "api_error", "rate_limit_error", "server_error")


def error_message(error: BaseException) -> dict[str, Any]:
    """Log an exception from the user's code, and return the `error` message for the gate."""
    frames = error.__traceback__
    while frames and _is_ours(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames, file=sys.stderr)
    for cause in _exception_chain(error):
        external = _external_cause(cause)
        if external:
            return {"type": "error", "error": _summary(cause), "cause": external}
    return {"type": "error", "error": _summary(error) + _location(error)}


def _is_ours(file: str) -> bool:
    return file.startswith((str(Path(__file__).parent), "<frozen"))


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def _location(error: BaseException) -> str:
    """Return ` (file:line)` for the innermost frame in the user's own files, or an empty string."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        is_users = "site-packages" not in file.parts and not _is_ours(frame.filename)
        if is_users and file.is_relative_to(Path.cwd()):
            return f" ({file.relative_to(Path.cwd())}:{frame.lineno})"
    return ""


def _exception_chain(error: BaseException) -> Iterator[BaseException]:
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


def _external_cause(error: BaseException) -> str | None:
    """Return "provider" for an outage, "key" for a key or quota problem, and else None."""
    classes = type(error).__mro__
    if any(each.__name__ == "ProviderError" for each in classes):
        return "provider"
    text = str(error)
    # Anthropic's SDK reports a missing key with a plain TypeError.
    if isinstance(error, TypeError) and "Could not resolve authentication method" in text:
        return "key"
    names = {each.__name__ for each in classes if each.__module__.partition(".")[0] in _SDKS}
    if not names:
        return None
    status = getattr(error, "status_code", None) or 0
    no_key = type(error).__name__ == "OpenAIError" and "api_key" in text
    if no_key or status in _KEY_STATUSES or getattr(error, "code", None) == "insufficient_quota":
        return "key"
    if "APIConnectionError" in names or status in _OUTAGE_STATUSES or status >= 500:
        return "provider"
    body = str(getattr(error, "body", ""))
    return "provider" if status < 400 and any(word in body for word in _STREAM_ERRORS) else None
