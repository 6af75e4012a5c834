"""Fixtures for tests of a repository that lives on the GitHub stand-in."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.github import TOKEN, GitHub
from tests.support.github_description import description
from tests.support.github_repository import NAME
from tests.support.workflow import Runner

# The public test data holds only a part of the description.
_MAY_BE_LEFT_OUT = re.compile(r"/api/graphql$|/actions/(runs/\d+|workflows/\d+/runs)$")


@contextmanager
def served(github):
    """Serve a stand-in. With the public test data, its traffic must fit GitHub's description."""
    with github:
        yield github
    assert TOKEN not in repr([exchange.body for exchange in github.exchanges])
    if outside := os.environ.get("GATE_OUTSIDE_DATA"):
        described = description(Path(outside, "github/openapi-subset.json"))
        for exchange in github.exchanges:
            faults = described.faults(exchange)
            if faults != ["no such operation"] or not _MAY_BE_LEFT_OUT.search(exchange.path):
                assert not faults, (exchange.method, exchange.path)


@pytest.fixture
def github(tmp_path):
    with served(GitHub(tmp_path / "github")) as github:
        yield github


@pytest.fixture
def github_beside_docker(docker_engine, tmp_path):
    """The stand-in, on the network of the Docker Engine's containers."""
    with served(docker_engine.inside(GitHub, tmp_path / "github")) as github:
        yield github


@pytest.fixture
def client(github):
    from gate.action.github.client import Client

    return Client(github.api, NAME, TOKEN)


@pytest.fixture
def runner(github, tmp_path):
    return Runner(github, tmp_path / "runs")
