"""The `export` section of `gate.yaml`: where else traces go."""

from gate.records.base import Record


class Exports(Record):
    otlp: str | None = None
    langfuse: str | None = None

    @property
    def variables(self) -> list[str]:
        """Names of the environment variables that hold these exports' secrets."""
        return ["LANGFUSE_SECRET_KEY"] if self.langfuse else []
