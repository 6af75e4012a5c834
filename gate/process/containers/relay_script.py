"""The relay: a script that carries connections from its own loopback over its standard streams.

It runs on whichever Python an image has, so it uses only the standard library and old syntax. The
gate runs the same `Multiplexer` at the other end of those streams.
"""

import contextlib
import itertools
import json
import os
import queue
import socket
import struct
import sys
import threading
from collections.abc import Callable
from typing import BinaryIO

MOST_CONNECTIONS = 256

_HEADER = struct.Struct("!BIH")
"""A frame's kind, the number of its connection, and the length of the data that follows."""
_OPEN, _DATA = range(2)
_MOST_DATA = 2**16 - 1
_BACKLOG = 1024


class Multiplexer:
    """Carries many connections over one pair of streams. Empty data ends one direction of one.

    Once `most_waiting` frames wait for a socket, all connections wait. With 0 there is no limit.
    """

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO, most_waiting: int = 0) -> None:
        self._incoming, self._outgoing, self._most_waiting = incoming, outgoing, most_waiting
        self._sending = threading.Lock()
        self._slots = threading.Semaphore(MOST_CONNECTIONS)
        self._waiting: dict[int, queue.Queue[bytes]] = {}

    def accept(self, listener: socket.socket) -> None:
        """Carry each connection that the listener gets to the other end, for ever."""
        for number in itertools.count():
            self._slots.acquire()
            self._carry(number, listener.accept()[0], announce=True)

    def receive(self, connect: "Callable[[], socket.socket] | None" = None) -> None:
        """Deliver frames until the stream ends or breaks the protocol, then end every connection.

        `connect` is called for each connection that the other end has accepted.
        """
        with contextlib.suppress(OSError, struct.error), self._incoming:
            while True:
                kind, number, length = _HEADER.unpack(self._incoming.read(_HEADER.size))
                data = self._incoming.read(length)
                if kind == _DATA and number in self._waiting:
                    (self._waiting[number] if data else self._waiting.pop(number)).put(data)
                # The other end may free a slot a moment before this one does.
                elif kind == _OPEN and connect and self._slots.acquire(timeout=5):
                    self._carry(number, connect())
                else:
                    break
        with contextlib.suppress(OSError), self._sending:
            self._outgoing.close()
        for waiting in self._waiting.values():
            waiting.put(b"")

    def _carry(self, number: int, connection: socket.socket, announce: bool = False) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        waiting = self._waiting[number] = queue.Queue(self._most_waiting)
        if announce:
            self._send(_OPEN, number, b"")
        threading.Thread(target=self._read, args=(number, connection, waiting), daemon=True).start()

    def _read(self, number: int, connection: socket.socket, waiting: "queue.Queue[bytes]") -> None:
        writer = threading.Thread(target=_write, args=(connection, waiting), daemon=True)
        writer.start()
        with connection:
            with contextlib.suppress(OSError):
                for data in iter(lambda: connection.recv(_MOST_DATA), b""):
                    self._send(_DATA, number, data)
            self._send(_DATA, number, b"")
            writer.join()
        self._slots.release()

    def _send(self, kind: int, number: int, data: bytes) -> None:
        # If the stream is broken or closed, `receive` ends the connections.
        with contextlib.suppress(OSError, ValueError), self._sending:
            self._outgoing.write(_HEADER.pack(kind, number, len(data)) + data)
            self._outgoing.flush()


def _write(connection: socket.socket, waiting: "queue.Queue[bytes]") -> None:
    for data in iter(waiting.get, b""):
        with contextlib.suppress(OSError):
            connection.sendall(data)
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_WR)


def main() -> None:
    """Print the port, wait for a line, and relay until standard input ends or anything fails."""
    listener = socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen(_BACKLOG)
    print(json.dumps({"port": listener.getsockname()[1]}), flush=True)
    sys.stdin.buffer.readline()
    threading.excepthook = lambda _: os._exit(1)
    multiplexer = Multiplexer(sys.stdin.buffer, sys.stdout.buffer)
    threading.Thread(target=multiplexer.accept, args=(listener,), daemon=True).start()
    multiplexer.receive()
    os._exit(0)


if __name__ == "__main__":
    main()
