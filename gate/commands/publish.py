"""Writing a finished run's reports to `--out`, and making its exports."""

from pathlib import Path

from gate.process.files import write_atomically
from gate.records.baseline import Baseline
from gate.records.config import Config
from gate.records.export import OTLP_FILE, Exports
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
    """Add the scorecard to `run`, write `result.json` and the reports, and make the exports."""
    if run.result.comparison is None:
        card = scorecard(run, baseline, corrections)
        run = Run(run.result.model_copy(update={"scorecard": card}), run.trials)
    _write(run, out)
    # The files are written first, so that the verdict is saved even if an export hangs.
    with_warnings = export_run(run, out, config.export if config else Exports())
    if with_warnings is not run:
        _write(with_warnings, out)
    return with_warnings


def export_run(run: Run, out: Path, settings: Exports) -> Run:
    """Make the exports. Return `run` itself, or a copy with a note for each that failed."""
    (out / OTLP_FILE).unlink(missing_ok=True)
    if settings == Exports():
        return run
    from gate.report.exports.delivery import export

    if not (warnings := export(run, settings, out)):
        return run
    notes = list(dict.fromkeys([*run.result.notes, *warnings]))
    return Run(run.result.model_copy(update={"notes": notes}), run.trials)


def write_reports(run: Run, out: Path) -> None:
    write_atomically(out / "comment.md", render_comment(run), durable=False)
    write_atomically(out / "junit.xml", render_junit(run), durable=False)
    write_atomically(out / "report.html", render_page(run), durable=False)


def _write(run: Run, out: Path) -> None:
    write_reports(run, out)
    write_atomically(
        out / "result.json", run.result.model_dump_json(indent=1) + "\n", durable=False
    )
