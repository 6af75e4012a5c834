"""What a run imports, since imports are most of a short run's time."""

import sys

from tests.support.desk import write_gate
from tests.support.project import REPOSITORY
from tests.support.provider import MockProvider, Say


def test_a_model_agent_imports_nothing_of_the_server(project):
    def model(asked):
        return "ok" if asked.results else Say(calls=[("send", {"to": "Oslo"})])

    with MockProvider(model) as mock:
        write_gate(project, {"model": "m", "base_url": mock.url}, {"hello": {}})
        argv = (sys.executable, "-X", "importtime", "-m", "gate", "run")
        done = project.run(*argv, env={"PYTHONPATH": str(REPOSITORY)})
    assert done.code == 0, done.output
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "httpx" in imported
    assert not imported & {"starlette", "uvicorn", "anyio", "mcp"}
