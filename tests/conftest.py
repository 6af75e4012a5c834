import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.docker_engine import docker_engine  # noqa: F401
from tests.support.engine import engine  # noqa: F401
from tests.support.image import built  # noqa: F401
from tests.support.launcher import NO_ADDRESS
from tests.support.project import Project
from tests.support.shop import shop, shop_template  # noqa: F401

sys.path.insert(0, str(NO_ADDRESS))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    """An empty folder in which to write a gate and run the real command."""
    return Project(tmp_path / "project")


@pytest.fixture(scope="session")
def outside():
    """The folder of public data that is not part of this repository."""
    folder = os.environ.get("GATE_OUTSIDE_DATA")
    if not folder:
        pytest.skip("GATE_OUTSIDE_DATA does not name the folder of public test data")
    return Path(folder).resolve()
