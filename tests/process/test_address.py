"""The address is read from what an installer records, and never guessed."""

import json
import sys

import pytest

from gate.process.address import ActionAddress
from tests.support.project import REPOSITORY, Project

COMMIT = "0123456789abcdef0123456789abcdef01234567"
PRINT = "from gate.process.address import installed_from as f; print(f() and f().action())"


def installed(project, record):
    """The address, when the first distribution on the path holds this record."""
    project.write("agent_gate-1.dist-info/METADATA", "Name: agent-gate\nVersion: 1\n")
    project.write("agent_gate-1.dist-info/direct_url.json", json.dumps(record))
    done = project.run(sys.executable, "-c", PRINT, env={"PYTHONPATH": f".:{REPOSITORY}"})
    assert done.code == 0, done.output
    return done.stdout.strip()


def from_git(url, **more):
    return {"url": url, "vcs_info": {"vcs": "git", "commit_id": COMMIT, **more}}


def from_file(url):
    return {"url": url, "archive_info": {}}


@pytest.mark.parametrize(
    ("record", "address"),
    [
        (from_git("https://github.com/acme/gate.git", requested_revision="v1"), "acme/gate@v1"),
        (from_git("ssh://git@github.com/acme/gate.js"), f"acme/gate.js@{COMMIT}"),
        (from_git("https://${TOKEN}@github.com/acme/gate/"), f"acme/gate@{COMMIT}"),
        (from_file("https://github.com/acme/gate/releases/download/v1.1/a.whl"), "acme/gate@v1.1"),
        (from_file("https://github.com/acme/gate/archive/refs/tags/v1.tar.gz"), "acme/gate@v1"),
        (from_git("https://git.example.com/acme/gate.git"), "None"),
        (from_git("https://example.com/github.com/acme/gate"), "None"),
        (from_git("https://github.com.example.com/acme/gate"), "None"),
        (from_file("file:///downloads/a.whl"), "None"),
        ({"url": "file:///removed", "dir_info": {}}, "None"),
        ({}, "None"),
    ],
)
def test_only_a_source_on_github_gives_an_address(project, record, address):
    assert installed(project, record) == address


def test_a_clone_gives_its_origin_and_commit_but_a_folder_inside_it_does_not(project, tmp_path):
    clone = Project(tmp_path / "my clone")
    clone.write("vendor/gate/pyproject.toml", "")
    commit = clone.commit()
    record = {"url": clone.root.as_uri(), "dir_info": {}}
    assert installed(project, record) == "None"
    clone.git("remote", "add", "origin", "git@github.com:acme/gate.git")
    assert installed(project, record) == f"acme/gate@{commit}"
    assert installed(project, record | {"url": (clone.root / "vendor/gate").as_uri()}) == "None"


@pytest.mark.parametrize("text", ["acme/gate", "gate@v1", "acme/gate@v1\non:", "__OWNER__/gate@v1"])
def test_anything_but_a_repository_and_a_ref_is_refused(text):
    assert ActionAddress.parse(text) is None
