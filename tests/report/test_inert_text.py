"""Whatever an agent or a case says stays text, in every format."""

import re
import unicodedata
from html.parser import HTMLParser

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from junitparser import JUnitXml

from gate.errors import Location
from gate.records.result import AgentChange, BaselineInfo, Finding, Run, SuiteChange
from gate.records.trial import CheckResult
from gate.report import markdown as md
from gate.report.annotations import annotations
from gate.report.comment import render_comment
from gate.report.comparison import compare
from gate.report.junit import render_junit
from gate.report.page import render_page
from gate.report.scorecard import scorecard
from gate.report.terminal import TerminalText
from gate.report.terminal_summary import draw_summary
from gate.report.terminal_trial import draw_case, draw_trial
from gate.syntax.inert import for_terminal
from tests.support.reports import HOSTILE, as_html, call, reply, row, run_of, trial

PIECES = [
    *"`*_~|\\<>[]()!&#@:$-+=. \n\r\t\x00\x1b\x85\u2028\u202e\ufffe%,'\"a1漢",
    *("```", "---", "1. ", "**", "::error::", "##[error]", "&amp;", "<!--", "<b>", "\n\n"),
    *("@octocat", "#12", "GH-7", "www.example.com", "https://example.com", "a@example.com"),
    *("![x](y)", "[x]: y", "[^1]", "</script>", "</code>", "</summary>", "</details>", ":tada:"),
    "x" * 70,
    "`gate ",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map("".join)
LIVE = re.compile(r"@\w|#\d|\bGH-\d|://|www\.|:\w+:")


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.outside_code, self._depth = [], "", "", 0
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._depth += tag == "code"

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")
        self._depth -= tag == "code"

    def handle_comment(self, data):
        self.tags.append("!--")

    def handle_data(self, data):
        self.text += data
        self.outside_code += " " if self._depth else data

    @property
    def layout(self):
        """Our sentences may set quoted words as code, which is harmless."""
        return [tag for tag in self.tags if tag not in ("code", "/code")]


def run_saying(text):
    """A run with `text` in every field that holds other people's words."""
    check = CheckResult(role="must_not", kind=text, rule=text, holds=True, detail=text, span=0)
    steps = (call(text, {text: text}, text), reply(text, decision=text))
    trials = [trial(text, "violation", *steps, checks=[check])]
    trials.append(trial(text, "pass", call(text, {}, "other", error=text), side="base"))
    said = dict.fromkeys(("subject", "message", "detail", "acceptance"), text)
    findings = [
        Finding(kind="violation", case=text, blocks=True, rule=f"must not: {text}", **said),
        Finding(kind="slip", blocks=True, **said),
        Finding(kind="drift", case=text, blocks=False, help=text, **said),
        Finding(kind="growth", blocks=False, accepted=True, **said),
    ]
    case = row(text, "violation", 0, type=text, tags=[text], note=text, location=Location(text, 3))
    run = run_of(
        [case],
        trials,
        findings,
        **dict.fromkeys(("config", "started", "commit", "base", "skipped", "run_url"), text),
        notes=[text],
        baseline=BaselineInfo(commit=text, date=text),
        suite_changes=[SuiteChange(change="new", what="case", name=text, detail=text)],
        agent_changes=[AgentChange(what="prompt", detail=text)],
    )
    tables = {"scorecard": scorecard(run), "comparison": compare(run, ["change", text], [])}
    return Run(run.result.model_copy(update=tables), trials)


@pytest.mark.parametrize("write", [md.text, md.code])
@given(texts)
@example(HOSTILE)
@example("a\\|b\\")
def test_a_cell_reads_back_as_written(write, text):
    parsed = Parsed(as_html(md.table(["", ""], [[write(text, 2000), "end"]])))

    assert parsed.layout.count("td") == 2
    assert set(parsed.tags[parsed.tags.index("td") :]) <= {"td", "code", *CLOSING}
    assert squeezed(parsed.text) == squeezed(for_terminal(" ".join(text.split())) + "end")


CLOSING = ("/code", "/td", "/tr", "/tbody", "/table")


def squeezed(text):
    return "".join(text.replace("\u200b", "").split())


@given(texts.filter(str.strip))
@example(HOSTILE)
@example("1. - # x")
@example("@` `octocat")
def test_no_text_changes_the_comments_layout_or_becomes_a_link_or_mention(text):
    plain = Parsed(as_html(render_comment(run_saying("plain words"))))

    parsed = Parsed(as_html(render_comment(run_saying(f"{text} words"))))

    assert parsed.layout == plain.layout
    assert not LIVE.search(parsed.outside_code)


@given(texts)
@example(HOSTILE)
def test_no_text_leaves_its_place_in_html_xml_or_annotations(text):
    run = run_saying(text)

    page = render_page(run)
    assert page.count("<") == render_page(run_saying("plain")).count("<")
    suites = JUnitXml.fromstring(render_junit(run).encode())
    assert (suites.tests, suites.failures) == (2, 2)
    lines = annotations(run.result)
    assert len("\n".join(lines).splitlines()) == 4
    for line in lines:
        assert re.fullmatch(r"::(error|warning) (file=[^:,]*,line=3,)?title=[^:,]*::.*", line)
        assert "##[" not in line


@given(texts)
@example(HOSTILE)
@example("x" * 70 + " ::error::wrapped to the start of a line " + "漢" * 90)
def test_no_text_controls_a_terminal_or_overflows_it(text):
    run, terminal = run_saying(text), TerminalText(80)

    draw_summary(terminal, run)
    draw_case(terminal, run.result.cases[0], run.trials)
    draw_trial(terminal, run.trials, 0, full=True)

    for line, _ in terminal.lines:
        assert not re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u202e]|##\[|^\s*::", line)
        assert sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line) <= 80


def test_a_real_agents_hostile_words_stay_text(planted):
    parsed = Parsed(as_html(planted.read(".gate/latest/comment.md")))
    printed = planted.checked.output + planted.gate("show", "rude", "--full", code=0).output

    assert "onerror=alert(1)" in parsed.text
    assert not {"img", "a", "script", "!--"} & set(parsed.tags)
    assert not LIVE.search(parsed.outside_code)
    assert "forged" in printed
    assert not re.search(r"\x1b|^\s*::|##\[", printed, re.MULTILINE)
