"""The relay's two ends, joined by a plain process's streams."""

import json
import random
import socket
import socketserver
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gate.process.containers import relay_script


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(1 << 16):
            self.request.sendall(data)


@pytest.fixture
def address():
    """Where the relay listens. It leads to a server that echoes."""
    argv, pipe = [sys.executable, "-I", "-S", relay_script.__file__], subprocess.PIPE
    with (
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo) as server,
        subprocess.Popen(argv, stdin=pipe, stdout=pipe) as relay,
    ):
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        port = json.loads(relay.stdout.readline())["port"]
        relay.stdin.write(b"\n")
        relay.stdin.flush()
        near = relay_script.Multiplexer(relay.stdout, relay.stdin, 8)
        receiver = threading.Thread(
            target=near.receive, args=(lambda: socket.create_connection(server.server_address),)
        )
        receiver.start()
        yield "127.0.0.1", port
        relay.kill()
        receiver.join()
        server.shutdown()


def echoed(address, data):
    with socket.create_connection(address, 60) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def test_each_connection_gets_its_own_bytes_and_frees_its_slot(address):
    rng = random.Random(1)
    sizes = [0, 2**16 - 1, 2**16, 3_000_000, *range(relay_script.MOST_CONNECTIONS)]
    sent = [rng.randbytes(size) for size in sizes]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda data: echoed(address, data), sent)) == sent


def test_a_connection_that_is_not_read_holds_up_no_other(address):
    with socket.create_connection(address, 60) as unread:
        unread.sendall(bytes(20_000_000))
        assert echoed(address, b"hello") == b"hello"
