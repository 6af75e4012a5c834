"""What a run imports, since imports are most of a short run's time."""

import sys

from tests.support.desk import write_gate
from tests.support.project import REPOSITORY
from tests.support.provider import MockProvider, Say


def imported_by(project, *argv):
    done = project.run(sys.executable, "-X", "importtime", *argv, env={"PYTHONPATH": REPOSITORY})
    assert done.code == 0, done.output
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_model_agent_imports_nothing_of_the_server_or_of_other_commands(project):
    def model(asked):
        return "ok" if asked.results else Say(calls=[("send", {"to": "Oslo"})])

    with MockProvider(model) as mock:
        write_gate(project, {"model": "m", "base_url": mock.url}, {"hello": {}})
        imported = imported_by(project, "-m", "gate", "run")
    # httpx's transport always imports anyio's top module, which loads the rest only on use.
    imported -= imported_by(project, "-c", "import httpcore")
    packages = {name.split(".")[0] for name in imported}
    assert "httpx" in packages
    assert packages & {"starlette", "uvicorn", "anyio", "mcp"} == set()
    assert packages & {"docker", "tarfile", "configparser", "rich", "tenacity", "regex"} == set()
    unused = ("gating.plan", "verdict.rule", "suite.sheets", "suite.cells", "process.confinement")
    assert imported & {f"gate.{name}" for name in (*unused, "agents.coding.presets")} == set()


def test_a_case_builds_only_the_kinds_of_check_that_it_uses(project):
    program = (
        "from gate.records.case import Case; from gate.records.checks import CHECKS;"
        "Case.model_validate({'id': 'a', 'input': '', 'expect': [{'not': {'reply': 'no'}}]});"
        "print(*(kind for kind, check in CHECKS.items() if check.__pydantic_complete__))"
    )
    done = project.run(sys.executable, "-c", program, env={"PYTHONPATH": REPOSITORY})
    assert done.stdout.split() == ["reply", "not"], done.output
