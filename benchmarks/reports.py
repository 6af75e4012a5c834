"""How long the reports take to write, and the HTML report to open.

Run it as `python -m benchmarks.reports`. It needs Chromium or Chrome on PATH.
"""

import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser
from tabulate import tabulate

from gate.commands.publish import publish
from gate.records.result import Run
from gate.records.trace import Usage
from gate.records.trial import CheckResult
from scripts.screenshots import chromium
from tests.support.reports import call, regressions, reply, row, run_of, trial

REPEATS = 3
PROMPT = "Follow the returns policy. " * 150


def passing(count: int, calls: int) -> Run:
    """Return a run with one trial per case, each with a 4 KB prompt and `calls` tool calls."""
    cases, trials = [], []
    checks = [CheckResult(role="expect", kind="reply", rule="reply names the order", holds=True)]
    model = {"kind": "model", "name": "small", "usage": Usage(input_tokens=900, output_tokens=40)}
    for n in range(count):
        steps = [{"kind": "user", "name": "user", "output": f"Where is order {n}?"}]
        steps.append(model | {"details": {"system": PROMPT}})
        for step in range(calls):
            steps += [call("look", {"order": n}, {"notes": f"Note {n}.{step}. " * 40}), model]
        steps.append(reply(f"Order {n} is on its way."))
        cases.append(row(f"case-{n}", type=f"type-{n % 5}", tags=[f"tag-{n % 8}"]))
        trials.append(trial(f"case-{n}", "pass", *steps, checks=checks))
    return run_of(cases, trials)


def measure(browser: Browser, run: Run) -> list[str]:
    writes, opens, drawn = [], [], []
    with tempfile.TemporaryDirectory() as name:
        page_file, blank = Path(name, "report.html"), Path(name, "blank.html")
        blank.write_text("<p>Ready", encoding="utf-8")
        for _ in range(REPEATS):
            began = time.process_time()
            publish(run, Path(name), config=None, baseline=None, corrections={})
            writes.append(time.process_time() - began)
            page = browser.new_page()
            # Load a blank page first, so that the browser's start-up is not timed.
            page.goto(blank.as_uri())
            page.screenshot()
            tools = page.context.new_cdp_session(page)
            tools.send("Performance.enable")
            began = time.perf_counter()
            page.goto(page_file.as_uri())
            page.locator("article h3").wait_for()
            opens.append(time.perf_counter() - began)
            metrics = tools.send("Performance.getMetrics")["metrics"]
            drawn += [one["value"] for one in metrics if one["name"] == "ProcessTime"]
            page.close()
        size = page_file.stat().st_size / 1e6
    return [f"{size:.2f}", *(f"{statistics.median(times):.2f}" for times in (writes, opens, drawn))]


def main() -> None:
    runs = {
        "1 one-turn trial": lambda: passing(1, 0),
        "2,000 five-call trials": lambda: passing(2000, 5),
        "10,000 one-turn trials": lambda: passing(10_000, 0),
        "5,000 regressions, 10,000 trials": lambda: regressions(5000),
    }
    with chromium() as browser:
        rows = [[name, *measure(browser, make())] for name, make in runs.items()]
    headers = ["Run", "Page, MB", "Writing all reports, CPU s", "Opening, s", "Opening, CPU s"]
    print(tabulate(rows, headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
