import pytest

from tests.support.hosted import client, github  # noqa: F401


@pytest.fixture
def pull(github):  # noqa: F811
    github.push({"README.md": "A desk.\n"})
    github.push({"change.txt": "1\n"}, "change")
    return github.open_pull("change")
