"""Ending the command with exit 3 on SIGINT or SIGTERM, at any moment.

The handler raises `Interrupted`, so that what is open gets closed. An exception from a handler can
appear anywhere: Python drops it in a finalizer, and a library may wrap or swallow it. So the signal
is also remembered, and an alarm ends the process if the exception has not.

This module is imported before any library.
"""

import contextlib
import os
import signal
import sys

_SECONDS_TO_CLOSE = 15
_signalled = False


class Interrupted(BaseException):
    """The command got SIGINT or SIGTERM."""


def handle_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)


def raise_if_signalled() -> None:
    if _signalled:
        raise Interrupted


def exit_if_signalled() -> None:
    if _signalled:
        _exit_now()


def _exit_now(*_: object) -> None:
    """End the process at once. The reaper ends its children and removes its folders."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, signal.SIG_IGN)
    with contextlib.suppress(OSError):
        os.write(2, b"inconclusive: interrupted\n")
    os._exit(3)


def _interrupt(*_: object) -> None:
    global _signalled
    _signalled = True
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, _exit_now)
    sys.unraisablehook = _exit_now
    signal.alarm(_SECONDS_TO_CLOSE)
    raise Interrupted
