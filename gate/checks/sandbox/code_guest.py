"""Runs one solution against its tests. It is the sandbox's first process: standard library only.

It reads a job on standard input and writes a report on standard output, a line of JSON each. The
solution runs in a child, whose output is only counted. Results come back on a pipe of their own,
so printing a pass marker or exiting early cannot make a test pass.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import resource
import select
import signal
import site
import sys
import time
import traceback
import types
from collections.abc import Callable
from typing import Any, NoReturn

SOLUTION = "<solution>"
_DETAIL = 300


class _Output(io.TextIOWrapper):
    """Standard output, which remembers what the code of the tests itself wrote."""

    def __init__(self, tests_file: str) -> None:
        super().__init__(io.FileIO(1, "w", closefd=False), "utf-8", "replace", write_through=True)
        self.tests_file = tests_file
        self.by_tests: list[str] = []

    def write(self, text: str) -> int:
        if sys._getframe(1).f_code.co_filename == self.tests_file:
            self.by_tests.append(text)
        return super().write(text)


def _attempt(source: str, file: str, names: dict[str, Any], may_exit: bool = False) -> str | None:
    """Run `source`, and return what went wrong, or None."""
    try:
        exec(compile(source, file, "exec", dont_inherit=True), names)
    except SystemExit as leaving:
        files = {frame.filename for frame in traceback.extract_tb(leaving.__traceback__)}
        if not may_exit or SOLUTION in files:
            return "exited early"
        status = int(leaving.code) if isinstance(leaving.code, int) else leaving.code
        return f"exited with {status}" if leaving.code else None
    except MemoryError:
        names.clear()
        return "ran out of memory"
    except BaseException as error:  # noqa: BLE001
        return f"{type(error).__name__}: {error}".removesuffix(": ")[:_DETAIL]
    return None


def _test(job: dict[str, Any], secret: str, report: Callable[..., None]) -> None:
    module = sys.modules["solution"] = sys.modules["__main__"] = types.ModuleType("solution")
    output = sys.stdout = _Output(f"<tests {secret[:8]}>")
    site.setquit()
    if fault := _attempt(job["code"], SOLUTION, vars(module)):
        report(stopped=f"the code did not load: {fault}")
        return
    # Set after loading, so that a demonstration under `if __name__ == "__main__"` does not run.
    module.__name__ = "__main__"
    harness = isinstance(job["tests"], str)
    for source in [job["tests"]] if harness else job["tests"]:
        fault = _attempt(source, output.tests_file, vars(module), may_exit=harness)
        if fault == "ran out of memory":
            report(stopped=fault)
            return
        lines = "".join(output.by_tests).splitlines()
        report(fault=fault, markers=[line[:2000] for line in lines if line.startswith("__")][-50:])


def _child(job: dict[str, Any], secret: str, output: int, results: int) -> NoReturn:
    me, write, encode = os.getpid(), os.write, json.JSONEncoder().encode

    def report(**fields: Any) -> None:
        if os.getpid() == me:
            write(results, f"\n{secret}{encode(fields)}\n".encode())

    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        limits = {
            resource.RLIMIT_AS: job["memory"],
            resource.RLIMIT_FSIZE: job["file_size"],
            resource.RLIMIT_CORE: 0,
        }
        for kind, limit in limits.items():
            # macOS refuses a limit on memory.
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(kind, (limit, limit))
        _test(job, secret, report)
    finally:
        os._exit(0)


def _watch(job: dict[str, Any], child: int, output: int, results: int) -> tuple[bytes, str]:
    """Wait for the child. Return what it reported, and how it ended in case that is incomplete."""
    deadline = time.monotonic() + job["seconds"]
    reported, written, ended = b"", 0, None
    while (left := deadline - time.monotonic()) > 0:
        ready = select.select([output, results], [], [], min(left, 0 if ended else 0.01))[0]
        if ended and not ready:
            return reported, ended
        for descriptor in ready:
            data = os.read(descriptor, 1 << 16)
            written += len(data)
            reported += data if descriptor == results else b""
        if written > job["output"]:
            return reported, f"wrote over {job['output'] >> 20} MB of output"
        if not ended and (status := os.waitpid(child, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(status[1])
            ended = f"was killed by signal {-code}" if code < 0 else "exited early"
    return reported, ended or f"timed out after {job['seconds']:g} s"


def main() -> None:
    print(json.dumps({"ready": True}), flush=True)
    job = json.loads(sys.stdin.readline())
    secret = os.urandom(16).hex()
    (output, output_end), (results, results_end) = os.pipe(), os.pipe()
    child = os.fork()
    if not child:
        _child(job, secret, output_end, results_end)
    reported, stopped = _watch(job, child, output, results)
    if stopped.startswith(("wrote", "timed")):
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
    lines = reported.decode(errors="replace").split("\n")[:-1]
    events = [json.loads(line[len(secret) :]) for line in lines if line.startswith(secret)]
    stopped = next((event["stopped"] for event in events if "stopped" in event), stopped)
    tried = [event for event in events if "fault" in event]
    print(json.dumps({"tried": tried, "stopped": stopped}), flush=True)


if __name__ == "__main__":
    main()
