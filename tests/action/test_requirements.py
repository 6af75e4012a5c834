import pytest

from tests.action.desk import propose
from tests.action.package import CAREFUL_AGENT, PACKAGE
from tests.support.github import TOKEN

pytestmark = pytest.mark.slow


def test_packages_are_installed_apart_and_without_our_secrets(hub, runner):
    from pyrage import x25519

    assert TOKEN.startswith("ghs_")
    pull = propose(hub, PACKAGE | {"agent/desk.py": CAREFUL_AGENT})
    job = runner.pull_request(pull)
    job.act(0, requirements="deps/agent.pins", holdout_key=x25519.Identity.generate())
    assert set(job.workspace.statuses().values()) == {"passing"}


def test_an_install_that_cannot_be_done_says_why(hub, runner):
    job = runner.pull_request(propose(hub, {"requirements.txt": "--no-index\nabsent-package\n"}))
    assert "no such file" in job.act(2, requirements="requirement.txt").summary
    assert "absent-package" in job.act(3, requirements="requirements.txt").summary
