"""The cases of one file as they were written, whatever its format."""

from collections.abc import Iterator
from dataclasses import replace

from gate.errors import InputError, Location, Problem, closest, did_you_mean
from gate.suite.benchrig import as_case, is_benchrig
from gate.suite.config import Rules
from gate.suite.context import LoadContext
from gate.suite.shapes import wrong_kind
from gate.syntax import documents, tables
from gate.syntax.located import Document

_CASE_KEYS = frozenset({"id", "input", "expect", "must_not"})


def read_entries(context: LoadContext, rules: Rules, data: bytes, file: str) -> Iterator[Document]:
    """Yield each case in the bytes of `file`, not yet validated. Raises `InputError`."""
    if file.lower().endswith(tables.SHEET_SUFFIXES):
        from gate.suite.sheets import GateSheetReader

        yield from GateSheetReader(context, rules).cases(data, file)
    elif file.lower().endswith(documents.SUFFIXES):
        for document in context.documents(data, file):
            yield from _listed(context, document)
    else:
        problem = Problem("unknown-file", "this file type cannot hold cases", "", Location(file))
        raise InputError(problem)


def _listed(context: LoadContext, document: Document) -> Iterator[Document]:
    """Yield the cases of a document, which is `cases:` with a list, a bare list, or one case."""
    data = document.data
    if isinstance(data, dict) and "cases" not in data and not _CASE_KEYS.isdisjoint(data):
        yield document
        return
    if isinstance(data, dict):
        for key in [key for key in data if key != "cases"]:
            if closest(key, ["cases"]):
                advice = did_you_mean(key, ["cases"])
            else:
                advice = 'it holds only "cases", a list; indent a case\'s keys under its "- "'
            problem = Problem("unknown-key", f'"{key}" is not a case file\'s field', advice)
            context.problems.add(document.placed(problem, key))
        if data.get("cases") is None:
            return
        document = document.part("cases")
    if is_benchrig(document.data):
        for item in map(document.part, range(len(document.data))):
            with context.problems.catching(item.locate()):
                yield replace(item, data=as_case(item.data))
    elif isinstance(document.data, list):
        yield from map(document.part, range(len(document.data)))
    else:
        context.problems.add(document.placed(wrong_kind('"cases"', "a list", document.data)))
