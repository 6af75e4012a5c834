"""What all records share."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from gate.errors import InputError, Location, Problem

SetName = Literal["scenarios", "holdout"]


class Record(BaseModel):
    """Immutable, serialisable data. Unknown keys are errors.

    A field that holds free JSON is typed `Any`, so that pydantic shares it and never copies it.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        serialize_by_alias=True,
        protected_namespaces=(),
    )

    def data(self) -> dict[str, Any]:
        """The record as JSON data, without defaults: a field added later changes no hash."""
        return self.model_dump(mode="json", exclude_defaults=True)


def require_version(data: Any, newest: int, file: str) -> None:
    """Refuse stored data that has no format version, or one newer than `newest`."""
    version = data.get("version") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        advice = "the gate writes this file; restore it from git or write it again"
        raise InputError(Problem("no-version", "it has no format version", advice, Location(file)))
    if version > newest:
        message = f"its format version is {version}, and this release reads up to {newest}"
        raise InputError(Problem("newer-format", message, "upgrade agent-gate", Location(file)))
