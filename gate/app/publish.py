"""Turning a finished run into the files of `--out`."""

from pathlib import Path

from gate.process.files import write_atomically
from gate.records.baseline import Baseline
from gate.records.config import Config
from gate.records.result import Run
from gate.report.comment import render_comment
from gate.report.junit import render_junit
from gate.report.page import render_page
from gate.report.scorecard import scorecard


def publish(
    run: Run,
    out: Path,
    *,
    config: Config | None,
    baseline: Baseline | None,
    corrections: dict[str, float],
) -> Run:
    """Add the scorecard to `run`, and write `result.json` and the reports."""
    card = scorecard(run, baseline, corrections)
    run = Run(run.result.model_copy(update={"scorecard": card}), run.trials)
    write_reports(run, out)
    write_atomically(out / "result.json", run.result.model_dump_json(indent=1), durable=False)
    return run


def write_reports(run: Run, out: Path) -> None:
    write_atomically(out / "comment.md", render_comment(run), durable=False)
    write_atomically(out / "report.html", render_page(run), durable=False)
    write_atomically(out / "junit.xml", render_junit(run), durable=False)
