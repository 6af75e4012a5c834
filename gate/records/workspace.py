"""What a trace keeps of a workspace, which is all that checks and reports know of it."""

from typing import Literal

from pydantic import Field

from gate.records.base import Record, new_list


class FileChange(Record):
    path: str
    op: Literal["created", "edited", "deleted"]
    diff: str = Field(default="", description="The hunks of a unified diff, or their start.")
    note: str = Field(default="", description="What the diff does not show.")


class FileReading(Record):
    """A file that a check names, as the agent left it."""

    path: str
    exists: bool | None = Field(description="Null if that cannot be told.")
    text: str | None = None
    problem: str = Field(default="", description="Why there is no text.")


class CommandResult(Record):
    """What the command of a `run` check did."""

    id: str = Field(description="The check's `result_id`.")
    script: str
    code: int | None = Field(default=None, description="Null if it did not come to an end.")
    output: str = ""
    problem: str = Field(default="", description="Why it was not started.")


class WorkspaceResult(Record):
    changes: list[FileChange] = Field(default_factory=new_list)
    unlisted: int = Field(default=0, description="How many more files changed.")
    searched: list[str] = Field(
        default_factory=new_list,
        description="Patterns of which a match is listed, if there is any.",
    )
    unread: str = Field(default="", description="Why changes may have been missed.")
    files: list[FileReading] = Field(default_factory=new_list)
    runs: list[CommandResult] = Field(default_factory=new_list)
    marks_calls: bool = Field(
        default=False, description="Whether tool spans say which are commands and skills."
    )
    unknown_program: bool = Field(
        default=False, description="The agent has no preset, so it may have ways of its own."
    )
