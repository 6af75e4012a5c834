"""Containers on a real engine, used directly."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gate.errors import AgentUnavailable, Unmeasured
from gate.process.containers.engine import Engine, NoEngine, Spec
from gate.process.containers.janitor import EXPIRES, OWNER
from gate.process.worker import WorkerDied

ECHO = b"""
import json, os, sys
print("a word of logging", file=sys.stderr, flush=True)
for line in sys.stdin:
    open("note", "w").write("written")
    print(json.dumps({"got": json.loads(line), "user": os.getuid()}), flush=True)
    sys.exit(7)
"""


@pytest.fixture
def connected(engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine.env["DOCKER_HOST"])
    with contextlib.closing(Engine()) as connection:
        yield connection


def test_a_missing_engine_is_reported_with_its_address(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    with pytest.raises(NoEngine, match=r"no container engine answers at .*none\.sock"):
        Engine()


class RefusingEngine(BaseHTTPRequestHandler):
    """An engine that has no image, and fails each pull and build with its server's `failure`."""

    def do_GET(self):
        if self.path.endswith("/version"):
            self.answer(200, {"ApiVersion": "1.41"})
        else:
            self.answer(*((200, []) if "/containers/" in self.path else (404, {"message": ""})))

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        status, text = self.server.failure
        self.answer(status, {"error" if status == 200 else "message": text})

    def answer(self, status, body):
        data = json.dumps(body).encode()
        self.wfile.write(b"HTTP/1.1 %d -\r\nconnection: close\r\n" % status)
        if status == 200:  # The SDK takes any chunked response for a stream of events.
            self.wfile.write(b"transfer-encoding: chunked\r\n")
            data = b"%x\r\n%s\r\n0\r\n\r\n" % (len(data), data)
        self.wfile.write(b"\r\n" + data)


def test_what_the_gate_cannot_build_or_pull_comes_with_advice(monkeypatch, tmp_path):
    """Podman builds all of these, so a stand-in repeats the words of Docker Engine 20.10."""
    build_first, pull_first = "build the image first", "run `docker pull` first"
    failures = {
        (200, "the --mount option requires BuildKit. Refer to"): [build_first],
        (400, "dockerfile parse error line 2: Unknown flag: link"): [build_first],
        (400, "dockerfile parse error line 3: unknown instruction: TOUCH"): [build_first],
        (200, 'failed to parse platform : "" is an invalid component of ""'): [build_first],
        (500, 'Head "http://127.0.0.1/v2/a/manifests/1": no basic auth credentials'): [pull_first],
        (200, "pull access denied for 127.0.0.1/a, repository does not exist"): [pull_first],
        (500, "unauthorized"): [pull_first],
        (200, "The command '/bin/sh -c echo denied unknown flag' returned a non-zero code"): [],
    }
    (tmp_path / "Dockerfile").write_text("FROM scratch\n", "utf-8")
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingEngine) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        with contextlib.closing(Engine()) as connection:
            for server.failure, advice in failures.items():
                with pytest.raises(AgentUnavailable) as built:
                    connection.build(tmp_path / "Dockerfile", tmp_path)
                with pytest.raises(AgentUnavailable) as pulled:
                    connection.fetch("localhost/private:1")
                for said in (str(built.value), str(pulled.value)):
                    assert server.failure[1] in said
                    assert [each for each in (build_first, pull_first) if each in said] == advice
        server.shutdown()


@pytest.mark.slow
def test_a_container_is_a_worker(engine, connected):
    image = connected.fetch(engine.base_image)
    files = {"in/echo.py": ECHO}
    worker = connected.start(Spec(image, 60, ["python3", "in/echo.py"], files=files, user="65534"))
    large = {"text": "é" * 500_000}
    worker.send(large, 60)
    assert worker.receive(60) == {"got": large, "user": 65534}
    with pytest.raises(WorkerDied, match="exited with 7"):
        worker.receive(60)
    assert worker.take_stderr().strip() == "a word of logging"
    worker.close()


@pytest.mark.slow
def test_a_failed_pull_build_or_start_is_not_measured(engine, connected, tmp_path):
    with pytest.raises(AgentUnavailable, match="could not pull localhost/absent:1"):
        connected.fetch("localhost/absent:1")
    (tmp_path / "Dockerfile").write_text(f"FROM {engine.base_image}\nCOPY absent /\n", "utf-8")
    with pytest.raises(AgentUnavailable, match=r"could not build Dockerfile: .*absent"):
        connected.build(tmp_path / "Dockerfile", tmp_path)
    with pytest.raises(Unmeasured, match=r"could not start: .*no-such-program"):
        connected.start(Spec(engine.base_image, 60, ["no-such-program"]))


@pytest.mark.slow
def test_only_abandoned_containers_of_other_runs_are_removed(engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine.env["DOCKER_HOST"])
    with engine.client() as docker:
        abandoned, in_use = (
            docker.api.create_container(
                engine.base_image, ["true"], labels={OWNER: "other", EXPIRES: str(expires)}
            )["Id"]
            for expires in (1, int(time.time()) + 3600)
        )
        Engine().close()
        left = {found["Id"] for found in docker.api.containers(all=True)}
        docker.api.remove_container(in_use)
    assert in_use in left
    assert abandoned not in left
