"""Writing to the GitHub job: annotations, the job's summary and the step's outputs."""

import os
from pathlib import Path

from gate.report.annotations import workflow_command


def warn(message: str) -> None:
    print(workflow_command("warning", message, {"title": "Agent Gate"}))


def write_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown.rstrip()}\n\n")


def write_outputs(outputs: dict[str, str]) -> None:
    """Set the step's outputs. No value may hold a line break."""
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _append(variable: str, text: str) -> None:
    if not os.environ.get(variable):
        return
    try:
        with Path(os.environ[variable]).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        warn(f"Could not write to {variable}: {error.strerror}.")
