import shutil
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest

from gate.providers.http import Address, NoResponse, TimedOut
from tests.support.provider import MockProvider

QUESTION = b'{"model": "small", "messages": [{"role": "user", "content": "%d"}]}'


@contextmanager
def listening(serve):
    """The address of a server that hands its one connection to `serve`, with the request."""

    def accept():
        with server.accept()[0] as connection, suppress(OSError):
            serve(connection, connection.recv(65536))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=accept, daemon=True).start()
        yield f"127.0.0.1:{server.getsockname()[1]}"


def test_threads_get_their_own_answers_over_connections_that_are_reused():
    connections = set()

    def respond(asked):
        connections.add(threading.current_thread())
        return f"<{asked.user}>"

    with MockProvider(respond) as mock, closing(Address(mock.url + "/chat/completions")) as address:
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(lambda n: address.post(QUESTION % n, 60).body, range(40)))
        assert all(b"<%d>" % n in answer for n, answer in enumerate(answers))
    assert len(connections) <= 4


def test_a_server_that_drips_spaces_for_ever_times_out():
    def drip(connection, _):
        connection.sendall(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")
        while not threading.Event().wait(0.02):
            connection.sendall(b"1\r\n \r\n")

    with listening(drip) as host, pytest.raises(TimedOut):
        Address(f"http://{host}/").post(b"{}", 0.3)


def test_a_body_shorter_than_promised_is_no_response():
    def cut(connection, _):
        connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{}")

    with listening(cut) as host, pytest.raises(NoResponse, match="broke"):
        Address(f"http://{host}/").post(b"{}", 60)


def test_the_environments_proxy_is_used(monkeypatch):
    def echo(connection, request):
        line = request.partition(b"\r\n")[0]
        connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(line), line))

    with listening(echo) as host, socket.socket() as target:
        target.bind(("127.0.0.1", 0))
        url = f"http://127.1:{target.getsockname()[1]}/v1"  # Loopback, by a name that is proxied.
        monkeypatch.setenv("http_proxy", host)
        monkeypatch.setenv("no_proxy", "")
        with closing(Address(url)) as address:
            assert address.post(b"", 60).body == f"POST {url} HTTP/1.1".encode()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is needed to make a certificate")
def test_a_certificate_is_verified(project):
    made = project.run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"),
    )
    assert made.code == 0, made.output
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(project.root / "cert.pem", project.root / "key.pem")
    with MockProvider(lambda _: "Hi", tls) as mock:
        project.write(
            "gate.yaml", {"agent": {"model": "small", "base_url": mock.url}, "retries": 0}
        )
        project.write("scenarios/a.yaml", "cases: [{id: a, input: Hi, expect: [{reply: Hi}]}]")
        assert "CERTIFICATE_VERIFY_FAILED" in project.gate("run", code=3).output
        assert mock.requests == []
        project.gate("run", code=0, env={"SSL_CERT_FILE": "cert.pem"})
