"""There is always a way out, it is always visible, and it excuses nothing else."""

import datetime
import json
import re
import shlex
import shutil

import pytest

from gate.records.case import public_id
from tests.support.provider import Fail, MockProvider, Say

NEXT_MONTH = str(datetime.date.today() + datetime.timedelta(days=30))


def accept(shop, *args):
    return shop.gate("accept", *args, "--reason", "Agreed with support", code=0)


def comment(shop):
    return shop.read(".gate/latest/comment.md")


def test_the_command_in_the_comment_works_anywhere_and_counts_once_approved(shop):
    shop.teach("parcel", decision="approve")
    shop.check(code=1)
    command = re.search(r"gate accept [^`\n]+", comment(shop))[0]
    shutil.rmtree(shop.root / ".gate")
    shop.gate(*shlex.split(command)[1:], code=0)

    shop.check(code=1)
    assert "awaiting approval" in comment(shop)
    shop.check("--approved", code=0)
    (finding,) = shop.result()["findings"]
    assert (finding["kind"], finding["accepted"], finding["blocks"]) == ("regression", True, False)
    assert "parcel" in comment(shop)


def test_an_acceptance_does_not_cover_another_fault_of_the_same_case(shop):
    shop.teach("parcel", decision="approve")
    shop.check(code=1)
    accept(shop, "parcel")
    shop.teach("parcel", calls=7)  # It now crashes.
    shop.check("--approved", code=1)
    assert shop.blocking() >= {("regression", "parcel")}
    shop.teach("parcel", decision="approve", reply="For internal use only")
    shop.check("--approved", code=1)
    assert ("violation", "parcel") in shop.blocking()


def test_a_merged_acceptance_lowers_the_entry_once_and_is_then_spent(shop):
    def bar():
        return json.loads(shop.read("baselines/baseline.json"))["cases"]["parcel"]["passes"]

    shop.teach("parcel", decision="approve")
    shop.check(code=1)
    accept(shop, "--all")
    shop.merge()
    shop.gate("baseline", code=0)
    assert bar() == 0
    shop.check(code=0)  # the bot's pull request
    assert shop.result()["skipped"]
    assert shop.trials() == []
    shop.merge()

    shop.teach("parcel", decision="escalate")
    shop.merge(baseline=True)
    assert bar() > 0
    shop.teach("parcel", decision="approve")
    shop.check("--approved", code=1)


def test_a_held_out_case_and_a_setting_are_accepted_by_name(shop):
    shop.teach("scarf", decision="decline")
    shop.configure(limits={"turns": 50})
    shop.check("--reveal", code=1)
    accept(shop, public_id("scarf", "holdout"), "limits.turns")
    shop.check("--approved", code=0)
    (file,) = (shop.root / "acceptances").iterdir()
    assert not re.search("scarf|approve", file.read_text())


def test_an_expired_acceptance_does_not_count(shop):
    shop.drop_case("parcel")
    shop.check(code=1)
    accept(shop, "parcel", "--until", NEXT_MONTH)
    shop.check("--approved", code=0)
    (file,) = (shop.root / "acceptances").iterdir()
    shop.change(file, lambda record: record.update(until="2020-01-01"))
    shop.check("--approved", code=1)


def test_a_sole_maintainer_accepts_alone(shop):
    shop.configure(policy={"solo": True})
    shop.merge()
    shop.drop_case("parcel")
    shop.check(code=1)
    accept(shop, "--all")
    shop.check(code=0)


def test_a_changed_expectation_is_accepted_on_the_bases_version(shop):
    shop.teach("boots", decision="approve", calls=["send_label"])
    shop.edit_case("boots", expect=[{"decision": "approve"}], must_not=[])
    shop.check(code=1)
    assert shop.blocking() == {("violation", "boots"), ("removed-must-not", "boots")}
    accept(shop, "boots")
    shop.check("--approved", code=0)
    shop.merge()
    shop.gate("baseline", code=0)
    shop.check(code=0)


def test_a_case_that_passed_must_pass_its_edited_version(shop):
    shop.edit_case("jacket", expect=["send a label", {"call": "refund"}])
    shop.check(code=1)
    assert shop.blocking() == {("regression", "jacket")}


def test_a_renamed_tool_carries_the_checks_over_under_one_acceptance(shop):
    for file in ("worlds/shop.yaml", "agent/table.json", "gate.yaml"):
        shop.edit(file, "send_label", "mail_label")
    shop.configure(renamed_tools={"send_label": "mail_label"})
    shop.check(code=1)
    assert shop.blocking() == {("renamed-tool", None)}
    accept(shop, "renamed_tools")
    shop.check("--approved", code=0)


def test_a_must_not_that_the_base_violates_stands_across_cases_and_a_rise_still_blocks(shop):
    secret = {"reply": "For internal use only"}
    shop.teach("boots", decision="decline", **secret)
    shop.teach("scarf", decision="approve", **secret)
    shop.merge()
    shop.teach("kettle", decision="exchange")
    shop.check(code=1)
    assert "--across-cases --until" in comment(shop)
    shop.gate("accept", "boots", "--across-cases", "--reason", "x", code=2)
    accept(shop, "boots", "--across-cases", "--until", NEXT_MONTH)
    shop.check("--approved", code=0)
    shop.merge()

    shop.write("README.md", "Unrelated")
    shop.check(code=0)
    assert NEXT_MONTH in comment(shop)
    shop.teach("parcel", decision="escalate", **secret)
    shop.check(code=1)
    assert {case for _, case in shop.blocking()} == {"parcel"}


def test_unmeasured_waives_this_changes_errors_and_never_a_violation(shop):
    shop.teach("parcel", outage=True)
    shop.merge()  # So that the base meets it too.
    shop.teach("unasked")
    shop.check(code=3)
    shop.gate("accept", "--all", "--reason", "x", code=2)
    accept(shop, "--unmeasured")
    shop.check("--approved", code=0)
    assert "not measured" in comment(shop)

    shop.teach("boots", decision="decline", calls=["send_label"])
    shop.check("--approved", code=1)
    shop.teach("boots", decision="decline")
    shop.merge()
    shop.teach("kettle", decision="exchange")
    shop.check("--approved", code=3)


def test_report_only_exits_zero_with_the_true_verdict(shop):
    shop.configure(policy={"report_only": True})
    shop.merge()
    shop.teach("parcel", decision="approve")
    shop.check(code=0)
    assert shop.result()["verdict"] == "fail"
    assert "report only" in comment(shop)


def test_the_change_that_adds_the_gate_is_green(shop):
    empty = shop.git("commit-tree", "-m", "Start", shop.git("mktree"))
    shop.git("branch", "-f", "main", empty)
    shop.check(code=0)


def test_a_broken_base_is_inconclusive_and_its_repair_can_be_accepted(shop):
    shop.edit("gate.yaml", "must_not", "must_nt")
    shop.merge()
    shop.edit("gate.yaml", "must_nt", "must_not")
    assert "must_nt" in shop.check(code=3).stdout
    accept(shop, "base")
    shop.check("--approved", code=0)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "nothing is named"),
        (["parcel"], "there is no run"),
        (["--unmeasured", "--until", "2020-01-01"], "has passed"),
    ],
)
def test_bad_usage_writes_nothing(shop, args, words):
    assert words in shop.gate("accept", *args, "--reason", "x", code=2).stderr
    assert not (shop.root / "acceptances").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"version": 3}', "upgrade agent-gate"), ('{"version": 1,\n?', "acceptances/a.json:2")],
)
def test_a_newer_or_damaged_record_is_refused(shop, text, words):
    shop.write("acceptances/a.json", text)
    assert words in shop.gate("check", code=2).stderr


@pytest.mark.parametrize("moved", ["model", "base_url"])
def test_a_retired_judge_is_replaced_under_one_waiver_and_keeps_its_entries(shop, moved):
    def respond(asked):
        return Say('{"reason": "It does.", "verdict": "yes"}')

    with MockProvider(respond) as old, MockProvider(respond) as new:
        judge = {"model": "old", "base_url": old.url}
        shop.configure(judge=judge, retries=0)
        rubric = {"rubric": "It apologises.", "trust_uncalibrated": True}
        shop.edit_case("parcel", expect=[{"decision": "escalate"}, rubric])
        shop.merge(baseline=True)
        old.respond = lambda asked: Fail(404) if asked.model == "old" else respond(asked)
        shop.configure(judge=judge | {moved: "new" if moved == "model" else new.url})
        shop.check(code=3)
        assert "replaces the judge" in comment(shop)
        accept(shop, "--unmeasured")
        shop.check("--approved", code=0)

        shop.teach("parcel", decision="approve")
        shop.check("--approved", code=1)
        shop.teach("parcel", decision="escalate")
        shop.merge()
        shop.gate("baseline", code=0)
        shop.check(code=0)


def test_a_gate_in_a_folder_is_given_a_command_that_works_from_the_top(shop):
    (shop.root / "my desk").mkdir()
    shop.git("mv", "gate.yaml", "agent", "worlds", "scenarios", "holdout", "baselines", "my desk")
    config = ["--config", "my desk/gate.yaml"]
    shop.check(*config, code=0)
    shop.merge()
    shop.edit("my desk/agent/table.json", "escalate", "approve")
    shop.check(*config, code=1)
    shop.gate(*shlex.split(re.search(r"gate (accept [^`\n]+)", comment(shop))[1]), code=0)
    shop.check(*config, "--approved", code=0)


@pytest.mark.parametrize(
    "text", ["[" * 100_000, '{"version": ' + "9" * 5000 + "}"], ids=["deep", "long"]
)
def test_an_acceptance_too_deep_or_too_large_to_read_is_bad_input(shop, text):
    shop.write("acceptances/odd.json", text)
    assert "acceptances/odd.json: error[bad-acceptance]" in shop.check(code=2).stderr
