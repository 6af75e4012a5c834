"""The name under which `gate compare` imports `by_case`."""

from gate.report.trials import by_case

__all__ = ["by_case"]
