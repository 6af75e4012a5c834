"""Starts the real command in a new process, without paying for its imports every time.

A server imports the package once and forks for each run. The child takes on the run's folder,
environment and streams, and calls the same `main` as the installed script.
"""

import atexit
import functools
import importlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

PRELOADED = """
    gate.cli.main gate.cli.printing gate.cli.progress gate.commands.check gate.commands.run
    gate.commands.baseline gate.commands.validate gate.agents.model gate.syntax.expressions
    gate.agents.proxied httpx httpcore github jsonschema regex tabulate yaml
"""
# An installation that records no source, so that no link depends on where this clone came from.
NO_ADDRESS = Path(__file__).with_name("installed")
_sending = threading.Lock()


def launch(args, cwd, env, stdin):
    """(exit code, stdout, stderr) of `gate *args`."""
    ours, theirs = socket.socketpair()
    scratch = tempfile.TemporaryFile
    with ours, scratch() as given, scratch() as out, scratch() as err:
        given.write(stdin.encode())
        given.seek(0)
        with theirs, _sending:
            passed = [each.fileno() for each in (theirs, given, out, err)]
            socket.send_fds(_server(), [b"."], passed)
        ours.sendall(json.dumps([args, str(cwd), env]).encode() + b"\n")
        code = int(ours.recv(16))
        out.seek(0)
        err.seek(0)
        return code, out.read().decode(), err.read().decode()


@functools.cache
def _server():
    ours, theirs = socket.socketpair()
    with theirs:
        server = subprocess.Popen([sys.executable, "-I", Path(__file__)], stdin=theirs, env={})
    atexit.register(server.wait)
    atexit.register(ours.close)
    return ours


def _serve():
    # This checkout's code is under test, whichever one the environment has installed.
    sys.path.insert(0, str(Path(__file__).parents[2]))
    sys.path.insert(0, str(NO_ADDRESS))
    from gate.__main__ import main
    from gate.records.base import Record

    for name in PRELOADED.split():
        importlib.import_module(name)
    records = Record.__subclasses__()
    for record in records:
        records += record.__subclasses__()
        record.model_rebuild()
    requests = socket.socket(fileno=os.dup(0))
    while passed := socket.recv_fds(requests, 1, 4)[1]:
        # The first child waits for the second, and reports its exit code.
        if not os.fork():
            requests.close()
            with socket.socket(fileno=passed[0]) as line:
                args, cwd, env = json.loads(line.makefile().readline())
                if child := os.fork():
                    line.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
                    os._exit(0)
            for number, descriptor in enumerate(passed[1:]):
                os.dup2(descriptor, number)
            os.chdir(cwd)
            os.environ.clear()
            os.environ.update(env)
            sys.argv = ["gate", *args]
            sys.exit(main())
        for descriptor in passed:
            os.close(descriptor)


if __name__ == "__main__":
    _serve()
