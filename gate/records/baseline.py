"""Per-case counts from the base branch."""

from pydantic import Field

from gate.records.base import Record


class Entry(Record):
    """One case's bar. Errors are never counted here."""

    fingerprint: str = Field(description="Of the case, its world and its judge.")
    passes: int = Field(ge=0)
    trials: int = Field(ge=1)
    violations: int = 0
    anchor: str | None = Field(default=None, description="The commit that set this bar.")
    paths: list[str] = Field(default_factory=list, description="Those that passing trials took.")
    ever_failed: bool = False
    cost: float | None = Field(default=None, description="Like the next four, a mean per trial.")
    tokens: float | None = None
    turns: float | None = None
    seconds: float | None = None
    correction_minutes: float | None = None


class Baseline(Record):
    version: int = 1
    commit: str | None = None
    date: str = Field(description="When it was measured, in ISO 8601.")
    agent: str = Field(description="The fingerprint of the agent that was measured.")
    cases: dict[str, Entry] = Field(description="By public id.")
