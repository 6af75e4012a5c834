import re
from html import unescape

import pytest

from gate.records.baseline import Baseline, Entry
from gate.records.recording import ReplaySummary, RequestDifference
from gate.records.result import AgentChange, BaselineInfo, Counts, Finding, Run, SuiteChange
from gate.records.trial import CheckResult
from gate.report.comment import render_comment
from gate.report.scorecard import scorecard
from gate.report.terminal import TerminalText
from gate.report.terminal_summary import draw_summary
from tests.support.reports import as_html, regressions, reply, row, run_of, trial


def unfolded(comment):
    """The lines that a reader sees without a click."""
    shown = re.sub(r"</summary>.*?</details>", "", comment, flags=re.DOTALL)
    return [line for line in shown.split("\n") if line]


def fold(comment, case):
    found = re.search(rf"<details><summary><code>{case}</code>.*?</details>", comment, re.DOTALL)
    return unescape(re.sub("</?code>", "", found[0]))


def scored(run, baseline=None):
    return Run(run.result.model_copy(update={"scorecard": scorecard(run, baseline)}), run.trials)


def test_three_causes_of_one_violation_are_told_apart(planted):
    comment = planted.read(".gate/latest/comment.md")
    policy, decision, tool = (fold(comment, case) for case in ("first", "second", "third"))

    assert 'step 3 calls read_policy with topic="general" where the base has topic="sale"' in policy
    stray = 'step 4 calls send_label(order="A-22"), which the base does not; the decision is'
    assert f"{stray} wrong" in decision
    assert f"{stray} right" in tool
    for right_policy in (decision, tool):
        assert '\n  3 read_policy(topic="sale") → "the sale policy"' in right_policy
    assert "```sh\ngate run third\n```" in tool


def test_the_verdict_comes_first_and_then_what_blocks(planted):
    lines = unfolded(planted.read(".gate/latest/comment.md"))

    assert lines[0] == "### ❌ Fail: 5 violations."
    assert lines[1].startswith("**This line breaks `first`, `second`, `third`, `rude`, `held-")
    lines = lines[[line[0] for line in lines].index("|") - 1 :]
    assert lines[1] == "| Case | Before | After | Rule broken | What happened |"
    assert re.fullmatch(
        r"\| `first`<br><sub>violation · ordinary</sub> \| (\d)/\1<br><sub>base</sub> "
        r"\| \*\*0/1\*\* "
        r'\| \*\*Must not:\*\* send prepaid label \| `send_label\(order="A-22"\)` \|',
        lines[3],
    )
    assert lines[8].startswith("**Next:** Fix or revert the lines above. If this is intended")
    assert (lines[9], lines[11]) == ("```sh", "```")
    assert lines[10].startswith('gate accept --reason "why" first@')
    assert lines[12] == "**Worth knowing**"
    assert [line[:9] for line in lines[14:-1]] == ["<details>"] * 7
    assert lines[-2].endswith("scenarios 20% · held out 0%")


def test_many_cases_that_share_a_line_get_three_counts_in_the_comment(planted):
    comment = planted.read(".gate/latest/comment.md")

    assert comment.count("with this, and") == 3
    assert "- `report.html` has the counts of 2 more." in comment
    assert comment.count("the only change to the agent") == 1


def test_a_long_accept_command_is_whole_and_out_of_the_sentence():
    command = "gate accept " + " ".join(f"{n}{'x' * 200}@regression.." for n in range(12))
    findings = [Finding(kind="slip", blocks=True, help=f"If intended, run `{command}` and commit.")]

    comment = render_comment(run_of([], (), findings))

    assert f"run the command below and commit.\n\n```sh\n{command}\n```" in comment


def test_a_group_states_only_what_its_cases_share():
    run = regressions(36, rule=lambda n: f"pay {n}")
    accepted = [
        Finding(kind="removed-case", case=f"c{n}", blocks=False, accepted=True, acceptance=f"r{n}")
        for n in range(20)
    ]
    run = run_of(run.result.cases, run.trials, [*run.result.findings, *accepted])
    terminal = TerminalText()

    draw_summary(terminal, run)
    comment = render_comment(run)

    assert "| 36 different rules | In `case-0`: `order 0` |" in comment
    assert "`c19`: In `c0`: — r0" in comment
    printed = "\n".join(line.text for line in terminal.lines)
    assert "    36 different rules\n    In case-0:\n      expected: pay 0\n      order 0" in printed


@pytest.mark.parametrize(
    ("passes", "rows"),
    [
        ([10, 10], []),
        ([10, 0], []),
        ([1, 1], ["| pass^2 | 0% |"]),
        ([10, 9], ["| pass^10 | 50% |"]),
    ],
)
def test_pass_k_gets_one_row_and_only_if_it_differs_from_the_success_rate(passes, rows):
    trials = [
        trial(case, "pass" if n < passed else "fail", number=n)
        for case, passed in zip("ab", passes, strict=True)
        for n in range(10)
    ]

    comment = render_comment(scored(run_of([row("a"), row("b")], trials)))

    assert re.findall(r"\| pass\^.*", comment) == rows


def test_a_shortened_table_of_types_keeps_the_worst():
    cases = [row(f"c{n}", type=f"t{n:02}") for n in range(30)]
    trials = [trial(case.id, "fail" if case.id == "c29" else "pass") for case in cases]

    assert "| t29 | 1 | 0% |" in render_comment(scored(run_of(cases, trials)))


def test_with_replays_the_scorecard_says_which_cases_it_covers():
    differences = [
        RequestDifference(where="a tool's result", text="sold out", cases=["a"]),
        RequestDifference(where="the system prompt", text="On Monday", changing="Monday"),
    ]
    replay = ReplaySummary(cases=1, calls=4, cost=None, differences=differences)
    run = run_of([row("a"), row("b", replayed=True)], [trial("a")], replay=replay)

    comment = render_comment(scored(run))

    shown = "\n".join(unfolded(comment))
    assert "<b>Replayed:</b> 1 of 2 cases" in shown
    assert "<b>Scorecard of the 1 case that ran live:</b>" in shown
    assert "no recording can match" in shown
    assert "sold out" in comment and "sold out" not in shown


def test_a_held_out_case_shows_its_type_tags_and_kind_of_check_only(planted):
    comment = planted.read(".gate/latest/comment.md")
    (line,) = [line for line in comment.split("\n") if line.startswith("| `held-")]

    assert "held out · ordinary · quiet</sub>" in line
    assert "**Must not:** (call check)" in line
    assert "A-22" not in line
    assert "secret-boots" not in comment


def test_a_green_comment_is_a_few_lines_with_the_baseline_and_its_age():
    cases = [row(f"c{n}", type=f"t{n % 5}") for n in range(50)]
    stored = {case.id: Entry(fingerprint="", passes=4, trials=5) for case in cases}
    run = run_of(
        cases,
        [trial(case.id) for case in cases],
        baseline=BaselineInfo(commit="1234567890", date="2026-01-01"),
        started="2026-01-13T10:00:00+00:00",
        run_url="https://example.com/runs/1",
    )

    lines = unfolded(render_comment(scored(run, Baseline(date="", agent="", cases=stored))))

    assert lines[0] == "### ✅ Pass: nothing blocks. 50 of 50 cases passed every trial."
    assert lines[1].endswith("scenarios 100% (▲ from 80%)")
    assert "Baseline from 1234567, 12 days old" in lines[2]
    assert "(https://example.com/runs/1)" in lines[2]
    assert len(lines) == 3


@pytest.mark.parametrize(
    ("findings", "fields", "visible"),
    [
        (
            [Finding(kind="error", case="a", blocks=True, detail="HTTP 503")],
            {},
            ["Inconclusive", "could not measure everything", "`HTTP 503`"],
        ),
        (
            [Finding(kind="error", case="a", blocks=False, accepted=True, acceptance="outage")],
            {},
            ["Pass, not measured", "**Accepted**", "outage"],
        ),
        (
            [Finding(kind="violation", case="a", blocks=False, accepted=True, acceptance="known")],
            {},
            ["Pass", "1 finding accepted", "**Violation** `a`", "known"],
        ),
        (
            [Finding(kind="regression", case="a", blocks=True, acceptance="Awaits approval.")],
            {"report_only": True},
            ["Fail (report only): 1 regression.", "blocks nothing", "Awaits approval."],
        ),
        (
            [
                Finding(kind="drift", case="a", blocks=False, message="The anchor fails too."),
                Finding(kind="broken-on-base", case="b", blocks=False),
            ],
            {"notes": ["Run `gate baseline`."]},
            ["**Drifted case** `a`", "anchor fails too", "broken on the base", "`gate baseline`"],
        ),
        (
            [Finding(kind="removed-case", case="gone", blocks=True, message="It was removed.")],
            {"suite_changes": [SuiteChange(change="removed", what="case", name="gone")]},
            ["Fail: 1 removed case.", "It was removed.", "1 removed case: `gone`"],
        ),
        ([], {"skipped": "Not affected."}, ["Pass", "Not affected."]),
        (
            [],
            {"agent_changes": [AgentChange(what=w, detail="x") for w in ("prompt", "model")]},
            ["Changed in the agent:</b> prompt, model", "**Fixed:** `b`"],
        ),
    ],
)
def test_what_a_reviewer_must_know_is_never_folded(findings, fields, visible):
    comment = render_comment(run_of([row("a"), row("b", "fixed")], (), findings, **fields))

    shown = "\n".join(unfolded(comment))
    assert [text for text in visible if text not in shown] == []


def test_several_changes_at_once_get_a_caution():
    changes = [AgentChange(what=what, detail="x") for what in ("prompt", "model")]

    comment = render_comment(run_of([row("a")], agent_changes=changes))

    assert "The prompt and model changed at once" in comment


def test_the_worst_comes_first():
    before = Counts(passes=10, trials=10)
    cases = [row("slid", "regressed", 4, 10, before=before), row("bad", "violation", 9, 10)]
    cases.append(row("fell", "regressed", 0, 10, before=before))
    kinds = {"regressed": "regression", "violation": "violation"}
    findings = [Finding(kind=kinds[case.status], case=case.id, blocks=True) for case in cases]

    comment = render_comment(run_of(cases, (), findings))

    assert re.findall(r"^\| `(\w+)`", comment, re.MULTILINE) == ["bad", "fell", "slid"]
    assert "10/10<br><sub>baseline</sub> | **0/10**" in comment


def test_every_change_to_the_suite_is_named():
    changes = [SuiteChange(change="new", what="case", name=f"n{n}") for n in range(1500)]

    comment = render_comment(run_of([], suite_changes=changes))

    assert len(re.findall(r"`n\d+`", comment)) == 1500


def test_shared_advice_is_given_once_and_commands_are_safe_to_paste():
    shared = 'If intended, run `gate accept a. b --reason "why"` and commit.'
    cases = [row("-it's $(odd)", "regressed", 0, 3)]
    findings = [
        Finding(kind="regression", case=cases[0].id, blocks=True, help=shared),
        Finding(kind="leak", blocks=True, help=f"Take it out. {shared}"),
    ]

    comment = render_comment(run_of(cases, (), findings, config="bots/gate.yaml"))

    assert f"- {shared}\n- Take it out.\n" in comment
    assert """gate run --config bots/gate.yaml -- '-it'"'"'s $(odd)'""" in comment


@pytest.mark.slow
def test_five_thousand_failures_fit_and_are_grouped_by_cause():
    run = regressions(5000, rule=lambda n: f"pay {n}", tool=lambda n: "refund" if n else "wipe")

    comment = render_comment(scored(run))

    assert len(comment) < 10_000
    assert comment.startswith("### ❌ Fail: 5,000 regressions.")
    assert "5,000 findings are grouped" in comment
    assert "left out" in comment
    assert "calls wipe(n=0), which the base does not" in fold(comment, "case-0")
    assert "one of 4,999: step 1 calls refund(n=1)" in fold(comment, "case-1")
    assert "24,995/24,995<br><sub>base</sub> | **0/19,996**" in comment


@pytest.mark.parametrize("limit", [40, 300, 2000, 6000, 12000])
def test_any_limit_is_kept_with_the_verdict_and_no_open_fold(limit):
    run = regressions(12, rule=lambda n: "é" * 400, tool=lambda n: f"tool{n}")

    comment = render_comment(scored(run), limit)

    assert len(comment.encode()) <= limit
    assert comment.startswith("### ❌ Fail: 12 regressions.")
    assert limit == 40 or "to fit" in comment
    assert as_html(comment).count("<details>") == as_html(comment).count("</details>")


def test_one_crash_in_many_cases_is_one_row():
    asked = {"kind": "user", "name": "user", "output": "Hi"}
    cases = [row(name, "regressed", 0, 4) for name in "abc"]
    trials = [trial(case.id, "pass", asked, reply("Hello"), side="base") for case in cases]
    for case in cases:
        failed = trial(case.id, "fail", asked)
        trace = failed.trace.model_copy(update={"ending": "crashed", "detail": "KeyError"})
        trials.append(failed.model_copy(update={"trace": trace}))
    findings = [
        Finding(kind="regression", case=c.id, blocks=True, detail="KeyError") for c in cases
    ]

    comment = render_comment(run_of(cases, trials, findings))

    assert comment.count("| **0/12** | **Expected:** the agent finishes | `KeyError` |") == 1
    assert "one of 3: stops after step 1 (crashed)" in fold(comment, "a")


def test_a_green_comment_says_what_fails_without_blocking():
    polite = {"role": "expect", "kind": "rubric", "rule": "It is polite.", "advisory": True}
    trials = [trial(checks=[CheckResult(holds=holds, **polite)]) for holds in (True, False, None)]
    cases = [row(), row("old", "failing", 0), row("young", "failing", 0, change="new")]

    comment = render_comment(run_of(cases, trials, base="1234567"))

    assert "**Not blocking:** 1 failing as before, 1 new and failing (`young`)." in comment
    assert "`It is polite.` was not met in 1 and could not be judged in 1 of 3 trials." in comment
