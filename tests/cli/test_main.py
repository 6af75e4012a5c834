import re

from gate import __version__
from gate.cli.main import bug_report


def test_help_lists_every_command_with_a_summary(project):
    listed = project.gate("--help", code=0).stdout.partition("Commands:")[2]
    summaries = dict(re.findall(r"^  (\w+) +(.+)$", listed, re.MULTILINE))
    assert {"init", "validate", "run", "check", "baseline", "accept", "show"} <= set(summaries)
    assert not [name for name, summary in summaries.items() if summary.endswith("...")]
    assert project.gate("--version", code=0).stdout == f"gate {__version__}\n"


def test_verbose_can_follow_a_subcommand(project):
    assert "age1" in project.gate("holdout", "key", "--verbose", code=0).output


def test_a_bug_of_ours_shows_its_place_and_none_of_the_data():
    held_out = "zebra"
    try:
        {}[held_out]
    except KeyError as error:
        report = bug_report(error)
    assert "test_main.py" in report
    assert "KeyError" in report
    assert "zebra" not in report
