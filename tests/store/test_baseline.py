import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.errors import InputError
from gate.records.baseline import Baseline
from gate.store.baseline import parse_baseline, read_baseline, render_baseline
from tests.verdict.scripted import entry

TEXT = """{
  "version": 1,
  "commit": "c0ffee",
  "date": "2030-01-02T03:04:05+00:00",
  "agent": "a1",
  "cases": {
    "boots": {"passes": 5, "trials": 5, "fingerprint": "f", "anchor": "c0ffee"},
    "été": {"passes": 0, "trials": 5, "violations": 2, "fingerprint": "f"}
  }
}
"""
BASELINE = Baseline(
    commit="c0ffee",
    date="2030-01-02T03:04:05+00:00",
    agent="a1",
    cases={"été": entry(0, violations=2), "boots": entry(anchor="c0ffee")},
)


def test_is_sorted_with_one_case_a_line():
    assert render_baseline(BASELINE) == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_however_it_was_saved(encoding):
    assert parse_baseline(TEXT.replace("\n", "\r\n").encode(encoding)) == BASELINE


@given(st.dictionaries(st.text(), st.builds(entry, st.integers(0, 5), cost=st.floats(0, 9))))
def test_reads_what_it_wrote(cases):
    baseline = Baseline(date="", agent="", cases=cases)
    assert parse_baseline(render_baseline(baseline).encode()) == baseline


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('  "agent"', '<<<<<<< HEAD\n  "agent"', ":5:1: error[broken-baseline]: it holds a merge"),
        (TEXT, "", "it is not JSON"),
        (TEXT, "[]", "no format version"),
        ('"version": 1', '"version": 3', "upgrade agent-gate"),
        ('"passes": 5', '"passes": 6', "cases.boots"),
        ('"passes": 5', '"cost": NaN, "passes": 5', "cases.boots.cost"),
        ('"passes": 5', '"cost": 1, "cost": 2, "passes": 6', '"cost" appears twice'),
        ("  }\n}\n", "", "it is not JSON"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(old, new, said):
    with pytest.raises(InputError) as raised:
        parse_baseline(TEXT.replace(old, new).encode())
    assert str(raised.value).startswith("baselines/baseline.json")
    assert said in str(raised.value)


def test_only_a_missing_file_is_no_baseline(tmp_path):
    assert read_baseline(tmp_path) is None
    (tmp_path / "baselines" / "baseline.json").mkdir(parents=True)
    with pytest.raises(InputError, match="cannot be read"):
        read_baseline(tmp_path)
