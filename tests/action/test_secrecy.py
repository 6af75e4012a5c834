import pytest

from tests.action.desk import propose
from tests.support.marked import MARKER, SECRETS, plant

pytestmark = pytest.mark.slow


def test_no_held_out_text_or_secret_reaches_github_or_the_job(github, runner, project):
    held = plant(project)
    files = [file for file in project.root.rglob("*") if file.is_file()]
    github.push({str(file.relative_to(project.root)): file.read_text("utf-8") for file in files})
    told = []

    def act(job, code):
        job.env |= {"MODEL_KEY": SECRETS["MODEL_KEY"], "RUNNER_DEBUG": "1"}
        step = job.act(code, holdout_key=SECRETS["GATE_HOLDOUT_KEY"])
        written = (job.workspace.root / ".gate").rglob("*")
        told.extend([step, *((file, file.read_bytes()) for file in written if file.is_file())])

    act(runner.push(), 0)
    for change, code in (
        ({"agent/behaviour.txt": "violate"}, 1),
        ({"agent/behaviour.txt": "crash"}, 1),
        ({held: project.read(held).replace('"expect"', f'"{MARKER}"')}, 2),
    ):
        pull = propose(github, change)
        act(runner.pull_request(pull), code)
        assert pull.comments
    told += [(exchange.path, exchange.query, exchange.body) for exchange in github.exchanges]
    assert "Trial of held-" in repr(told)  # The debug log is among what is searched.
    assert MARKER not in repr(told)
