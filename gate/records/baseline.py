"""Per-case counts from the base branch."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from gate.records.base import Record, new_list

Reader = Literal["agent", "suite"]
"""Whose Python code opened a file: the agent's, or that of a world or a check."""
OpenedPaths = dict[str, dict[Reader, str]]
"""By path from the top of the repository, a hash of the content that each reader saw."""


class Entry(Record):
    """One case's counts when it was last measured. Trials that ended in an error are left out."""

    model_config = ConfigDict(allow_inf_nan=False)

    passes: int = Field(ge=0)
    trials: int = Field(ge=1, le=10**6)
    violations: int = Field(default=0, ge=0)
    fingerprint: str = Field(description="Of the case, its world and its judge.")
    anchor: str | None = Field(
        default=None,
        description="The reference commit: the one that this entry was measured at. Null: the "
        "baseline's agent, which was not committed yet. Empty: an earlier, unknown commit.",
    )
    paths: list[str] = Field(
        default_factory=new_list, description="Hashes of passing trials' calls."
    )
    ever_failed: bool = Field(default=False, description="Whether a trial outside it failed.")
    cost: float | None = Field(
        default=None, ge=0, description="A mean per trial, like those below."
    )
    tokens: float | None = Field(default=None, ge=0)
    turns: float | None = Field(default=None, ge=0)
    seconds: float | None = Field(default=None, ge=0)
    correction_minutes: float | None = None
    drifted: tuple[NonNegativeInt, PositiveInt] | None = Field(
        default=None,
        description="Passes and trials of the unchanged agent, once it fell by itself.",
    )

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.passes + self.violations > self.trials:
            raise ValueError("it has more passes and violations than trials")
        return self


class Baseline(Record):
    version: int = 1
    commit: str | None = Field(default=None, description="Where the agent was last measured.")
    date: str = Field(description="When it was measured, in ISO 8601.")
    agent: str = Field(description="The fingerprint of the last agent that met every entry.")
    drifted_rate: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="That agent's pass rate, once the suite fell by itself.",
    )
    opened: OpenedPaths | None = Field(
        default=None,
        description="The files and folders that Python code opened and no fingerprint covers, "
        "each with a hash of its content. Null: not known.",
    )
    cases: dict[str, Entry] = Field(description="By public id.")
