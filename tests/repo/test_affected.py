import json

import pytest

from gate.repo.checkout import Checkout
from gate.repo.history import History
from gate.store.baseline import read_baseline
from gate.suite.load import load_suite
from tests.support.project import Project

PYTHON = {"python": "agent/desk.py:respond"}
DESK = "def respond(message, tools): ...\n"
CASES = {"cases": [{"id": "one", "input": "Hi", "expect": [{"reply": "ok"}]}]}
SERVICE = {"http": "http://127.0.0.1:{port}/turn"}


def checkout_of(project, config="gate.yaml", **options):
    return Checkout(load_suite(project.root / config), **options)


def lay_out(project, agent, files):
    """Write a gate that watches agent/. A text that starts with `-> ` makes a link."""
    gate = {"gate.yaml": {"agent": agent, "watch": ["agent/"]}, "scenarios/cases.yaml": CASES}
    for path, text in (gate | {"agent/desk.py": DESK} | files).items():
        file = project.write(path, text)
        if str(text).startswith("-> "):
            file.unlink()
            file.symlink_to(text[3:])


@pytest.mark.parametrize(
    ("agent", "files", "paths"),
    [
        (PYTHON, {"agent/desk.py": "import deleted\n" + DESK}, "deleted.py src/deleted.py"),
        (
            PYTHON,
            {"agent/desk.py": "import a.b\n" + DESK, "src/a/b.py": "from ..c import d"},
            "src/a/b.py src/a/__init__.py src/c.py",
        ),
        (
            PYTHON,
            {"agent/plugin.py": "import_module('far')", "libs/one/far.py": "import near"},
            "libs/one/far.py libs/one/near.py libs/one/pyproject.toml",
        ),
        (PYTHON, {"agent/new.py": "def f[T](: ..."}, "any/module.py"),
        (PYTHON, {}, ".python-version .nvmrc .tool-versions .gitattributes .env .env.production"),
        (
            PYTHON,
            {"requirements.txt": "-r d/a.pip\n./w/x.whl", "d/a.pip": "-c ../p/b\n-r a.pip"},
            "d/a.pip p/b w/x.whl",
        ),
        (
            PYTHON,
            {"agent/p": "-> ../now", "now": "-> v2", "v2/a": "-> ../words.md", "words.md": ""},
            "now v2/b words.md",
        ),
        (PYTHON, {".github/workflows/g.yml": "run: gate check"}, ".github/workflows/g.yml"),
        (
            {"command": "node bin/main.mjs"},
            {
                "bin/main.mjs": "import {a} from '../lib/a.js'\nimport '@shop/words'",
                "lib/a.ts": "require('./b'); import('@/deep/c')",
                "packages/w/package.json": {"name": "@shop/words"},
            },
            "lib/a.ts lib/b/index.js app/deep/c.ts packages/w/x.js lib/tsconfig.json",
        ),
        (
            {"command": "sh bin/run.sh"},
            {"bin/run.sh": '. "$HERE/env.sh"\npython "$(dirname "$0")/go.py" # README.md'},
            "bin/env.sh bin/go.py",
        ),
        (
            {"command": "npm start"},
            {"package.json": {"scripts": {"start": "tsx app/x.ts"}}, "app/x.ts": "import './y'"},
            "app/y.ts",
        ),
        (
            PYTHON | {"setup": "pip install -r d/a.txt && python build.py; make index"},
            {"d/a.txt": "-r b.txt", "build.py": "import chunks", "Makefile": "i:\n\tcp corpus x"},
            "d/b.txt build.py chunks.py Makefile corpus/a.md",
        ),
        (
            SERVICE | {"start": "cd server && uvicorn web.api:app --port {port}"},
            {"server/web/api.py": "import shared"},
            "server/web/api.py shared.py",
        ),
        (
            {"docker": {"dockerfile": "ops/Dockerfile", "context": "app"}},
            {"ops/Dockerfile": "FROM scratch", "app/a": ""},
            "app/b ops/Dockerfile.dockerignore",
        ),
    ],
)
def test_what_the_agent_depends_on_concerns_the_gate(project, agent, files, paths):
    lay_out(project, agent, files)
    project.git("init", "-q")
    checkout = checkout_of(project)
    assert [path for path in paths.split() if not checkout.concerns(path)] == []
    unrelated = ["README.md", "docs/.nvmrc", "docs/a.js", ".env.example", ".github/workflows/x.yml"]
    assert not any(map(checkout.concerns, unrelated))


def test_what_the_actions_requirements_include_concerns_the_gate(project):
    lay_out(project, PYTHON, {"deps/prod.txt": "-r base.txt"})
    assert not checkout_of(project).concerns("deps/base.txt")
    given = [project.root / "deps/prod.txt"]
    assert checkout_of(project, dependencies=given).is_dependency("deps/base.txt")


def test_the_fingerprint_is_the_one_that_stored_baselines_hold(project):
    files = {"agent/run.sh": "python tool.py", "tool.py": "", ".nvmrc": "22", "agent/l": "-> ../x"}
    lay_out(project, PYTHON, files)
    (project.root / "agent/run.sh").chmod(0o755)
    project.commit()
    before = checkout_of(project)
    assert before.agent_fingerprint() == "de7571f59838"
    (project.root / "agent/run.sh").chmod(0o644)
    assert checkout_of(project).full_fingerprint() != before.full_fingerprint()


@pytest.mark.parametrize("setup", [None, "true"])
def test_a_service_that_is_started_can_run_and_setup_lifts_the_dependencies(
    project, tmp_path_factory, setup
):
    agent = SERVICE | {"start": "uvicorn api:app --port {port}", "setup": setup}
    lay_out(project, agent, {"api.py": "", "requirements.txt": "a==1"})
    base = project.commit()

    def obstacle():
        history = History(checkout_of(project), tmp_path_factory.mktemp("exports"))
        return history.why_not_runnable(history.load(history.export(base), None))

    assert obstacle() is None
    project.write("requirements.txt", "a==2")
    assert obstacle() is None if setup else "requirements.txt has changed" in obstacle()


@pytest.mark.slow
def test_a_change_of_mode_alone_is_run(shop, tmp_path):
    script = shop.write("agent/run.sh", "#!/bin/sh\n")
    script.chmod(0o755)
    run = "    __import__('subprocess').run(Path(__file__).with_name('run.sh'))\n"
    shop.edit("agent/desk.py", "    table =", f"    if 'jacket' in message:\n    {run}    table =")
    shop.merge(baseline=True)

    def changed_since():
        return History(checkout_of(shop), tmp_path).changed_since(read_baseline(shop.root))

    assert changed_since() is None
    script.chmod(0o644)
    shop.check(code=1)
    assert shop.statuses()["jacket"] == "regressed"
    assert changed_since() == shop.git("rev-parse", "main")
    shop.gate("baseline", code=0)
    assert shop.statuses()["jacket"] == "regressed"
    assert "drifted" not in shop.read("baselines/baseline.json")


@pytest.mark.slow
def test_no_trial_is_reused_after_a_change_of_mode(shop):
    script = shop.write("agent/run.sh", "#!/bin/sh\n")
    shop.gate("run", "jacket", code=0)
    shop.gate("check", "--shard", "1/1", "--out", ".gate/shards/1", code=0)
    script.chmod(0o755)
    shop.gate("run", "jacket", "--rescore", code=0)
    assert "scored again" not in " ".join(shop.result()["notes"])
    shop.gate("check", "--merge", ".gate/shards", code=3)


@pytest.mark.slow
def test_an_edit_that_git_was_told_to_overlook_is_run(shop):
    shop.git("update-index", "--assume-unchanged", "agent/table.json")
    shop.teach("parcel", decision="decline")
    shop.check(code=1)


@pytest.mark.slow
def test_deleting_a_module_outside_watch_is_run(shop):
    module = shop.write("src/words.py", "")
    load = "import sys\nsys.path.append(str(Path(__file__).parents[1] / 'src'))\n"
    shop.edit("agent/desk.py", "def respond", f"{load}import words\ndef respond")
    shop.merge(baseline=True)
    module.unlink()
    assert shop.check().code != 0


@pytest.mark.slow
def test_a_submodule_that_holds_a_watched_file_is_followed(shop, tmp_path):
    library = Project(tmp_path / "library")
    library.write("data/table.json", shop.read("agent/table.json"))
    library.commit()
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "vendor")
    shop.edit("agent/desk.py", 'with_name("', 'parents[1].joinpath("vendor/data/')
    shop.configure(watch=["agent/", "vendor/data/"])
    shop.merge(baseline=True)
    assert "Not affected" in shop.check(code=0).output

    inner = Project(shop.root / "vendor")
    inner.write("data/table.json", json.loads(inner.read("data/table.json")) | {"parcel": {}})
    for step in (lambda: None, inner.commit, shop.commit):  # edited, moved, and recorded
        step()
        shop.gate("check", "--base", "main", code=1)
        assert shop.statuses()["parcel"] == "regressed"

    inner.git("checkout", "-q", "--orphan", "other")
    inner.commit()
    inner.git("remote", "remove", "origin")
    inner.git("branch", "-D", "main")
    inner.git("reflog", "expire", "--expire=now", "--all")
    inner.git("gc", "-q", "--prune=now")
    shop.check(code=1)
    assert "vendor is a submodule whose commit" in " ".join(shop.result()["notes"])
