import os

import pytest

from tests.action.desk import DESK
from tests.support.hosted import github, github_beside_docker, runner  # noqa: F401
from tests.support.project import ENVIRONMENT


@pytest.fixture
def hub(github):  # noqa: F811
    """The stand-in, with a small gate on main."""
    github.push(DESK)
    return github


@pytest.fixture
def enter(monkeypatch):
    """Take on a job's variables and workspace, and give its settings."""
    from gate.action.settings import read_settings

    def settings_of(job, **inputs):
        for name in list(os.environ):
            if name.startswith(("GITHUB_", "INPUT_", "GIT_")):
                monkeypatch.delenv(name)
        for name, value in (ENVIRONMENT | job.variables(inputs)).items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(job.workspace.root)
        return read_settings()

    return settings_of
