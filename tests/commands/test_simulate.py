import pytest

from gate.records.baseline import Baseline
from gate.store.baseline import BASELINE_FILE, render_baseline
from tests.verdict.quiz import Quiz
from tests.verdict.scripted import entry


def rows(project, entries, *args):
    project.write(BASELINE_FILE, render_baseline(Baseline(date="", agent="", cases=entries)))
    said = project.gate("simulate", "--runs", "10", *args, code=0).stdout
    return {line[:30].strip(): line[30:].split() for line in said.split("\n")}, said


def test_tells_what_is_caught_and_what_it_costs(project):
    Quiz(project, "abcdefghijk")
    table, said = rows(project, dict.fromkeys("abcdefghij", entry(cost=0.5)))
    assert table["changes nothing"] == ["0.0%", "40", "20", "$10.00"]
    assert table["drops a reliable case to 0%"][0] == "100.0%"
    assert "the baseline lacks them: 1" in said
    assert not (project.root / ".gate").exists()


@pytest.mark.slow
def test_says_what_does_not_apply(project):
    Quiz(project)
    table, said = rows(project, dict.fromkeys("abcd", entry(0)), "--no-base")
    assert table["changes nothing"][::3] == ["100.0%", "unpriced"]
    assert table["drops a reliable case to 0%"][:3] == ["does", "not", "apply"]
    assert "stored counts stand in" in said


@pytest.mark.slow
def test_needs_a_baseline(project):
    Quiz(project)
    assert "run `gate baseline` first" in project.gate("simulate", code=2).stderr
