import io
import zipfile

from gate.action.github.artifacts import files_named


def test_only_valid_files_of_that_run_are_read_newest_first(github, client):
    unbounded = io.BytesIO()
    with zipfile.ZipFile(unbounded, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("result.json", "bzip2")
    github.upload(7, "agent-gate", {"result.json": "older", "../escape": "never unpacked"})
    github.upload(7, "agent-gate-cut", b"PK\x03\x04")
    github.upload(7, "agent-gate-empty", {"nested/result.json": "elsewhere"})
    github.upload(7, "agent-gate-huge", {"result.json": b" " * (32 * 2**20 + 1)})
    github.upload(7, "agent-gate-method", unbounded.getvalue())
    github.upload(7, "coverage", {"result.json": "another tool's"})
    github.upload(8, "agent-gate", {"result.json": "another run's"})
    github.upload(7, "agent-gate-2", {"result.json": "newer"})
    assert list(files_named(client, 7, "agent-gate", "result.json")) == [b"newer", b"older"]
