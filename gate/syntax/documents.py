"""YAML, JSON and JSON Lines, all read as JSON data with positions."""

from gate.errors import InputError, Location, Problem
from gate.syntax.json_reader import read_json
from gate.syntax.located import Document, Position

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".yaml", ".yml", *JSON_SUFFIXES)


def parse_all(text: str, file: str) -> list[Document]:
    """Return every document in `text`. The suffix of `file` chooses the format; YAML by default.

    Raises `InputError` if the text cannot be parsed. Other problems are in each document's
    `problems`.
    """
    if file.lower().endswith(JSON_SUFFIXES):
        return read_json(text, file)
    if text.lstrip().startswith(("{", "[")):
        # libyaml is slower at JSON, and refuses some of it: tabs, and escaped emoji.
        try:
            return read_json(text, file)
        except InputError as error:
            if error.problems[0].code == "limit":
                raise
    from gate.syntax.yaml_reader import read_yaml

    return read_yaml(text, file)


def parse(text: str, file: str) -> Document:
    """Return the one document in `text`, whose data is None if the file is empty.

    Raises `InputError` on any error, so the document's `problems` are only warnings.
    """
    document = only(parse_all(text, file), file)
    if errors := [problem for problem in document.problems if problem.severity == "error"]:
        raise InputError(*errors)
    return document


def only(documents: list[Document], file: str) -> Document:
    """Return the only document, or an empty one. Raises `InputError` if there are several."""
    if len(documents) > 1:
        message, where = "a second document starts here", documents[1].locate()
        raise InputError(Problem("syntax", message, "merge the two, or remove one", where))
    return documents[0] if documents else Document(None, lambda _: Position(Location(file)))
