"""A check is skipped only if no changed file is one that Python code opens."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.shop import Shop

pytestmark = pytest.mark.slow

BASELINE = "baselines/baseline.json"
AGENT = """
    import importlib.metadata, os, signal, sqlite3, subprocess, tempfile
    from pathlib import Path

    def respond(message, tools):
        list(importlib.metadata.distributions())
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "inner").mkdir()
        if message == "b":
            importlib.import_module("plug" + "ins.extra")
            sqlite3.connect("file:data/stock.db?mode=ro", uri=True).close()
            subprocess.run(["cat", "data/child.txt"], capture_output=True)
            list(Path("skills").glob("*.md"))
            Path("data/link").read_text()
        try:
            Path("notes", message).read_text()
        except OSError:
            pass
        return Path("prompt.md").read_text() + tools.look()
"""
WORLD = """
    from pathlib import Path

    class World:
        def look(self) -> str:
            return Path("data/world.txt").read_text()
"""
CHECK = """
    from pathlib import Path

    def holds(trial):
        return Path("data/wanted.txt").read_text() in trial.reply
"""
EXPECT = [{"python": "check.py:holds"}]
FILES = {
    "gate.yaml": {
        "agent": {"python": "agent/main.py:respond"},
        "world": {"python": "world.py:World"},
        "watch": ["agent/"],
        "concurrency": 1,
    },
    "agent/main.py": AGENT,
    "world.py": WORLD,
    "check.py": CHECK,
    "prompt.md": "Good ",
    "data/world.txt": "day",
    "data/wanted.txt": "Good day",
    **dict.fromkeys(("data/child.txt", "data/target.txt", "plugins/extra.py"), ""),
    **dict.fromkeys(("skills/one.md", "notes/other"), ""),
    "scenarios/cases.yaml": {"cases": [{"id": n, "input": n, "expect": EXPECT} for n in "ab"]},
    "holdout/cases.yaml": {"cases": [{"id": "h", "input": "unspeakable", "expect": EXPECT}]},
}
BY_AGENT = {"prompt.md", "plugins/extra.py", "skills/", "notes/"} | {
    f"data/{name}" for name in ("stock.db", "child.txt", "link", "target.txt")
}
LEARNED = dict.fromkeys(BY_AGENT, "agent") | dict.fromkeys(
    ("data/world.txt", "data/wanted.txt"), "suite"
)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = Shop(tmp_path_factory.mktemp("opened"))
    for path, content in FILES.items():
        project.write(path, content)
    (project.root / "data/link").symlink_to("target.txt")
    with closing(sqlite3.connect(project.root / "data/stock.db")) as database:
        database.execute("create table stock (name)")
    project.commit()
    project.git("switch", "-qc", "change")
    project.merge(baseline=True)
    shutil.rmtree(project.root / ".gate")
    return project.root


@pytest.fixture
def desk(template, tmp_path):
    shutil.copytree(template, tmp_path / "desk", symlinks=True)
    return Shop(tmp_path / "desk")


def learned(project):
    opened = json.loads(project.read(BASELINE))["opened"]
    return {path: reader for path, readers in opened.items() for reader in readers}


def notes(project):
    return " ".join(project.result()["notes"])


def as_release_one(project):
    project.change(BASELINE, lambda file: (file.pop("opened"), file.update(version=1)))
    project.merge()


def test_what_is_read_is_learned_and_nothing_else(desk):
    assert learned(desk) == LEARNED


def test_a_run_leaves_no_log_of_what_was_opened(desk, tmp_path):
    (tmp_path / "tmp").mkdir()
    desk.gate("run", "a", code=0, env={"TMPDIR": str(tmp_path / "tmp")})
    assert not list((tmp_path / "tmp").glob("gate-*/opened.jsonl"))


def test_a_skipped_check_names_what_it_passed_over(desk):
    for path in ("README.md", "data/unread.txt", "other/holdout/telling.yaml"):
        desk.write(path, "")
    desk.check(code=0)
    assert desk.trials() == []
    assert "Passed over: README.md, data/unread.txt, other/holdout/**." in notes(desk)


@pytest.mark.parametrize("path", ["prompt.md", "data/world.txt", "data/wanted.txt"])
@pytest.mark.parametrize("prepare", [lambda _: None, as_release_one])
def test_breaking_an_opened_file_is_a_regression(desk, path, prepare):
    prepare(desk)
    desk.write(path, "Broken")
    desk.check(code=1)
    assert ("regression", "a") in desk.blocking()
    if prepare is as_release_one:
        assert "`gate baseline --all`" in notes(desk)
    elif path != "prompt.md":
        assert [change["name"] for change in desk.result()["suite_changes"]] == [path]


@pytest.mark.parametrize("path", ["skills/two.md", "agent/.gate/table", "x/__pycache__/y.pyc"])
def test_a_new_file_that_may_be_read_is_run(desk, path):
    desk.write(path, "")
    desk.check(code=0)
    assert desk.trials()


def test_nothing_is_skipped_until_the_baseline_is_current(desk):
    desk.write("data/child.txt", "new")
    desk.merge()
    desk.write("README.md", "")
    desk.check(code=0)
    assert desk.trials() and "too old" in notes(desk)
    desk.merge(baseline=True)
    desk.write("README.md", "More")
    desk.check(code=0)
    assert desk.trials() == []


def test_what_is_opened_stays_out_of_the_fingerprint_of_an_agent_with_setup(desk):
    desk.configure(agent=FILES["gate.yaml"]["agent"] | {"setup": "true"})
    desk.merge(baseline=True)
    desk.write("prompt.md", "Broken")
    desk.commit()
    desk.gate("baseline", code=0)
    assert any(trial.get("side") == "base" for trial in desk.trials())


def test_a_release_one_baseline_learns_only_when_everything_is_measured(desk):
    as_release_one(desk)
    desk.add_case(id="c", input="c", expect=EXPECT)
    desk.gate("baseline", code=0)
    assert json.loads(desk.read(BASELINE))["version"] == 1
    desk.gate("baseline", "--all", code=0)
    assert learned(desk) == LEARNED


def test_a_partial_run_forgets_nothing_and_a_change_cannot_either(desk):
    desk.add_case(id="c", input="other", expect=EXPECT)
    desk.merge(baseline=True)
    assert learned(desk) == LEARNED | {"notes/other": "agent"}
    desk.change(BASELINE, lambda file: file["opened"].pop("prompt.md"))
    desk.check(code=1)
    assert desk.blocking() == {("lowered-baseline", None)}


@pytest.mark.parametrize("is_known", [True, False])
def test_a_broken_opened_file_is_never_recorded_as_drift(desk, is_known):
    if not is_known:
        as_release_one(desk)
    desk.write("prompt.md", "Broken")
    desk.commit()
    if not is_known:
        desk.gate("baseline", "--all", code=0)
    desk.gate("baseline", code=0)
    assert ("regression", "a") in desk.blocking()
    assert "drifted" not in desk.read(BASELINE)


def test_shards_pass_on_what_they_opened(desk):
    (desk.root / BASELINE).unlink()
    for shard in "12":
        desk.gate("baseline", "--shard", f"{shard}/2", "--out", f".gate/shards/{shard}", code=0)
    desk.gate("baseline", "--merge", ".gate/shards", code=0)
    assert learned(desk) == LEARNED


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_resumed_run_knows_what_was_opened_before(desk, tmp_path, is_edited):
    (desk.root / BASELINE).unlink()
    once = tmp_path / "once"
    desk.edit(
        "agent/main.py",
        "    try:",
        f"    if message == 'unspeakable' and not os.path.exists({str(once)!r}):\n"
        f"        os.mkdir({str(once)!r})\n"
        "        os.kill(os.getppid(), signal.SIGTERM)\n"
        "    try:",
    )
    desk.configure(baseline={"trials": 1}, policy={"trials": 1})
    desk.gate("baseline", code=3)
    if is_edited:
        desk.write("data/child.txt", "new")
    desk.gate("baseline", code=0)
    assert ("unfinished run" in notes(desk)) is not is_edited
    assert learned(desk) == LEARNED


def test_a_command_agent_is_skipped_with_a_warning(project):
    project.gate("init", "--agent", "command", code=0)
    project.commit()
    project.write("prompt.md", "")
    project.gate("check", "--base", "main", code=0)
    assert "prompt.md. The gate cannot know whether the agent reads them" in notes(project)


def test_shards_that_opened_other_contents_are_refused(desk):
    for shard in "12":
        desk.gate("check", "--shard", f"{shard}/2", "--out", f".gate/shards/{shard}", code=0)
    desk.write("data/world.txt", "Broken")
    desk.gate("check", "--merge", ".gate/shards", code=3)
    assert "another version of data/world.txt" in desk.result()["findings"][0]["message"]
