"""Nothing held out and no secret reaches any byte that the gate prints or writes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.records.case import public_id
from gate.store.redaction import Redactor
from gate.store.sealing import new_key
from tests.support.marked import MARKER, SECRETS, plant
from tests.support.provider import Fail, MockProvider, Say


def written(project):
    made = [project.root / name for name in (".gate", "baselines", "acceptances")]
    files = [file for folder in made for file in folder.rglob("*") if file.is_file()]
    return " ".join(f"{file.name} {file.read_text(errors='replace')}" for file in files)


def assert_clean(project, *runs):
    everything = written(project) + " ".join(run.output for run in runs)
    assert MARKER not in everything.lower()


@pytest.mark.parametrize(
    ("behaviour", "code"),
    [("pass", 0), ("fail", 1), ("violate", 1), ("crash", 1), ("exit", 1), ("outage", 3)],
)
def test_no_marker_leaves_a_check(project, behaviour, code):
    plant(project)
    project.env |= SECRETS
    base = project.commit()
    measured = project.gate("baseline", code=0)
    project.write("agent/behaviour.txt", behaviour)
    project.write("agent/notes.txt", "A change, so that the check runs.")
    checked = project.gate("check", "--base", base, code=code)
    name = public_id(f"{MARKER}-id", "holdout")
    assert name in project.statuses()
    shown = project.gate("show", name, code=0)
    assert_clean(
        project, measured, checked, shown, project.gate("accept", "--all", "--reason", "x")
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"input"', f'"{MARKER}-key"'),
        ('"call": "lookup"', f'"call": "{MARKER}-tool"'),
        ('"call": "lookup"', f'"reply": {{"$regex": "({MARKER}"}}'),
        ('"expect": [', f'"expect": ["{MARKER} phrase",'),
        ('"expect": [', f'"expect": {MARKER}: ['),
    ],
)
def test_no_marker_leaves_a_malformed_case_on_either_commit(project, old, new):
    file = plant(project)
    good = project.read(file)
    project.edit(file, old, new)
    broken = project.commit()
    runs = [project.gate("check", code=2)]
    project.write(file, good)
    runs.append(project.gate("check", "--base", broken, code=3))
    assert_clean(project, *runs)


def test_no_marker_leaves_through_a_provider_or_the_cache(project):
    def echo(asked):
        words = f"{asked.user} {asked.headers}"
        return Fail(401, words) if failing else Say(words)

    plant(project)
    with MockProvider(echo) as mock:
        agent = {"model": "m", "base_url": mock.url, "api_key_env": "MODEL_KEY"}
        project.write("gate.yaml", json.loads(project.read("gate.yaml")) | {"agent": agent})
        failing = False
        runs = [project.gate("run", "--cache", code=1, env=SECRETS)]
        failing = True
        runs.append(project.gate("run", "--out", ".gate/failed", code=3, env=SECRETS))
    assert_clean(project, *runs)


def test_an_agent_gets_only_the_variables_that_it_lists_and_they_are_redacted(project):
    plant(project)
    project.gate("run", "open", code=0, env=SECRETS | {"UNLISTED": "visible to nobody"})
    (trial,) = project.trials()
    seen = json.loads(trial["trace"]["spans"][-1]["output"])
    assert seen["MODEL_KEY"] == "[MODEL_KEY]"
    assert not {"UNLISTED", *SECRETS} - {"MODEL_KEY"} & set(seen)
    assert_clean(project)


def test_sealed_cases_need_the_key_and_their_failing_traces_are_sealed_to_it(shop):
    key, recipient = new_key()
    with_key = {"GATE_HOLDOUT_KEY": key}
    shop.configure(holdout={"recipients": [recipient]})
    shop.gate("holdout", "seal", code=0)
    shop.merge()
    shop.teach("scarf", decision="decline")
    assert "no key" in shop.check(code=3).stdout
    shop.check(code=1, env=with_key)
    assert "grandmother" not in written(shop)
    assert key not in written(shop)
    name = public_id("scarf", "holdout")
    shop.gate("show", name, "--reveal", code=2)
    assert "grandmother" in shop.gate("show", name, "--reveal", code=0, env=with_key).stdout


def test_a_maintainer_can_look_with_an_explicit_flag(shop):
    shop.gate("run", "scarf", "--reveal", code=0)
    assert "grandmother" in shop.gate("show", public_id("scarf", "holdout"), code=0).stdout


@given(st.text("abcdef", min_size=16, max_size=40), st.integers(16, 40), st.text("xyz \n"))
def test_a_secret_is_redacted_even_when_cut_short(secret, kept, around):
    secrets = Redactor()
    secrets.add({"KEY": secret})
    text = around + secret[:kept] + around
    assert secrets.finds_secret(json.dumps(text))
    assert secrets.redact(text) == around + "[KEY]" + around


def test_a_program_that_git_starts_gets_no_secret(shop):
    spy = shop.write(".git/spy", '#!/bin/sh\nenv > "$0.saw"\nexit 1\n')
    spy.chmod(0o755)
    shop.git("config", "core.fsmonitor", str(spy))
    shop.gate("run", "jacket", code=0, env={"GITHUB_TOKEN": SECRETS["GITHUB_TOKEN"]})
    assert MARKER not in shop.read(".git/spy.saw")
