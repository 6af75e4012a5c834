"""`gate init` in a repository that has instructions for a coding agent."""

import pytest
import yaml

SKILL = "---\nname: notes\ndescription: 'Use for {{ release }} notes: all of them.'\n---\nText.\n"


@pytest.mark.parametrize(
    ("files", "preset", "key"),
    [
        (["CLAUDE.md", "AGENTS.md", ".claude/skills/notes/SKILL.md"], "claude", "ANTHROPIC"),
        (["AGENTS.md", ".agents/skills/notes/SKILL.md"], "codex", "OPENAI"),
        ([".gemini/skills/notes/SKILL.md"], "gemini", "GEMINI"),
    ],
)
def test_the_gate_fits_the_files(project, files, preset, key):
    for name in files:
        project.write(name, SKILL)
    project.commit()
    project.gate("init", "--agent", "cli", "--config", "evals/gate.yaml", code=0)
    agent = yaml.safe_load(project.read("evals/gate.yaml"))["agent"]
    assert agent["cli"] == preset
    assert agent["files"] == [f"../{name.partition('skills')[0]}" for name in files]
    cases = yaml.safe_load(project.read("evals/scenarios/starter.yaml"))["cases"]
    assert cases[1]["expect"] == [{"skill": "notes"}]
    step = yaml.safe_load(project.read(".github/workflows/gate-evals.yml"))["jobs"]["gate-evals"][
        "steps"
    ]
    assert step[1]["env"] == {f"{key}_API_KEY": f"${{{{ secrets.{key}_API_KEY }}}}"}
    assert "warning" not in project.gate("validate", "--config", "evals/gate.yaml", code=0).output


def test_another_kind_of_gate_offers_a_command_that_works(project):
    project.write("AGENTS.md", "Be careful.\n")
    project.write(".agents/skills/broken/SKILL.md", b"---\n\xff: [")
    project.commit()
    offered = project.gate("init", "--agent", "docker", code=0).stdout.split("`")[-2]
    assert offered.startswith("gate init --agent codex")
    project.gate(*offered.split()[1:], code=0)


def test_nothing_is_written_without_instructions(project):
    assert "write CLAUDE.md" in project.gate("init", "--agent", "claude", code=2).output
    assert list(project.root.iterdir()) == []
