"""The HTML report, in real Chromium."""

import pytest

from gate.commands.publish import publish
from gate.records.trace import Usage
from tests.support.engine import unavailable
from tests.support.reports import HOSTILE, call, reply, row, run_of, trial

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


def published(run, folder):
    publish(run, folder, config=None, baseline=None, corrections={})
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
    assert page.locator(".fork .step").count() == 2
    assert page.locator(".radar polygon.series").count() == 4
