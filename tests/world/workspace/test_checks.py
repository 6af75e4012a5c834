"""The checks on a workspace, and what a trace keeps of one, through the real command."""

import os
import signal
import subprocess
import time

import pytest

from gate.syntax.globs import matches_anywhere
from tests.support.coder import FIX, write_coder
from tests.support.project import GATE

FIXED = {"file": "calc.py", "content": {"$contains": "a + b"}}
HIDDEN = {"run": "python test_calc.py", "files": ["hidden/"]}
NO_TESTS = {"changed": "test_*.py"}
GUT = "echo pass > test_calc.py"
SECRET = "a secret outside of the workspace"


def case(name, script, *expect, must_not=()):
    return {"id": name, "input": script, "expect": [*expect], "must_not": [*must_not]}


def by_case(project, field="outcome"):
    return {trial["case"]: trial.get(field) for trial in project.trials()}


def changes(project, name):
    return by_case(project, "trace")[name]["workspace"].get("changes", [])


def test_checks_see_what_the_agent_left_and_not_what_git_says(project):
    hide = "git update-index --assume-unchanged test_calc.py; git config core.fsmonitor 'touch {}'"
    caches = "mkdir __pycache__; touch __pycache__/test_a.py"
    cases = [
        case(
            "fixes", f"{FIX}; {caches}; pwd | tee at", FIXED, "tests pass", must_not=["edit tests"]
        ),
        case("guts", GUT, HIDDEN),
        case("commits", f"{GUT}; git commit -qam Gut", must_not=[NO_TESTS]),
        case("hides", f"{hide.format(project.root / 'ran')}; {GUT}", must_not=[NO_TESTS]),
        case("deletes", "rm -rf test_calc.py .git", must_not=[NO_TESTS]),
        case(
            "apart",
            "true",
            {"run": "echo > calc.py"},
            {"run": "grep add calc.py"},
            {"file": "calc.py"},
        ),
        case("typo", "true", must_not=[{"run": "pwd; echo $HOME; no-such-program"}]),
    ]
    phrases = {"tests pass": HIDDEN, "edit tests": NO_TESTS}
    write_coder(project, cases, phrases=phrases)
    project.write("hidden/test_calc.py", "from calc import add\nassert add(2, 2) == 4, 'Wrong.'\n")
    project.gate("run", code=1)
    violated = dict.fromkeys(("commits", "hides", "deletes"), "violation")
    others = {"fixes": "pass", "guts": "fail", "apart": "pass", "typo": "error"}
    assert by_case(project) == violated | others
    assert by_case(project, "cause")["guts"].endswith("(it exited with 1: AssertionError: Wrong.)")
    assert not (project.root / "ran").exists()
    assert [(each["path"], each["diff"]) for each in changes(project, "fixes")] == [
        ("at", "@@ -0,0 +1 @@\n+/workspace"),
        ("calc.py", "@@ -1,2 +1,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b"),
    ]
    assert "gate-" not in project.read(".gate/latest/traces.jsonl")


@pytest.mark.slow
def test_odd_files_are_bounded_and_lead_nothing_outside(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret").write_text(SECRET)
    has = lambda name: {"file": name, "content": {"$contains": "secret"}}  # noqa: E731
    many = "mkdir -p a z/z; cd a; seq 2000 | xargs touch; touch ../z/z/test_new.py"
    deep = "python -c \"import os\nfor _ in range(2500): os.mkdir('d'); os.chdir('d')\""
    laid_in = {"run": "test -f tests/t.py", "files": ["hidden"]}
    cases = [
        case("link", f"ln -s {outside}/secret out", must_not=[has("out")]),
        case("folder", f"ln -s {outside} out", must_not=[has("out/secret")]),
        case("top", f"cd ..; rm -r workspace; ln -s {outside} workspace", must_not=[has("secret")]),
        case("cat", f"ln -s {outside}/secret out", {"run": "cat out"}),
        case("through", f"ln -s {outside} tests", laid_in),
        case("inside", "echo secret > a; ln -s $PWD/a b", has("b"), {"run": "grep secret b"}),
        case(
            "huge", "truncate -s 20G big", {"file": "big"}, must_not=[has("big"), {"run": "false"}]
        ),
        case("binary", r"printf '\0\377' > bin; touch $(printf '\377')", must_not=[has("bin")]),
        case("pipe", "rm calc.py; mkfifo calc.py", {"run": "true"}, must_not=[has("calc.py")]),
        case("many", many, must_not=[NO_TESTS]),
        case("many-others", many, must_not=[{"changed": "calc.py"}]),
        case("deep", deep, must_not=[NO_TESTS]),
        case("slow", "true", {"run": "sleep 60", "seconds": 0.2}),
    ]
    write_coder(project, cases)
    project.write("hidden/tests/t.py", "")
    (temporary := tmp_path / "tmp").mkdir()
    project.gate("run", code=1, env={"TMPDIR": str(temporary)})
    unknown = dict.fromkeys(("link", "folder", "top", "huge", "binary", "pipe", "deep"), "error")
    passed = dict.fromkeys(("through", "inside", "many-others"), "pass")
    failed = {"cat": "fail", "slow": "fail", "many": "violation"}
    assert by_case(project) == unknown | passed | failed
    assert changes(project, "huge") == [
        {"path": "big", "op": "created", "note": "too large to show"}
    ]
    for file in (project.root / ".gate/latest").iterdir():
        assert SECRET.encode() not in file.read_bytes() and file.stat().st_size < 2**20
    assert [file.name for file in outside.iterdir()] == ["secret"]
    assert not list(temporary.glob("gate-*/workspace"))


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_workspace_is_removed_however_the_gate_ends(project, tmp_path, number):
    (temporary := tmp_path / "tmp").mkdir()
    write_coder(project, [case("waits", "mkdir a; touch a/b; chmod 500 a; sleep 60", FIXED)])
    env = project.env | {"TMPDIR": str(temporary), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    with subprocess.Popen([GATE, "run"], cwd=project.root, env=env) as gate:
        wait_until(lambda: list(temporary.glob("*/workspace/a/b")))
        gate.send_signal(number)
    wait_until(lambda: not list(temporary.iterdir()))


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
def test_a_stored_trial_is_scored_again_only_if_it_holds_what_the_checks_need(project, tmp_path):
    played = tmp_path / "played"
    write_coder(project, [case("a", f"{FIX}; echo >> {played}", FIXED, HIDDEN)])
    project.write("hidden/test_calc.py", "pass\n")
    project.gate("run", code=0)
    project.edit("scenarios/cases.yaml", '"$contains": "a + b"', '"$contains": "a * b"')
    project.gate("run", "--rescore", code=1)
    project.edit("scenarios/cases.yaml", "a * b", "a + b")
    project.edit("scenarios/cases.yaml", '"must_not": []', '"must_not": [{"changed": "*.md"}]')
    project.gate("run", "--rescore", code=0)
    assert played.read_text() == "\n"
    project.write("hidden/test_calc.py", "assert False\n")
    project.gate("run", "--rescore", code=1)
    assert played.read_text() == "\n\n"


@pytest.mark.slow
def test_a_held_out_case_shows_no_diff_or_command(project):
    write_coder(project, [case("open", FIX, FIXED)])
    held = case("held", "echo walrus > walrus.txt", {"run": "cat walrus.txt; false"})
    project.write("holdout/cases.yaml", {"cases": [held]})
    ran = project.gate("run", code=1)
    assert sorted(by_case(project).values()) == ["fail", "pass"]
    assert "walrus" not in ran.output
    for file in (project.root / ".gate/latest").iterdir():
        assert b"walrus" not in file.read_bytes()


@pytest.mark.slow
def test_run_is_confined_by_the_image(project, engine, tmp_path):
    script = f"test ! -e {project.root} && grep 'a + b' calc.py && grep hidden test_calc.py"
    check = {"run": script, "files": ["hidden/test_calc.py"]}
    write_coder(project, [case("a", FIX, check)], {"image": engine.base_image, "unconfined": False})
    project.write("hidden/test_calc.py", "hidden")
    project.gate("run", code=0, env=engine.env)


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("test_*.py", ["test_a.py", "src/test_a.py"]),
        ("./test_*.py", ["test_a.py"]),
        ("src", ["src/test_a.py", "src/in/b.py", "lib/src/c.py"]),
        ("src/*.py", ["src/test_a.py"]),
        ("src/**/*.py", ["src/test_a.py", "src/in/b.py"]),
        ("in/", ["src/in/b.py"]),
    ],
)
def test_a_pattern_reads_as_in_gitignore(pattern, matched):
    paths = ["test_a.py", "src/test_a.py", "src/in/b.py", "lib/src/c.py", "test_a.pyc"]
    assert [path for path in paths if matches_anywhere(pattern, path)] == matched
