"""Each finding links to its own section of the manual, at the address that the gate came from."""

import re
from typing import get_args

import pytest

from gate.errors import InputError, Problem
from gate.records.result import Finding, FindingKind, Result, Run
from gate.report.comment import render_comment
from gate.report.page import render_page
from tests.support.pages import prose
from tests.support.project import REPOSITORY

ACTION = {"GITHUB_ACTION_REPOSITORY": "acme/gate", "GITHUB_ACTION_REF": "v1"}
MANUAL = "https://github.com/acme/gate/blob/v1/"


@pytest.fixture(autouse=True)
def as_action(monkeypatch):
    monkeypatch.delenv("GITHUB_SERVER_URL", raising=False)
    for name, value in ACTION.items():
        monkeypatch.setenv(name, value)


def run_with(*kinds, **fields):
    return Run(Result.of([Finding(kind=kind, blocks=True) for kind in kinds], [], **fields), [])


def linked_sections(text):
    """The title and the text of each section that `text` links to."""
    found = []
    for page, anchor in re.findall(rf"{MANUAL}([\w/.-]+)#([\w-]+)", text):
        sections = [part.split("\n", 1) for part in prose(REPOSITORY / page).split("\n## ")[1:]]
        [section] = [each for each in sections if each[0].lower().replace(" ", "-") == anchor]
        found.append(section)
    return found


@pytest.mark.parametrize("kind", get_args(FindingKind))
def test_every_kind_links_to_a_section_of_its_name_that_says_what_to_do(kind):
    comment = render_comment(run_with(kind))

    [(title, text)] = linked_sections(comment)
    assert f"[{title}]({MANUAL}" in comment
    assert "\n**You see** " in text and "\n1. " in text
    assert linked_sections(render_page(run_with(kind))) == [[title, text]]


def test_bad_input_and_a_red_job_after_a_merge_have_sections_too():
    from gate.action.outcome import of_problems

    bad = of_problems(InputError(Problem("unknown-key", "no such key"))).markdown
    assert [title for title, _ in linked_sections(bad)] == ["Bad input"]
    merged = render_comment(run_with("slip", command="baseline", run_url="https://example.com"))
    titles = [title for title, _ in linked_sections(merged)]
    assert titles == ["Suite-wide regression", "After a merge"]


def test_with_no_address_the_worst_findings_section_is_named_once(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTION_REPOSITORY", "")

    comment = render_comment(run_with("error", "leak"))

    assert "](" not in comment and comment.count("docs/how-to") == 1
    assert '"Held-out leak" in Agent Gate\'s docs/how-to/red.md' in comment


def test_the_installations_address_comes_before_that_of_an_action_that_calls_it(shop, tmp_path):
    record = {"url": "https://github.com/ours/gate/archive/v2.zip", "archive_info": {}}
    shop.write("../agent_gate-1.dist-info/METADATA", "Name: agent-gate\nVersion: 1\n")
    shop.write("../agent_gate-1.dist-info/direct_url.json", record)

    ran = shop.gate(
        "run", "kettle", code=1, env=ACTION | {"PYTHONPATH": f"{tmp_path}:{REPOSITORY}"}
    )

    link = "https://github.com/ours/gate/blob/v2/docs/how-to/red.md#failing-case"
    assert ran.stdout.splitlines()[-1] == f"Help: {link}"
    assert link in shop.read(".gate/latest/comment.md")
