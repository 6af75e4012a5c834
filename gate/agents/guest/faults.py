"""Telling a provider's outage from a bug in the agent, by the exception that came out."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_SDKS = ("openai", "anthropic")
_LASTING = (401, 402)
_PASSING = (403, 408, 429)
_IN_STREAM = ("overloaded_error", "api_error", "rate_limit_error", "server_error")


def fault(error: BaseException) -> dict[str, Any]:
    """Log an exception of the user's code, and give the `error` message that tells the gate."""
    frames = error.__traceback__
    while frames and _is_ours(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames, file=sys.stderr)
    for cause in _causes(error):
        blame = _blame(cause)
        if blame:
            return {"type": "error", "error": _summary(cause), "cause": blame}
    return {"type": "error", "error": _summary(error) + _place(error)}


def _is_ours(file: str) -> bool:
    return file.startswith((str(Path(__file__).parent), "<frozen"))


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def _place(error: BaseException) -> str:
    """The innermost line of the user's own files."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        theirs = "site-packages" not in file.parts and not _is_ours(frame.filename)
        if theirs and file.is_relative_to(Path.cwd()):
            return f" ({file.relative_to(Path.cwd())}:{frame.lineno})"
    return ""


def _causes(error: BaseException) -> Iterator[BaseException]:
    """Frameworks wrap the SDK's exception, and task groups gather several."""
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


def _blame(error: BaseException) -> str | None:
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
    if no_key or status in _LASTING or getattr(error, "code", None) == "insufficient_quota":
        return "key"
    if "APIConnectionError" in names or status in _PASSING or status >= 500:
        return "provider"
    body = str(getattr(error, "body", ""))
    return "provider" if status < 400 and any(word in body for word in _IN_STREAM) else None
