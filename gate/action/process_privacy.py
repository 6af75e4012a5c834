"""Hiding the token and the holdout key from other processes, such as the agent's."""

import ctypes
import sys

_PR_SET_DUMPABLE = 4


def hide_from_children() -> None:
    """Stop other processes from reading this one's environment and memory through /proc.

    On Linux this stops any process that lacks CAP_SYS_PTRACE, which root in a container lacks too.
    It is not isolation: `sudo` and the Docker socket both bypass it.
    """
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, *[ctypes.c_ulong(0)] * 4)
