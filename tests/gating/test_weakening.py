"""Which edits of a setting count as loosening it."""

import pytest

from gate.gating.weakening import loosened_settings
from gate.records.config import Config


@pytest.mark.parametrize(
    ("old", "new", "narrower"),
    [
        (None, ["agent"], True),
        ([], ["agent"], True),
        (["agent"], None, False),
        (["agent"], [], False),
        (["agent/"], ["./agent"], False),
        (["agent/*.py"], ["agent/"], False),
        (["agent"], ["."], False),
        (["../shared"], ["."], True),
        (["agent"], ["agent/desk.py"], True),
        (["agents"], ["agent"], True),
    ],
)
def test_watch_is_narrowed_only_if_it_misses_a_file_that_it_had(old, new, narrower):
    base, change = (Config(agent={"model": "m"}, watch=watch) for watch in (old, new))
    assert [finding.subject for finding in loosened_settings(base, change)] == ["watch"] * narrower
