"""A run's figures: overall, by type, by tag and by set."""

from gate.records.base import Record


class Scorecard(Record):
    pass
