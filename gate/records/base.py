"""The base class of all records."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

SetName = Literal["scenarios", "holdout"]


def new_list() -> list[Any]:
    """Return an empty list. As a default factory, `list` itself is slow for pydantic to inspect."""
    return []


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
        """Return the record as JSON data without defaults, so that a new field changes no hash."""
        return self.model_dump(mode="json", exclude_defaults=True)
