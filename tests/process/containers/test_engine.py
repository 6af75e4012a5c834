"""Containers on a real engine, used directly."""

import contextlib
import time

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
