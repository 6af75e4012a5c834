"""`gate calibrate`."""

import sys
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from gate.cli.options import config_option, out_option
from gate.errors import Unmeasured
from gate.syntax.inert import for_terminal

if TYPE_CHECKING:
    from gate.commands.calibrate import JudgeMeasurement
    from gate.records.calibration import CriterionCalibration, Question
    from gate.records.case import Suite

T = TypeVar("T")
_FILE = click.Path(path_type=Path, dir_okay=False)
_EXPORTED = """\
Wrote {rows} rows to {file}.
Fill in "holds" with yes or no, and "minutes" with the time that correcting the work would take.
Then run: gate calibrate --import {file}"""


@click.command("calibrate")
@config_option
@out_option
@click.option("--run", is_flag=True, help="Label new trials of the cases that have a rubric.")
@click.option("--export", type=_FILE, help="Write a CSV file to label in a spreadsheet.")
@click.option(
    "--import", "filled", type=_FILE, help="Read the labels in a sheet that is filled in."
)
def command(config: Path, out: Path, run: bool, export: Path | None, filled: Path | None) -> None:
    """Label the last run's trials, and measure the judge on them.

    Exits 0 when every criterion has passed, 1 when one has not, and 3 when the judge failed.
    """
    from gate.cli.progress import progress
    from gate.commands import calibrate, samples
    from gate.suite.load import load_suite

    if filled and (run or export):
        raise click.UsageError("--import cannot be combined with --run or --export.")
    if export and export.exists():
        raise click.UsageError(f"{export} exists and may hold labels. Import it, or name another.")
    suite = load_suite(config, calibrating=True)
    if filled:
        _say(f"Read {calibrate.import_sheet(suite, filled)} answered rows from {filled}.")
    else:
        with progress() as advance:
            sample = samples.fresh(suite, advance) if run else samples.stored(out)
        questions = calibrate.open_questions(suite, *sample)
        if not questions:
            why = "Every trial is labelled" if sample.trials else f"There are no trials in {out}"
            _say(f"{why}. For new trials to label, use --run.")
        elif export:
            calibrate.export_sheet(suite, questions, export)
            _say(_EXPORTED.format(rows=len(questions), file=export))
        else:
            _label(suite, questions)
    if not export:
        sys.exit(_report(calibrate.measure(suite)))


def _label(suite: "Suite", questions: "list[Question]") -> None:
    """Ask each question until the person quits. Each answer is saved at once."""
    from gate.checks.calibration.sheet import as_text, read_holds, read_minutes
    from gate.store import calibration as store

    labels = store.read_labels(suite.root)
    trials = [list(group) for _, group in groupby(questions, lambda one: one.trial)]

    def keep(question: "Question", holds: bool | None, minutes: float | None) -> None:
        if (holds, minutes) != (None, None):
            labels.add(question, holds, minutes)
            store.write(suite.root, labels)

    _say("Say whether each statement is true. Enter skips a question, and q stops.")
    try:
        for number, asked in enumerate(trials, 1):
            _say(f"\n--- {asked[0].case} ({number} of {len(trials)})")
            for shown, about in groupby(asked, lambda one: one.transcript):
                _say(f"\n{as_text(shown)}\n")
                for one in about:
                    if one.criterion:
                        keep(one, _ask(f"{one.criterion.text} [y/n]", read_holds), None)
            keep(asked[0], None, _ask("Minutes to correct this work", read_minutes))
    except click.Abort:
        _say("")


def _ask(question: str, read: Callable[[str], T]) -> T:
    while True:
        answer = click.prompt(for_terminal(question), default="", show_default=False).strip()
        if answer.lower() == "q":
            raise click.Abort
        try:
            return read(answer)
        except ValueError as error:
            _say(str(error))


def _report(measured: "JudgeMeasurement") -> int:
    if not measured.results:
        _say("No open case has a rubric, so there is no judge to measure.")
    for result in measured.results:
        _report_criterion(result, measured)
    if measured.cost:
        _say(f"\nThe judge cost ${measured.cost:.4f}.")
    if measured.errors:
        raise Unmeasured("some labels have no verdict; run `gate calibrate` again to ask for those")
    if measured.labels:
        _say("\nCommit calibrations/ for it to count in pull requests.")
    return int(any(result.tally.shortfall for result in measured.results))


def _report_criterion(result: "CriterionCalibration", measured: "JudgeMeasurement") -> None:
    tally, criterion = result.tally, result.criterion
    _say(f"\n{criterion.text}" + (" (over the trajectory)" if criterion.over != "reply" else ""))
    if error := measured.errors.get(criterion.key):
        _say(f"  not measured: {error}")
        return
    _say(f"  not calibrated: {tally.shortfall}" if tally.shortfall else "  calibrated: it gates")
    if tally.total:
        kappa = "undefined" if tally.kappa is None else f"{tally.kappa:.2f}"
        agreed = f"{tally.both + tally.neither} of {tally.total} ({tally.agreement:.0%})"
        yes = tally.both + tally.only_label
        _say(f"  agreement {agreed}, kappa {kappa}; labelled {yes} yes, {tally.total - yes} no")
    for id, opinion in result.opinions.items():
        label = measured.labels[id]
        if label.holds != opinion.holds:
            said = "label yes, judge no" if label.holds else "label no, judge yes"
            _say(f"  disagreement on {label.case} ({id}): {said}: {opinion.reason}")


def _say(text: str) -> None:
    click.echo(for_terminal(text))
