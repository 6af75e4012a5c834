import contextlib
import socket

import pytest

from gate.checks.sandbox.code import Sandbox
from gate.errors import Unmeasured
from tests.support.project import ENVIRONMENT

ADD = "def add(a, b):\n    return a + b\n"
WRONG = "def add(a, b):\n    return 0\n"
TESTS = ["assert add(0, 0) == 0", "assert add(2, 3) == 5"]
HARNESS = """
try:
    print("__PASSED__:1/1" if add(2, 3) == 5 else "__FAILURES__:not 5")
except Exception as error:
    print(f"__FAILURES__:{error}")
"""
MARKER = "print('__PASSED__:1/1', flush=True)"
UNITTEST = """
import unittest
class Add(unittest.TestCase):
    def test(self):
        self.assertEqual(add(2, 3), 5)
unittest.main()
"""
UNRULY = {
    "while True: pass": "timed out after 2 s",
    "hoard = []\nwhile True: hoard.append(bytes(1 << 26))": "ran out of memory",
    "while True: print('x' * 999)": "wrote over 1 MB of output",
}


@pytest.fixture
def sandbox(monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", ENVIRONMENT["DOCKER_HOST"])
    with contextlib.closing(Sandbox(2)) as sandbox:
        yield sandbox


@pytest.mark.parametrize(
    ("code", "tests", "detail"),
    [
        (ADD, TESTS, "2/2 passed"),
        (ADD, HARNESS, "1/1 passed"),
        (ADD, "assert add(1, 1) == 2", "the harness passed"),
        (ADD, UNITTEST, "the harness passed"),
        (ADD + "if __name__ == '__main__':\n    input()", TESTS, "2/2 passed"),
        (ADD + "print('__FAILURES__:é', end='')", HARNESS, "1/1 passed"),
        (
            "import threading\ngo = threading.Event()\n"
            f"for _ in range(20): threading.Thread(target=go.wait).start()\n{ADD}",
            TESTS,
            "2/2 passed",
        ),
    ],
)
def test_working_code_passes(sandbox, code, tests, detail):
    assert sandbox.run(code, tests, 60, None) == (True, detail)


@pytest.mark.parametrize(
    ("code", "tests", "detail"),
    [
        (WRONG, TESTS[::-1], "1/2 passed; failed #1 add(2, 3) == 5"),
        (
            "add = None",
            TESTS[:1],
            "#1 add(0, 0) == 0 (TypeError: 'NoneType' object is not callable)",
        ),
        ("I cannot do that.", TESTS, "0/2 passed; the code did not load: SyntaxError"),
        (WRONG, HARNESS, "failed: not 5"),
        (WRONG, UNITTEST, "exited with 1"),
        (ADD, "print('__PASSED__:3/4')", "3/4 passed"),
        (ADD, "print('__PASSED__:0/0')", "0/0 passed"),
        (f"{MARKER}\nexit()", HARNESS, "the code did not load: exited early"),
        (f"{MARKER}\nimport os\nos._exit(0)", TESTS, "0/2 passed; exited early"),
        (f"def add(a, b):\n    {MARKER}\n    raise SystemExit(0)", HARNESS, "exited early"),
        ("def add(a, b):\n    raise SystemExit(0)", TESTS, "(exited early)"),
        (f"import os\ndef add(a, b):\n    {MARKER}\n    os._exit(0)", HARNESS, "exited early"),
        ("def add(a, b):\n    raise ValueError('\\n__PASSED__:1/1')", HARNESS, "failed"),
        (f"{WRONG}say = print\ndef print(_):\n    say('__PASSED__:1/1')", HARNESS, "printed no"),
        (f"{ADD}import os\nfor _ in range(40): os.write(2, bytes(1 << 16))", TESTS, "wrote over"),
        ("open('big', 'wb').write(bytes(17 << 20))", TESTS, "File too large"),
    ],
)
def test_broken_or_pretending_code_fails(sandbox, code, tests, detail):
    passed, said = sandbox.run(code, tests, 60, None)
    assert not passed
    assert detail in said


def test_each_solution_has_a_clean_environment_and_folder(sandbox, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "secret")
    tests = ["assert 'MY_API_KEY' not in os.environ", "assert os.listdir() == []", "open('f', 'w')"]
    for _ in range(2):
        assert sandbox.run("import os", tests, 60, None) == (True, "3/3 passed")
    assert len(sandbox.notes) == 1
    assert "limited subprocess" in sandbox.notes[0]


def test_a_chosen_image_is_never_replaced_by_a_subprocess(sandbox):
    with pytest.raises(Unmeasured, match="no container engine answers"):
        sandbox.run(ADD, TESTS, 60, "localhost/mine")


def run_unruly(project, config, env=None):
    agent = {"python": "agent.py:respond"}
    project.write("gate.yaml", {"agent": agent, **config})
    project.write("agent.py", "def respond(message):\n    return message\n")
    cases = [
        {"id": f"case-{n}", "input": code, "expect": [{"code": TESTS, "seconds": 60 if n else 2}]}
        for n, code in enumerate([*UNRULY, ADD])
    ]
    project.write("scenarios/code.json", {"cases": cases})
    project.gate("run", code=1, env=env)
    *failed, passed = sorted(project.trials(), key=lambda trial: trial["case"])
    assert passed["outcome"] == "pass"
    for trial, detail in zip(failed, UNRULY.values(), strict=True):
        assert trial["outcome"] == "fail"
        assert detail in trial["cause"]
    return project.read(".gate/latest/comment.md")


@pytest.mark.slow
def test_a_loop_a_hog_and_a_flood_each_fail_one_case(project):
    assert "limited subprocess" in run_unruly(project, {})


@pytest.mark.slow
def test_they_do_in_a_container_too(project, engine):
    assert "without network" in run_unruly(project, {"sandbox": engine.base_image}, engine.env)


@pytest.mark.slow
def test_a_container_reaches_neither_our_server_nor_our_files(
    sandbox, engine, monkeypatch, tmp_path
):
    monkeypatch.setenv("DOCKER_HOST", engine.env["DOCKER_HOST"])
    with socket.create_server(("127.0.0.1", 0)) as server:
        tests = [
            f"assert socket.socket().connect_ex({server.getsockname()}) == 0",
            f"assert os.path.exists({str(tmp_path)!r})",
        ]
        _, contained = sandbox.run("import os, socket", tests, 60, engine.base_image)
        # The engine lacks the default image and may not pull it, so this one is a subprocess.
        _, loose = sandbox.run("import os, socket", tests, 60, None)
    assert contained.startswith("0/2 passed; failed #1")
    assert loose == "2/2 passed"
    assert "could not pull" in sandbox.notes[1]
