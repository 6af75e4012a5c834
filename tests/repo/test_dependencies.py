import json
import random

import pytest

from gate.repo.dependencies import same_packages
from gate.repo.workflows import same_variables

PROJECT = """
[project]
name = "desk"
version = "1.0"
dependencies = ["httpx>=1", "rich"]
[tool.ruff]
line-length = 80
[tool.uv.sources]
rich = {git = "one"}
"""
UV = """
[[package]]
name = "desk"
version = "1.0"
source = {editable = "."}
[[package]]
name = "rich"
version = "2.0"
source = {registry = "index"}
"""
CARGO = UV.replace('source = {editable = "."}', "")
NPM = json.dumps(
    {
        "version": "1.0",
        "dependencies": {"zod": "2.0"},
        "prettier": {"semi": "yes"},
        "scripts": {"lint": "eslint", "postinstall": "patch-package"},
    }
)
NPM_LOCK = json.dumps(
    {"version": "1.0", "packages": {"": {"version": "1.0"}, "node_modules/z": {"version": "2.0"}}}
)
PINS = "rich==2.0 \\\n  --hash=sha256:aa\n./vendor/lib#egg=lib\n"


@pytest.mark.parametrize(
    ("name", "text", "harmless", "material"),
    [
        ("pyproject.toml", PROJECT, ("1.0", "1.1"), (">=1", ">=2")),
        ("pyproject.toml", PROJECT, ("80", "100"), ("one", "two")),
        ("pyproject.toml", PROJECT, ('"httpx>=1", "rich"', '"Rich", "httpx >= 1"'), ("]\n", "\n")),
        ("uv.lock", UV, ("1.0", "1.1"), ("2.0", "2.1")),
        ("Cargo.lock", CARGO, ("1.0", "1.1"), ("2.0", "2.1")),
        ("poetry.lock", UV + "[metadata]\ncontent-hash = 'aa'", ("aa", "bb"), ("2.0", "2.1")),
        ("package.json", NPM, ("1.0", "1.1"), ("2.0", "2.1")),
        ("package.json", NPM, ("yes", "no"), ("patch-package", "true")),
        ("package.json", NPM, ("eslint", "biome"), (NPM, "[]")),
        ("package-lock.json", NPM_LOCK, ("1.0", "1.1"), ("2.0", "2.1")),
        ("requirements.txt", PINS, ("aa\n", "aa  # via desk\n"), ("aa", "bb")),
        ("deps/base.txt", PINS, ("rich==", "# pins \\\nRich == "), ("egg=lib", "egg=other")),
        ("requirements.txt", "-i a\n-i b\n", ("\n", "\n\n"), ("a\n-i b", "b\n-i a")),
        ("setup.py", "setup(version='1.0', install_requires=['a'])", ("1.0", "2"), ("'a'", "'b'")),
        ("setup.cfg", "[flake8]\na=1\n[options]\ninstall_requires=z", ("1", "2"), ("z", "y")),
        ("environment.yml", "dependencies: [python=3.1]", ("]", "] # new"), ("3.1", "3.10")),
        (".python-version", "3.12", ("2", "2\n"), ("12", "13")),
        ("yarn.lock", "zod@2", ("", ""), ("2", "2 ")),
    ],
)
def test_only_an_edit_to_the_packages_counts(name, text, harmless, material):
    assert same_packages(name, text.encode(), text.replace(*harmless).encode())
    assert not same_packages(name, text.encode(), text.replace(*material).encode())


def test_requirements_are_the_same_in_any_order_and_differ_without_any_line():
    draw = random.Random(1)
    lines = ["a==1", "b[x]>=2; python_version<'4'", "-r base.txt", "-e .", "c @ file:///c.whl"]
    for _ in range(20):
        shuffled = [line + draw.choice(["", " # why", "\r"]) for line in draw.sample(lines, 5)]
        before, after, fewer = ("\n".join(x).encode() for x in (lines, shuffled, shuffled[1:]))
        assert same_packages("requirements.txt", before, after)
        assert not same_packages("requirements.txt", before, fewer)


WORKFLOW = """
name: Checks
on: [pull_request]
env: {COLOR: blue, TIER: small}
jobs:
  lint:
    steps: [{uses: someone/lint@v1}]
  gate:
    timeout-minutes: 10
    environment: staging
    strategy: {matrix: {region: [eu]}}
    steps:
      - uses: actions/checkout@v4
      - run: echo hello
      - run: cat first >> $GITHUB_ENV
      - uses: someone/dotenv@v1
        with: {path: one}
      - uses: __OWNER__/agent-gate@v1
        env: {MODEL: "m-${{ env.TIER }}-${{ matrix.region }}", OTHER: kept}
"""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        *[(old, "x", True) for old in ("Checks", "pull_request", "blue", "10", "hello", "kept")],
        ("lint@v1", "lint@v2", True),
        ("checkout@v4", "checkout@v5", True),
        ("gate@v1", "gate@v2", True),
        *[(old, "x", False) for old in ("m-", "small", "staging", "eu", "first", "MODEL")],
        ("path: one", "path: two", False),
        ("echo hello", "./prepare", False),
        ("COLOR", "MODEL", False),
        ("jobs:", "jobs: [", False),
        (WORKFLOW, "", False),
    ],
)
def test_a_workflow_counts_if_it_could_set_the_variables_differently(old, new, same):
    assert same_variables(["MODEL"], WORKFLOW.encode(), WORKFLOW.replace(old, new).encode()) is same


def test_a_new_workflow_for_something_else_does_not_count():
    assert same_variables(["MODEL"], b"", b"jobs: {docs: {steps: [{uses: someone/pages@v1}]}}")


@pytest.mark.slow
def test_the_base_runs_beside_a_new_version_number_and_not_beside_a_new_package(shop):
    shop.write("pyproject.toml", PROJECT)
    shop.write("requirements.txt", "-r deps/base.txt\n")
    shop.write("deps/base.txt", "a==1\nb==1\n")
    shop.write(".github/workflows/gate.yml", WORKFLOW)
    shop.configure(agent={"python": "agent/desk.py:respond", "env": ["MODEL"]})
    shop.env["MODEL"] = "small-model"
    shop.merge(baseline=True)
    shop.edit("pyproject.toml", "1.0", "1.1")
    shop.write("deps/base.txt", "b==1  # first\na==1\n")
    shop.edit(".github/workflows/gate.yml", "checkout@v4", "checkout@v5")
    shop.teach("parcel", decision="decline")
    shop.check(code=1)
    assert "base" in {trial.get("side") for trial in shop.trials()}
    shop.write("deps/base.txt", "a==2\nb==1\n")
    shop.check(code=1)
    assert "deps/base.txt has changed" in " ".join(shop.result()["notes"])
