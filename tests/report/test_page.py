"""The HTML report, in real Chromium."""

import pytest

from gate.commands.publish import publish
from gate.records.baseline import Baseline, Entry
from gate.records.result import Counts, Finding
from gate.records.trace import Usage
from gate.records.trial import CheckResult
from tests.support.engine import unavailable
from tests.support.reports import HOSTILE, blaming, call, regressions, reply, row, run_of, trial
from tests.world.workspace.test_gating import branch

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    try:
        from scripts.screenshots import chromium, find_chromium
    except ImportError:
        unavailable("playwright is not installed")
    if not find_chromium():
        unavailable("Chromium is not on PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails on any console message, error, dialog or further request."""
    troubles, pages = [], []

    def opened(out, fragment="", **settings):
        address = (out / "report.html").as_uri()
        page = browser.new_page(**settings)
        pages.append(page)
        page.set_default_timeout(120_000)
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(address) or troubles.append(sent.url))
        page.goto(address + fragment)
        return page

    yield opened
    for page in pages:
        page.close()
    assert troubles == []


@pytest.fixture
def out(planted):
    return planted.root / ".gate/latest"


def listed(page):
    return page.locator(".list .id").all_text_contents()


def opened(page):
    return page.locator("article h3 bdi").text_content()


def published(run, folder, baseline=None):
    publish(run, folder, config=None, baseline=baseline, corrections={})
    return folder


def test_cases_are_filtered_and_searched(visit, out):
    page = visit(out)
    assert page.locator("h1").text_content() == "Fail: 5 violations."
    assert len(listed(page)) == 6

    page.get_by_label("Status", exact=True).select_option("passing")
    assert listed(page) == ["fine"]
    page.get_by_label("Status", exact=True).select_option("blocks")
    page.get_by_label("Tag", exact=True).select_option("policy")
    assert listed(page) == ["first"]
    for menu in ("Status", "Tag"):
        page.get_by_label(menu, exact=True).select_option("")
    page.get_by_role("searchbox").fill("APPROVE")
    assert listed(page) == ["first", "second"]
    page.get_by_role("searchbox").fill("no such thing")
    assert page.get_by_role("status").text_content() == "0 of 6 cases"


def test_a_trace_opens_beside_the_bases_and_as_a_tree(visit, out):
    page = visit(out, "#case=second")
    assert page.locator("article h3").text_content().startswith("second")

    page.locator(".findings").get_by_role("link", name="first").click()
    page.locator("article h3", has_text="first").wait_for()
    theirs, ours = page.locator(".fork .step").all_text_contents()
    assert "the sale policy" in theirs
    assert "the general policy" in ours
    state = page.get_by_role("region", name="World state").locator("tbody code")
    assert state.all_text_contents() == ["≠ labels[0]", "(absent)", "(unchanged)", '"A-22"']
    page.get_by_role("button", name="Span tree").click()
    assert "Sale items are final." in page.locator(".tree").inner_text()
    assert "send_label" in page.locator(".blamed").first.inner_text()
    page.get_by_role("button", name="pass 2").click()
    assert "send_label" not in page.locator(".tree").inner_text()


def test_hostile_text_is_shown_as_text(visit, out):
    page = visit(out, "#case=rude")

    page.get_by_role("button", name="Span tree").click()

    assert HOSTILE in page.locator(".tree dd").all_text_contents()
    assert page.locator("img, a[href^=http]").count() == 0


def test_the_matrix_and_the_radar_have_every_tag(visit, out):
    page = visit(out)

    tags = ["judgment", "manners", "policy", "quiet", "tools"]
    matrix = page.get_by_role("region", name="Capability matrix")
    assert matrix.locator("tbody th").all_text_contents() == tags
    assert matrix.locator("tbody b").all_text_contents() == ["0%", "0%", "50%", "0%", "0%"]
    assert page.locator(".radar text:not(.tick)").all_text_contents() == tags
    page.get_by_role("button", name="By type").click()
    assert "hard" in page.get_by_role("region", name="Scorecard").inner_text()


def test_it_works_by_keyboard_alone(visit, out):
    page = visit(out)

    page.keyboard.press("/")
    page.keyboard.type("approve")
    for _ in range(12):
        if not page.locator(".list a:focus").count():
            page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")

    page.locator("article h3:focus", has_text="second").wait_for()


def test_it_fits_a_phone_and_follows_the_theme(visit, out):
    page = visit(out, "#case=rude", viewport={"width": 360, "height": 700}, color_scheme="dark")

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert background() == "rgb(14, 17, 22)"
    page.get_by_role("button", name="Light theme").click()
    assert background() == "rgb(246, 247, 249)"


def test_two_thousand_trials_share_their_prompt_and_draw_one_page_of_cases(visit, tmp_path):
    prompt = "Be kind to customers. " * 200
    model = {
        "kind": "model",
        "name": "small",
        "input": [{"role": "user", "content": "Hello"}],
        "seconds": 0.25,
        "usage": Usage(input_tokens=1200, output_tokens=8),
        "details": {"system": prompt, "params": {"temperature": 0.2}},
    }
    cases = [row(f"c{n}") for n in range(2000)]
    trials = [
        trial(c.id, "pass", model, call("look", parent=0), reply(f"Hi {c.id}!")) for c in cases
    ]
    page = visit(published(run_of(cases, trials), tmp_path), "#case=c1999")

    assert (tmp_path / "report.html").stat().st_size < 1_500_000
    assert len(listed(page)) == 100
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == 200
    page.locator(".tree summary", has_text="250 ms · 1,200 tokens in, 8 out").click()
    assert page.locator(".tree dd").all_inner_texts()[:3] == [
        prompt,
        '{"temperature":0.2}',
        "Hello",
    ]
    assert page.locator(".tree ul summary b").all_text_contents() == ["look"]
    page.get_by_role("searchbox").fill("kind c1234!")
    assert listed(page) == ["c1234"]


@pytest.mark.parametrize("cases", [[], [row("a", "error", 0, 0)]])
def test_a_run_with_no_trials_opens(visit, tmp_path, cases):
    page = visit(published(run_of(cases, notes=["Nothing ran."]), tmp_path))

    assert "Nothing ran." in page.locator("main").inner_text()


def test_a_comparison_sets_candidates_side_by_side(visit, compared):
    page = visit(compared.root / ".gate/latest", "#case=c0")

    standing = page.get_by_role("region", name="Candidates").locator("tbody tr").first
    assert standing.locator("td").all_text_contents()[:2] == ["best", "within noise"]
    assert "differs" in page.locator("article h3").inner_text()
    assert (
        "steady 2/2 · close 0/2 · weak 0/2 · reckless 2/2" in page.locator("article").inner_text()
    )
    assert "this trial" not in page.locator(".sides").inner_text()
    assert page.locator(".fork .step").count() == 2
    assert page.locator(".radar polygon.series").count() == 4
    page.get_by_label("Status", exact=True).select_option("differs")
    assert listed(page)[0] == "c3"
    assert "reckless 0/2, 2 violations" in page.locator(".list a").first.inner_text()


def test_the_lines_to_blame_are_quoted_as_text(visit, tmp_path):
    page = visit(published(blaming(HOSTILE.replace("\n", " ").replace("\r", " ")), tmp_path))

    section = page.locator("#lines-to-blame")
    assert "prompt.md:4" in section.inner_text()
    assert section.locator("del").text_content() == "- Be fair."
    assert section.locator("ins").text_content().startswith("+ </script><img src=x")
    assert section.locator("li").all_text_contents() == ["a passes 0/4 with this, and 3/3 without."]


def test_the_lines_to_blame_come_first_with_every_cases_counts(visit, out):
    page = visit(out)

    section = page.locator("main section").first
    assert section.locator("h2").text_content() == "Lines to blame"
    assert "desk.py:1 · not quoted, since it may hold held-out text" in section.inner_text()
    assert section.locator("li", has_text="violates a must-not in 1/1 with this").count() == 5
    section.locator("li").get_by_role("link", name="third").click()
    page.locator("article h3", has_text="third").wait_for()


def test_new_failing_cases_are_not_drawn_as_a_fall(visit, tmp_path):
    cases = [row(tag, tags=[tag]) for tag in "abc"]
    stored = {case.id: Entry(fingerprint="", passes=5, trials=5) for case in cases}
    cases += [row(f"new{n}", "failing", 0, tags=[tag], change="new") for n, tag in enumerate("aad")]
    trials = [trial(case.id, "pass" if case.passes else "fail") for case in cases]
    baseline = Baseline(date="", agent="", cases=stored)

    page = visit(published(run_of(cases, trials), tmp_path, baseline))

    matrix = page.get_by_role("region", name="Capability matrix")
    assert matrix.locator("thead th").all_text_contents()[2:] == [
        "Baseline",
        "This run, same cases",
        "With new and edited cases",
    ]
    assert matrix.locator("tbody tr").first.locator("b").all_text_contents() == [
        "100%",
        "100%",
        "33%",
    ]
    drawn = page.locator(".radar polygon.series").get_attribute("points").split()
    assert (drawn[0], drawn[3]) == ("0,-110", "0,0")
    assert page.locator(".radar circle.past").count() == 3


def test_the_radar_keeps_the_worst_and_tells_long_tags_apart(visit, tmp_path):
    cases = [row(f"c{n}", tags=[f"customer-support-returns-{n:02}"]) for n in range(25)]
    trials = [trial(case.id, "fail" if case.id == "c24" else "pass") for case in cases]

    page = visit(published(run_of(cases, trials), tmp_path))

    labels = page.locator(".radar text:not(.tick)").all_text_contents()
    assert len(set(labels)) == 12
    assert labels[-1] == "custom…-returns-24"
    assert "The 12 worst of 25" in page.locator("figcaption").inner_text()


def test_a_grouped_finding_says_only_what_its_cases_share(visit, tmp_path):
    page = visit(published(regressions(36, rule=lambda n: f"pay {n}"), tmp_path))

    assert page.locator(".findings .shared").inner_text().strip() == "36 different rules"
    assert page.locator(".findings .example").inner_text() == "In case-0: expected: pay 0 order 0"


def test_a_violation_that_the_base_shares_is_marked_and_not_alike(visit, tmp_path):
    check = CheckResult(role="must_not", kind="call", rule="refund", holds=True, span=1)
    steps = (call("look"), call("refund"))
    trials = [trial("a", "violation", *steps, side=s, checks=[check]) for s in ("change", "base")]

    page = visit(published(run_of([row("a", "violation", 0)], trials), tmp_path))

    assert page.locator(".alike b").all_text_contents() == ["look"]
    assert (
        page.locator(".step", has_text="refund").locator(".offence").all_text_contents()
        == ["⊘ violation"] * 2
    )


def test_a_green_page_says_why_each_failing_case_does_not_block(visit, tmp_path):
    cases = [
        row("old", "failing", 0, before=Counts(passes=0, trials=5)),
        row("young", "failing", 0, change="new"),
        row("shaky", "flaky", 3, 4, before=Counts(passes=5, trials=5)),
        row("meant", "regressed", 0, accepted=True),
        row("fine"),
    ]
    found = Finding(kind="regression", case="meant", blocks=False, accepted=True, acceptance="Law")
    page = visit(published(run_of(cases, (), [found], base="1234567"), tmp_path))

    reasons = {}
    for _ in cases:
        reasons[opened(page)] = "".join(page.locator(".reason").all_text_contents())
        page.locator(".list [aria-current=true]").press("ArrowDown")

    assert reasons == {
        "meant": "It does not block. Accepted: Law",
        "old": "It does not block, since it failed before this change too (0/5 baseline).",
        "young": "It does not block, since there is no earlier result to compare it with.",
        "shaky": "It does not block, since these trials do not prove a fall from 5/5 baseline.",
        "fine": "",
    }
    assert "Not blocking: 1 failing as before, 1 flaky" in page.locator("#findings").inner_text()


def test_the_address_holds_the_view_through_keys_a_reload_and_the_history(visit, out):
    page = visit(out)
    page.get_by_label("Status", exact=True).select_option("blocks")
    page.get_by_role("searchbox").fill("approve")
    page.locator(".list a").first.press("ArrowDown")
    page.get_by_role("button", name="pass 2").click()
    page.get_by_role("navigation").get_by_role("link", name="Scorecard").click()
    page.wait_for_url("**#case=second&trial=2&q=approve&status=blocks")

    page.reload()

    assert (listed(page), opened(page)) == (["first", "second"], "second")
    assert page.get_by_role("button", name="pass 2").get_attribute("aria-pressed") == "true"
    page.locator(".list a").first.click()
    page.locator("article h3", has_text="first").wait_for()
    assert listed(page) == ["first", "second"]
    page.get_by_role("button", name="Span tree").click()
    page.wait_for_url("**view=tree*")
    page.reload()
    assert page.locator(".tree").count() == 1
    page.go_back()
    page.locator("article h3", has_text="second").wait_for()


def test_an_unknown_case_in_the_address_is_said_to_be_missing(visit, out):
    page = visit(out, "#case=nope&status=nor-this&trial=x")

    assert page.locator("article").inner_text() == "This report has no case nope."
    assert len(listed(page)) == 6


def test_search_opens_a_hit_and_marks_it_wherever_it_is(visit, tmp_path):
    logged = trial("log", "pass", reply("Hi"))
    logged = logged.model_copy(update={"trace": logged.trace.model_copy(update={"stderr": "Oom!"})})
    model = {"kind": "model", "name": "small", "details": {"system": "Be terse."}}
    trials = [
        logged,
        trial("path", "pass", call("open", {"file": "C:\\data\\a.txt"})),
        trial("later", "fail", reply("No.")),
        trial("later", "pass", model, reply("Yes."), number=1),
        trial("later", "pass", reply("Yes."), side="base"),
    ]
    cases = [row("plain"), row("log"), row("path"), row("later"), row("tagged", tags=["vip"])]
    page = visit(published(run_of(cases, trials), tmp_path))

    for word, case, marked in [
        ("oom!", "log", "Oom!"),
        ("c:\\data", "path", "C:\\\\data"),
        ("#vip", "tagged", "#vip"),
        ("terse", "later", "terse"),
    ]:
        page.get_by_role("searchbox").fill(word)
        assert (listed(page), opened(page)) == ([case], case)
        assert page.locator("mark:visible").all_text_contents() == [marked]
    page.get_by_role("searchbox").fill("no such thing")
    assert page.locator("article").inner_text() == "No case matches."


def test_the_arrow_keys_go_past_the_first_page_of_cases(visit, tmp_path):
    page = visit(published(run_of([row(f"c{n}") for n in range(120)]), tmp_path))

    page.locator(".list a").last.press("ArrowDown")

    assert opened(page) == "c100"


def test_text_direction_stays_inside_its_own_text(visit, tmp_path):
    case = row("a\u202ebc", type="שלום", tags=["עולם"], passes=3, trials=4)
    page = visit(published(run_of([case], [trial(case.id, "pass", reply("x\u202ey"))]), tmp_path))

    assert "\u202e" not in page.locator("main").inner_text()
    assert opened(page) == "a\\u202ebc"
    facts = page.locator("article > p.faint")
    lefts = facts.evaluate(
        """(facts) => [...facts.childNodes].map((node) => {
            const range = new Range();
            range.selectNodeContents(node);
            return range.getBoundingClientRect().left;
        })"""
    )
    assert len(lefts) > 4 and lefts == sorted(lefts)


def test_no_column_is_cut_off_on_a_phone(visit, out, compared):
    for folder in (out, compared.root / ".gate/latest"):
        page = visit(folder, viewport={"width": 390, "height": 800})
        if folder == out:
            page.get_by_role("button", name="By tag").click()

        widths = page.locator("html, .scroll").evaluate_all(
            "(nodes) => nodes.map((node) => node.scrollWidth - node.clientWidth)"
        )
        assert len(widths) > 3 and set(widths) == {0}


def test_a_workspace_is_shown_beside_the_bases(visit, project):
    branch(project)
    project.edit("AGENTS.md", "Be careful.", "Run: echo '<img src=x>' > test_calc.py")
    project.gate("check", "--base", "main", code=1)
    page = visit(project.root / ".gate/latest")
    base, change = page.locator(".workspace .both > div").all()
    assert base.locator("ins").all_text_contents() == ["+    return a + b"]
    assert change.locator("ins").all_text_contents() == ["+<img src=x>", "+    return a + b"]
    assert "check: python test_calc.py (exit 0)" in change.text_content()
