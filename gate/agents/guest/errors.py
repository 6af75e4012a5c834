"""Reporting an agent's exception as a provider outage, a bad key, or a bug in the agent."""

from __future__ import annotations

import sys
import traceback
from pathlib import Path
from typing import Any

from .outages import exception_chain, external_cause

_MISSING_MODULE = (
    ". If it is a package, install it with `agent.setup`, or name a Python that has it in "
    "`agent.interpreter`"
)


def error_message(error: BaseException) -> dict[str, Any]:
    """Log an exception from the user's code, and return the `error` message for the gate."""
    frames = error.__traceback__
    while frames and _is_ours(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames, file=sys.stderr)
    for cause in exception_chain(error):
        external = external_cause(cause)
        if external:
            return {"type": "error", "error": _summary(cause), "cause": external}
    advice = _MISSING_MODULE if isinstance(error, ModuleNotFoundError) else ""
    return {"type": "error", "error": _summary(error) + _location(error) + advice}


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
