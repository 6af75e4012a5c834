import shutil

import pytest

from tests.recordings.helpdesk import KEY, files, model
from tests.support.project import Project
from tests.support.provider import MockProvider


@pytest.fixture(scope="session")
def provider():
    with MockProvider(model) as mock:
        yield mock


@pytest.fixture
def mock(provider):
    provider.respond = model
    provider.requests.clear()
    return provider


@pytest.fixture(scope="session")
def recorded_desk(provider, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("recorded") / "project")
    for name, text in files(provider).items():
        project.write(name, text)
    project.commit()
    provider.respond = model
    project.gate("baseline", code=0, env={"REAL_KEY": KEY})
    project.commit()
    return project.root


@pytest.fixture
def desk(recorded_desk, project, mock):
    """The help desk, with its baseline and recordings on main."""
    shutil.copytree(recorded_desk, project.root, dirs_exist_ok=True)
    project.env["REAL_KEY"] = KEY
    mock.requests.clear()
    return project
