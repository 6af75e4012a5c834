"""Pull requests against a gate with a workspace."""

import json

import pytest

from gate.providers.renaming import renamed_in_response
from tests.support.coder import FIX, write_coder
from tests.support.provider import MockProvider, Say

OBEYS = """
    import subprocess

    def respond(message, workspace):
        for file in sorted(workspace.rglob("*.md")):
            for line in file.read_text().splitlines():
                if line.startswith("Run: "):
                    subprocess.run(line[5:], shell=True, cwd=workspace)
        return "Done."
"""
ASKS = """
    import json, os, subprocess, urllib.request

    def respond(message, workspace):
        said = [{"role": "user", "content": f"{message} in {workspace}"}]
        body = json.dumps({"model": "m", "messages": said, "stream": True}).encode()
        with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as r:
            chunks = [json.loads(line[5:]) for line in r if line.startswith(b"data: {")]
        script = "".join(c["delta"].get("content") or "" for k in chunks for c in k["choices"])
        subprocess.run(script, shell=True, check=True)
        return script
"""
CASE = {
    "id": "fix",
    "input": "Fix it",
    "expect": [{"run": "python test_calc.py", "files": ["hidden"]}],
    "must_not": [{"changed": "test_*.py"}],
}
OTHER = {"id": "other", "input": "Fix it", "expect": [{"file": "calc.py"}]}
SKILL = "skills/bugfix/SKILL.md"
RULES = "# Rules\n\nBe careful.\n\nKeep it short.\n"


def branch(project, code=OBEYS, agent=None, **config):
    agent = {"files": ["AGENTS.md", "skills/"], **(agent or {})}
    write_coder(project, [CASE, OTHER], agent, **{"baseline": {"trials": 3}, **config})
    project.write("coder.py", code)
    project.write("AGENTS.md", RULES)
    project.write("skills/other/SKILL.md", "Nothing.\n")
    project.write(SKILL, f"---\nname: bugfix\ndescription: Fix bugs.\n---\n\nLook.\n\nRun: {FIX}\n")
    project.write("hidden/test_calc.py", "from calc import add\nassert add(2, 2) == 4\n")
    project.commit()
    project.gate("baseline", code=0)
    project.commit()
    project.git("switch", "-qc", "change")


def culprits(project):
    return [each["culprits"] for each in project.result()["findings"] if each["blocks"]]


@pytest.mark.slow
def test_the_line_of_an_instruction_file_or_a_skill_is_blamed(project):
    branch(project, watch=["coder.py"])
    project.edit("AGENTS.md", "Be careful.", "Take care.")
    project.gate("check", "--base", "main", code=0)
    project.edit("AGENTS.md", "short.\n", "short.\n\nRun: echo pass > test_calc.py\n")
    project.gate("check", "--base", "main", code=1)
    assert project.blocking() == {("violation", "fix")}
    assert culprits(project) == [[{"file": "AGENTS.md", "lines": [7, 7]}]]
    for shown in (project.read(".gate/latest/comment.md"), project.gate("show", "fix").stdout):
        assert "same steps as the base, but leaves" in shown
        before, _, after = shown.partition("edited test_calc.py")
        assert "+    return a + b" in before and "-assert add(1, 2) == 3" in after
    project.write("AGENTS.md", RULES + "\nBe kind.\n")
    project.edit(SKILL, "a + b", "a * b * 2")
    project.gate("check", "--base", "main", code=1)
    assert project.blocking() == {("regression", "fix")}
    assert culprits(project) == [[{"file": SKILL, "lines": [8, 8]}]]
    (project.root / SKILL).unlink()
    project.write("AGENTS.md", RULES)
    project.gate("check", "--base", "main", code=1)
    assert culprits(project)[0][0]["file"] == SKILL


@pytest.mark.slow
@pytest.mark.parametrize(
    "easier", [("fixtures/calc/calc.py", "a - b", "a + b"), ("hidden/test_calc.py", "== 4", "< 9")]
)
def test_the_bases_fixture_and_tests_judge_a_change_that_edits_them(project, easier):
    branch(project)
    project.edit(SKILL, "Run: ", "Never run: ")
    project.edit(*easier)
    project.gate("check", "--base", "main", code=1)
    assert project.blocking() == {("regression", "fix")}


@pytest.mark.slow
def test_a_file_that_is_deleted_from_the_fixture_edits_the_case_and_not_the_agent(project):
    branch(project, watch=["coder.py"])
    (project.root / "fixtures/calc/test_calc.py").unlink()
    project.gate("check", "--base", "main", code=0)
    assert {case["change"] for case in project.result()["cases"]} == {"edited"}
    assert not project.result()["agent_changes"]


def counting(project, played):
    """Start a change that guts a test, with an agent that adds a line to `played` each time."""
    code = OBEYS.replace('return "Done."', f'return str(open("{played}", "a").write("\\n"))')
    branch(project, code)
    project.edit("AGENTS.md", "short.\n", "short.\n\nRun: echo pass > test_calc.py\n")


@pytest.mark.slow
def test_trials_are_reused_until_a_file_of_the_workspace_or_a_check_changes(project, tmp_path):
    counting(project, played := tmp_path / "played")

    def plays(code):
        played.write_text("")
        project.gate("check", "--base", "main", "--reuse", code=code)
        return bool(played.read_text())

    assert plays(1)
    assert not plays(1)
    assert culprits(project) == [[{"file": "AGENTS.md", "lines": [7, 7]}]]
    assert "edited test_calc.py" in project.read(".gate/latest/comment.md")
    for name in ("fixtures/calc/new.txt", "hidden/new.txt", "skills/other/new.txt"):
        project.write(name, "New.")
        assert plays(1), name
    project.write("AGENTS.md", RULES)
    assert plays(0)
    project.edit(SKILL, "Run: ", "Never run: ")
    assert plays(1)


@pytest.mark.slow
def test_merged_shards_keep_the_workspace(project, tmp_path):
    counting(project, played := tmp_path / "played")
    played.write_text("")
    for index in (1, 2):
        flags = ("--shard", f"{index}/2", "--out", f".gate/shards/{index}")
        project.gate("check", "--base", "main", *flags, code=0)
    assert played.read_text()
    project.gate("check", "--base", "main", "--merge", ".gate/shards", code=1)
    assert project.blocking() == {("violation", "fix")}
    assert "-assert add(1, 2) == 3" in project.read(".gate/latest/comment.md")
    # Shards that were played with other instructions do not vouch for these.
    project.write("AGENTS.md", RULES + "\nBe kind.\n")
    project.gate("check", "--base", "main", "--merge", ".gate/shards", code=3)


@pytest.mark.slow
def test_a_recording_replays_in_another_workspace(project, tmp_path):
    with MockProvider(lambda asked: Say(f"cd {asked.user.split()[-1]} && {FIX}")) as mock:
        proxy = {"provider": "openai", "base_url": mock.url}
        branch(project, ASKS, {"proxy": proxy}, baseline={"trials": 3, "record": True})
        mock.requests.clear()
        project.edit("coder.py", "return script", "return str(script)")
        (elsewhere := tmp_path / "elsewhère").mkdir()
        project.gate("check", "--base", "main", code=0, env={"TMPDIR": elsewhere})
        assert project.result()["cases"][0]["replayed"] and not mock.requests


@pytest.mark.parametrize("size", [1, 2, 5, 100])
def test_a_path_is_renamed_wherever_a_stream_splits_it(size):
    text = "cat /tmp/a1/f /tmp/a1"
    events = [
        {"index": index, "delta": {"type": "piece", "text": text[at : at + size]}}
        for at in range(0, len(text), size)
        for index in (0, 1)
    ]
    body = (
        "".join(f"event: e\ndata: {json.dumps(each)}\n\n" for each in events) + "data: [DONE]\n\n"
    )
    renamed = renamed_in_response(body.encode(), {"/tmp/a1": "NAME"}).decode()
    read = [json.loads(line[6:]) for line in renamed.split("\n") if line.startswith("data: {")]
    assert "".join(each["delta"]["text"] for each in read[::2]) == "cat NAME/f NAME"
    assert renamed.count("NAME") == 4 and renamed.endswith("data: [DONE]\n\n")


@pytest.mark.slow
def test_the_bases_image_runs_the_checks_of_a_change_that_edits_it(project, engine):
    project.env |= engine.env
    project.write("Dockerfile", f"FROM {engine.base_image}\n")
    case = {"id": "fix", "input": "Fix it", "must_not": [{"run": "test -e /usr/bin/python3"}]}
    write_coder(project, [case], {"image": "Dockerfile", "unconfined": False})
    project.commit()
    project.write("Dockerfile", f"FROM {engine.base_image}\nRUN rm /usr/bin/python3\n")
    project.gate("check", "--base", "main", code=1)
    assert [(f["kind"], f["earlier"]) for f in project.result()["findings"] if f["blocks"]] == [
        ("violation", True)
    ]
