"""YAML, JSON and JSON Lines, all read as JSON data with positions."""

from contextlib import suppress

from gate.errors import InputError, Location, Problem
from gate.syntax.json_reader import read_json
from gate.syntax.located import Document, Spot

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".yaml", ".yml", *JSON_SUFFIXES)


def parse_all(text: str, file: str) -> list[Document]:
    """Every document in `text`. The name `file` chooses the format, and is YAML by default.

    Raises `InputError` if it cannot be read. Lesser faults are left in each one's `problems`.
    """
    if file.lower().endswith(JSON_SUFFIXES):
        return read_json(text, file)
    if text.lstrip().startswith(("{", "[")):
        # libyaml is slower at JSON, and refuses some of it: tabs, and escaped emoji.
        with suppress(InputError):
            return read_json(text, file)
    from gate.syntax.yaml_reader import read_yaml

    return read_yaml(text, file)


def parse(text: str, file: str) -> Document:
    """The one document in `text`, whose `problems` are only warnings. An empty file is `None`."""
    document = only(parse_all(text, file), file)
    if errors := [problem for problem in document.problems if problem.severity == "error"]:
        raise InputError(*errors)
    return document


def only(documents: list[Document], file: str) -> Document:
    """The document of a file that may not hold several."""
    if len(documents) > 1:
        message, where = "a second document starts here", documents[1].locate()
        raise InputError(Problem("syntax", message, "merge the two, or remove one", where))
    return documents[0] if documents else Document(None, lambda _: Spot(Location(file)))
