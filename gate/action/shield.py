"""Keeping the token and the holdout key from code that runs beside the gate."""

import ctypes
import sys

_PR_SET_DUMPABLE = 4


def hide_from_children() -> None:
    """Close this process's environment and memory to others, who could read them in /proc.

    On Linux it stops any process that lacks CAP_SYS_PTRACE, as root in a container does. It is no
    isolation: `sudo` and the Docker socket both lead around it.
    """
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, *[ctypes.c_ulong(0)] * 4)
