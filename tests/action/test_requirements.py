import os
import socket

import pytest

from gate.action.requirements import installed
from gate.errors import InputError, Unmeasured
from tests.action.desk import CONFIG, propose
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


def test_a_change_to_an_included_list_is_run(hub, runner):
    lists = {"deps/prod.txt": "--no-index\n-r base.txt\n", "deps/base.txt": ""}
    hub.push(lists | {"gate.yaml": f"{CONFIG}watch: [agent/]\n"})
    runner.push().act(0, requirements="deps/prod.txt")
    bump = {"deps/base.txt": "absent==2; python_version < '3'\n"}
    for files, is_run in (({"deps/unused.txt": ""}, False), (bump, True)):
        job = runner.pull_request(propose(hub, files))
        job.act(0, requirements="deps/prod.txt")
        assert bool(job.workspace.trials()) is is_run


def test_an_install_that_cannot_be_done_says_why(hub, runner):
    job = runner.pull_request(propose(hub, {"requirements.txt": "--no-index\nabsent-package\n"}))
    assert "no such file" in job.act(2, requirements="requirement.txt").summary
    summary = job.act(2, requirements="requirements.txt").summary
    assert "requirements.txt: error[bad-requirements]" in summary
    assert "absent-package" in summary
    assert "not to blame" not in summary


@pytest.mark.parametrize(("line", "error"), [("", Unmeasured), ("--index-url {}", InputError)])
def test_an_unreachable_index_is_an_outage_unless_the_file_names_it(
    tmp_path, monkeypatch, line, error
):
    for name in [name for name in os.environ if name.upper().startswith("PIP_")]:
        monkeypatch.delenv(name)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{deaf.getsockname()[1]}/simple"
        settings = {"CONFIG_FILE": os.devnull, "INDEX_URL": index, "RETRIES": "1"}
        for name, value in settings.items():
            monkeypatch.setenv(f"PIP_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        file = tmp_path / "requirements.txt"
        file.write_text(f"{line.format(index)}\nabsent-package\n", encoding="utf-8")
        with pytest.raises(error, match="absent-package"), installed(file):
            pass
