"""What a workspace holds when a trial starts, through the real command."""

import pytest

from tests.support.coder import replies, write_coder

LOOK = (
    "git status --short; git log --format=%H; git ls-files; ls -A ..; cat CLAUDE.md; "
    "readlink alias.py; git diff-index HEAD; rm calc.py; git commit -qam Remove"
)


@pytest.mark.slow
def test_every_trial_starts_from_the_same_commit_of_fixture_and_instructions(project):
    case = {"id": "look", "input": LOOK, "trials": 3, "expect": [{"reply": {"$contains": "calc"}}]}
    write_coder(project, [case], {"files": ["CLAUDE.md", ".claude/", "docs/*.md"]})
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    (project.root / "fixtures/calc/alias.py").symlink_to("calc.py")
    project.write(".gitignore", "*.local.json\n")
    for name in (".claude/skills/fix/SKILL.md", "docs/a.md", "docs/b.txt", "docs/deep/c.md"):
        project.write(name, "text")
    for name in (".claude/settings.local.json", "fixtures/calc/my.local.json"):
        project.write(name, "{}")
    project.commit()
    project.gate("run", code=0)
    [reply] = set(replies(project))
    assert reply.split("\n")[1:] == [
        *(".claude/skills/fix/SKILL.md", "CLAUDE.md", "alias.py", "calc.py", "docs/a.md"),
        *("test_calc.py", "workspace", "Be careful.", "calc.py", ""),
    ]
