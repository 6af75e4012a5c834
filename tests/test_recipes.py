"""The recipes in the manual go red on a bad change."""

import sys

import pytest

from gate.syntax.documents import parse
from tests.support.pages import blocks
from tests.support.project import REPOSITORY

pytestmark = pytest.mark.slow
PAGES = [REPOSITORY / "docs/how-to" / name for name in ("pytest.md", "gitlab.md")]
FILES = {block.file: block.text for page in PAGES for block in blocks(page)}


@pytest.fixture
def base(project):
    """The commit of a sound agent. The working tree holds one that is broken on one case."""
    project.write("gate.yaml", "agent: {python: 'agent.py:respond'}\nconcurrency: 1")
    project.write("agent.py", "def respond(message):\n    return message\n")
    cases = [{"id": word, "input": word, "expect": [{"reply": word}]} for word in ("yes", "no")]
    project.write("scenarios/cases.json", cases)
    project.gate("baseline", code=0)
    commit = project.commit()
    project.edit("agent.py", "return message", "return 'no'")
    return commit


def test_pytest_names_the_case(project, base):
    project.write("test_agent.py", FILES["tests/test_agent.py"])
    done = project.run(sys.executable, "-m", "pytest", "-q", "test_agent.py")
    assert "FAILED test_agent.py::test_case_does_not_block[yes]" in done.stdout
    assert "2 failed, 1 passed" in done.stdout


def test_the_gitlab_job_fails_and_leaves_its_report(project, base):
    job = parse(FILES[".gitlab-ci.yml"], "job.yml").data["agent-gate"]
    variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
    assert project.run("sh", "-ec", "\n".join(job["script"]), env=variables).code == 1
    assert "<failure" in project.read(job["artifacts"]["reports"]["junit"])
