"""What the loader refuses about fixtures, instruction files and the checks on a workspace."""

import pytest

from gate.errors import InputError
from gate.suite.load import load_suite
from gate.world.workspace.sources import instruction_files
from tests.support.coder import write_coder

EXISTS = {"file": "calc.py"}
REFUSED = [
    ({"world": {"workspace": "fixtures/clac"}}, "missing-fixture"),
    ({"world": {"workspace": "fixtures/calc/calc.py"}}, "missing-fixture"),
    ({"world": {"workspace": "."}}, "bad-fixture"),
    ({"world": {"workspace": "scenarios"}}, "bad-fixture"),
    ({"world": {"workspace": ".."}}, "outside-repository"),
    ({"world": {"workspace": "fixtures/linked"}}, "bad-link"),
    ({"agent": {"files": ["CLAUDE.md"]}}, "missing-file"),
    ({"agent": {"files": ["*.txt"]}}, "missing-file"),
    ({"agent": {"files": ["*.yaml"]}}, "bad-instructions"),
    ({"agent": {"files": ["skills"]}}, "bad-instructions"),
    ({"agent": {"files": ["outward"]}}, "outside-repository"),
    ({"agent": {"python": None, "model": "m", "files": [], "unconfined": False}}, "no-workspace"),
    ({"agent": {"files": []}, "world": {}}, "no-workspace"),
    ({"agent": {"unconfined": False}, "check": {"run": "true"}}, "not-confined"),
    ({"check": {"run": "true", "files": ["nowhere"]}}, "missing-file"),
    ({"check": {"run": "true", "files": ["outward"]}}, "outside-repository"),
    ({"check": {"run": "true", "files": ["fixtures/calc/hidden"]}}, "check-in-workspace"),
    ({"check": {"python": "fixtures/calc/calc.py:add"}}, "check-in-workspace"),
    ({"check": {"file": "../x"}}, "bad-path"),
    ({"check": {"file": "*.py"}}, "never-matches"),
    ({"check": {"changed": "/etc"}}, "bad-path"),
    ({"check": {"changed": "*.{py,js}"}}, "never-matches"),
    ({"check": {"changed": "*.test.[jt]s"}}, "never-matches"),
    ({"check": {"changed": ".git/hooks"}}, "never-matches"),
    ({"check": {"ran": "git push"}}, "needs-cli"),
]


def write(project, check=EXISTS, agent=None, **world):
    write_coder(project, [{"id": "a", "input": "", "expect": [check], **world}], agent)
    project.write("fixtures/calc/hidden/test_more.py", "")
    links = {
        "fixtures/linked/a": "../../AGENTS.md",
        "skills/a": "../scenarios",
        "outward/a": "../..",
    }
    for name, target in links.items():
        (project.root / name).parent.mkdir()
        (project.root / name).symlink_to(target)
    project.git("init", "-q")


@pytest.mark.parametrize(("written", "code"), REFUSED)
def test_bad_input_is_refused_with_a_fix(project, written, code):
    write(project, **written)
    with pytest.raises(InputError) as raised:
        load_suite(project.root)
    assert [problem.code for problem in raised.value.problems] == [code]
    assert raised.value.problems[0].help and raised.value.problems[0].location


def test_run_may_put_a_file_of_the_fixture_back(project):
    write(project, {"run": "true", "files": ["fixtures/calc/test_calc.py"]})
    assert load_suite(project.root).warnings == []


def test_a_workspace_is_never_made_inside_the_repository(project):
    write(project)
    (project.root / "tmp").mkdir()
    assert "set TMPDIR" in project.gate("run", code=3, env={"TMPDIR": project.root / "tmp"}).output


def test_a_gate_below_the_top_lays_in_the_tops_files_and_knows_its_skills(project):
    checks = [{"skill": "bugfix"}, {"skill": "bugfx"}]
    agent = {"cli": "claude", "files": ["../CLAUDE.md", "../.claude"], "unconfined": True}
    project.write("evals/gate.yaml", {"agent": agent})
    project.write("evals/scenarios/a.yaml", {"id": "a", "input": "", "must_not": checks})
    names = [".claude/skills/bugfix/SKILL.md", "CLAUDE.md"]
    for name in (*names, ".claude/ignored"):
        project.write(name, "text")
    project.write(".gitignore", "ignored\n")
    project.git("init", "-q")
    suite = load_suite(project.root / "evals")
    assert sorted(instruction_files(suite.root, agent["files"])) == names
    warned = [each.help for each in suite.warnings if each.code == "unknown-skill"]
    assert warned == ['did you mean "bugfix"?']
