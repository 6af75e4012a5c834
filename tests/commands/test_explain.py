import pytest

from gate.commands.explain import explanation
from tests.suite.test_sheet_columns import DOWN, files
from tests.support.gates import load

HELD_OUT = {"holdout/h.csv": "id,input,expect\nsecret-id,secret words,refund $77\n"}


def test_each_case_is_explained_in_plain_words(project):
    cells = {
        "Turn 2": "ok",
        "failing tool": "refund once",
        "Not allowed": "Refund more than $1,000",
    }
    suite = load(project, files(cells) | HELD_OUT)
    assert list(explanation(suite, reveal=False)) == [
        "a (scenarios/c.csv:2)",
        '  The user says:  "hi"',
        '  Then says:      "ok"',
        "  Variable:       charge = 4 (the default)",
        f'  Failing tool:   refund fails with "{DOWN}" on call 1',
        "  Expected:       look up the ride → call get_ride",
        "  Must not:       Refund more than $1,000 → call refund where amount > 1000",
        "",
        "Not shown without --reveal: 1 held-out case.",
    ]


@pytest.mark.slow
def test_held_out_rows_are_explained_only_when_revealed(project):
    load(project, files({}) | HELD_OUT)
    hidden = project.gate("validate", "--explain")
    assert "look up the ride → call get_ride" in hidden.stdout
    assert "secret" not in hidden.stdout + hidden.stderr
    assert "secret words" in project.gate("validate", "--explain", "--reveal").stdout
