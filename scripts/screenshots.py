"""Draw the pictures in docs/images from a real run of our own gate.

Run it as `python -m scripts.screenshots`. It needs Chromium or Chrome on PATH.
"""

import contextlib
import html
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options
from playwright.sync_api import Browser, sync_playwright

from scripts import demo

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_OFFLINE += ["--disable-quic", "--disable-gpu", "--no-first-run"]

# With an address, findings are links, as they are on GitHub. The pictures do not show it.
_AS_ACTION = {"GITHUB_ACTION_REPOSITORY": "example/agent-gate", "GITHUB_ACTION_REF": "v1"}

# Close to how GitHub styles a comment. The Markdown itself goes through GitHub's own parser.
_COMMENT_STYLE = """
body { margin: 0; padding: 12px; color: #1f2328; font: 14px/1.5 Helvetica, sans-serif; }
main { padding: 16px 16px 0; border: 1px solid #d1d9e0; border-radius: 6px; }
main + main { margin-top: 12px; }
header { margin: -16px -16px 16px; padding: 8px 16px; background: #f6f8fa; color: #59636e; }
header { border-bottom: 1px solid #d1d9e0; border-radius: 6px 6px 0 0; }
a { color: #0969da; }
h3 { margin: 0 0 16px; font-size: 1.25em; font-weight: 600; }
p, ul, table, details, pre { margin: 0 0 16px; }
details[open] > summary { margin-bottom: 12px; }
table { border-collapse: collapse; }
th, td { padding: 6px 13px; border: 1px solid #d1d9e0; }
tr:nth-child(2n), pre { background: #f6f8fa; }
code { font: 85%/1.45 ui-monospace, "Liberation Mono", monospace; }
:not(pre) > code { padding: 0.2em 0.4em; border-radius: 6px; background: #818b981f; }
pre { padding: 16px; overflow: hidden; border-radius: 6px; }
ins, del { text-decoration: none; }
ins { background: #dafbe1; color: #116329; }
del { background: #ffebe9; color: #82071e; }
"""
_COLOUR_DIFFS = """() => document.querySelectorAll("pre[lang=diff] code").forEach((block) => {
    const lines = block.textContent.split(/^/m).map((textContent) => Object.assign(
        document.createElement({"+": "ins", "-": "del"}[textContent[0]] ?? "span"), {textContent}));
    block.replaceChildren(...lines);
})"""


def find_chromium() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_OFFLINE)
        with contextlib.closing(browser):
            yield browser


def draw_comment(browser: Browser, change: list[str], comment: str, file: Path) -> None:
    """Save a picture of a change's lines and, below them, the comment as it first appears."""
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_HARDBREAKS
    body = cmarkgfm.github_flavored_markdown_to_html(comment, options)
    page = browser.new_page(viewport={"width": 920, "height": 100}, device_scale_factor=1.5)
    diff = html.escape("\n".join(change))
    page.set_content(
        f"<!doctype html><style>{_COMMENT_STYLE}</style>"
        f"<main><header>A pull request edits <code>{demo.POLICY}</code></header>"
        f'<pre lang="diff"><code>{diff}</code></pre></main>'
        f"<main><header>The gate comments</header>{body}</main>"
    )
    page.evaluate(_COLOUR_DIFFS)
    page.screenshot(path=file, full_page=True)


def draw_report(browser: Browser, report: Path, file: Path) -> None:
    """Save a picture of the report, from the verdict to the end of the case that opens first."""
    page = browser.new_page(viewport={"width": 1280, "height": 900}, device_scale_factor=1.25)
    page.goto(report.as_uri())
    bottom = page.locator("article").evaluate("(case_) => case_.getBoundingClientRect().bottom")
    page.set_viewport_size({"width": 1280, "height": round(bottom) + 14})
    page.screenshot(path=file)


def main() -> None:
    if not find_chromium():
        sys.exit("Chromium is not on PATH.")
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="gate-pictures-") as name, chromium() as browser:
        folder = Path(name)
        demo.copy_gate(folder)
        demo.edit_policy(folder)
        check = [sys.executable, "-m", "gate", "check", "--base", "main"]
        env = demo.ENVIRONMENT | _AS_ACTION
        if subprocess.run(check, cwd=folder, env=env, check=False).returncode != 1:
            sys.exit("The gate should have blocked the demo's change.")
        out = folder / ".gate" / "latest"
        comment = (out / "comment.md").read_text(encoding="utf-8")
        draw_comment(browser, demo.changed_lines(folder), comment, IMAGES / "comment.png")
        draw_report(browser, out / "report.html", IMAGES / "report.png")


if __name__ == "__main__":
    main()
