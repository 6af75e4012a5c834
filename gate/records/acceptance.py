"""A record that findings of a check are intended."""

import datetime
from typing import Self

from pydantic import Field, model_validator

from gate.records.base import Record, new_list


class Accepted(Record):
    id: str = Field(description="The finding's id, which ties the acceptance to that fault.")
    note: str = Field(default="", description="What the finding said, for the reviewer.")
    seen: str = Field(default="", description="Hashes of the agent and of what it did wrong.")


class Acceptance(Record):
    """A file in `acceptances/`."""

    version: int = 1
    reason: str = Field(min_length=1)
    date: datetime.date
    until: datetime.date | None = Field(default=None, description="Its last day, in UTC.")
    findings: list[Accepted] = Field(default_factory=new_list)
    across_cases: bool = Field(default=False, description="For these must-nots in any case.")
    unmeasured: bool = Field(default=False, description="Waives the errors of its own change.")
    agent: str | None = Field(default=None, description="The agent that it was written for.")

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if self.across_cases and self.until is None:
            raise ValueError("an acceptance across cases needs `until`")
        return self
