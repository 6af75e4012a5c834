"""The lines to blame, for an agent behind the proxy whose answers are recorded."""

import pytest

from tests.recordings.helpdesk import PROMPT, REFACTOR, asked_about, check, replayed

pytestmark = pytest.mark.slow


def searches(desk):
    return {f["case"]: f["search"] for f in desk.result()["findings"] if f["search"]}


def test_the_search_asks_the_model_and_leaves_the_recordings_alone(desk, mock):
    desk.write("agent/bills.md", f"Smile.\n{PROMPT}Refuse.\nWave.\n")
    desk.edit("agent/app.py", *REFACTOR)
    before = desk.git("status", "--porcelain")
    check(desk, 1)
    assert [(q["file"], q["lines"]) for q in searches(desk)["fee"]["quotes"]] == [
        ("agent/bills.md", [4, 4])
    ]
    assert replayed(desk) == {"mug", "hat"} and asked_about(mock) == {"bills a fee"}
    assert desk.git("status", "--porcelain") == before


def test_without_a_key_a_replayed_violation_stays_red_and_no_line_is_named(desk, mock):
    desk.edit("agent/app.py", "    return reply", "    tools.refund()\n    return reply")
    desk.edit("agent/app.py", "import json,", "import re, json,")
    desk.env["REAL_KEY"] = ""
    assert "too few versions of the agent could be run" in check(desk, 1)
    assert not mock.requests
    assert not any(finding["culprits"] for finding in desk.result()["findings"])
