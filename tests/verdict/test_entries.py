from itertools import cycle, islice

import pytest

from gate.records.evidence import CaseEvidence
from gate.records.policy import Policy
from gate.verdict.entries import improved_cases, materially_lower
from tests.verdict.scripted import LETTERS, entry


@pytest.mark.parametrize(
    ("old", "new", "lower"),
    [
        (entry(5), entry(5), False),
        (entry(2), entry(5), False),
        (entry(5), entry(18, 20), False),
        (entry(5), entry(4), True),
        (entry(5), entry(5, 50), True),
        (entry(5), entry(1, 1), True),
        (entry(0), entry(0, violations=1), True),
    ],
)
def test_materially_lower(old, new, lower):
    assert materially_lower(old, new) is lower


@pytest.mark.parametrize(
    ("passes", "script", "rises"),
    [
        (0, "P", True),
        (2, "P", True),
        (0, "PF", False),
        (2, "PPPF", False),
        (3, "P", True),
        (4, "P", True),
        (4, "P" * 9 + "F", False),
        (0, "PEEEEE", False),
    ],
)
def test_an_entry_rises_only_on_strong_evidence(passes, script, rises):
    trials = cycle(LETTERS[letter] for letter in script)
    case = CaseEvidence("it", stored=entry(passes), change=[next(trials)])

    def measure(counts):
        return {name: list(islice(trials, count)) for name, count in counts.items()}

    assert improved_cases([case], Policy(), measure) == (["it"] if rises else [])
