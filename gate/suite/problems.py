"""Collecting every problem of one load, without quoting anything that is held out."""

from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from gate.errors import InputError, Location, Problem, Unmeasured
from gate.syntax.located import Document, Steps

_CONCEALED_MESSAGES = {
    "bad-value": "a value is of the wrong kind",
    "bad-cell": "a cell cannot be read",
    "cut-text": 'a " #" in unquoted text starts a comment',
    "cut-value": "a comma inside braces cuts a value short",
    "draft": "a case is still a draft",
    "duplicate-id": "a case has the id of another",
    "duplicate-key": "a key is given twice",
    "encoding": "the file is not UTF-8 text",
    "idle-errs": "a case cannot be scored if the agent does nothing",
    "idle-passes": "an agent that does nothing passes a case",
    "limit": "the file is past a limit",
    "missing-file": "a file or a link's target does not exist",
    "missing-key": "a required key is missing",
    "no-checks": "a case has no check",
    "outside-repository": "a path or a link leaves the repository",
    "reference-fails": "a reference solution does not pass its case",
    "row-length": "a row has more or fewer cells than the header",
    "skipped": "a hidden file, a backup, a sheet or a row is not read",
    "syntax": "the file cannot be parsed",
    "unknown-column": "a column looks like a misspelt column of checks",
    "unknown-file": "this file type cannot hold cases",
    "unused-column": "nothing uses a column",
}


REVEAL = 'run "gate validate --reveal" on your own machine to see it'


def concealed(problem: Problem, name: str, alias: str, advice: str = REVEAL) -> Problem:
    """Return a problem in the held-out file `name` with only its code, line and column."""
    kind = _CONCEALED_MESSAGES.get(problem.code, problem.code.replace("-", " "))
    where = problem.location or Location(name)
    if where.file.startswith(name):
        where = replace(where, file=alias)
    else:
        where, kind = Location(alias), f"{kind}, in a file that this one names"
    return Problem(problem.code, f"{kind} (held out)", advice, where, problem.severity)


class Problems:
    """The errors and warnings found so far, without duplicates."""

    def __init__(self, ignored: Container[str] = (), reveal_advice: str = REVEAL) -> None:
        """Drop problems whose code is in `ignored`, and give concealed ones `reveal_advice`."""
        self._ignored, self._reveal_advice = ignored, reveal_advice
        self.errors = 0
        """The errors added, repeats included, so that a caller can tell if a step added any."""
        self._found: dict[Problem, None] = {}
        self._secret: tuple[str, str] | None = None

    @property
    def is_concealing(self) -> bool:
        return self._secret is not None

    def add(self, *problems: Problem) -> None:
        for problem in problems:
            if problem.code in self._ignored:
                continue
            self.errors += problem.severity == "error"
            if self._secret:
                self._found[concealed(problem, *self._secret, self._reveal_advice)] = None
            else:
                self._found[problem] = None

    def place(self, found: Iterable[tuple[Steps, Problem]], document: Document) -> None:
        """Add problems, locating each by its path in `document`."""
        for path, problem in found:
            self.add(document.placed(problem, *path))

    @contextmanager
    def catching(self, location: Location) -> Iterator[None]:
        """Catch an `InputError` and add its problems, at `location` if they have none."""
        try:
            yield
        except InputError as error:
            self.add(*(replace(one, location=one.location or location) for one in error.problems))

    @contextmanager
    def concealing(self, name: str, alias: str | None) -> Iterator[None]:
        """Conceal all that the block adds or raises about the file `name`, if it has an alias."""
        self._secret = (name, alias) if alias else None
        try:
            yield
        except Exception as error:
            if not alias:
                raise
            # Any exception's text may quote the file, so none may reach a log.
            kind = type(error).__name__
            raise Unmeasured(f"reading {alias} ended in {kind}; {self._reveal_advice}") from None
        finally:
            self._secret = None

    def found(self) -> list[Problem]:
        """Return every problem so far, sorted by file and line."""
        files: dict[str, int] = {}

        def order(problem: Problem) -> tuple[int, int, int]:
            where = problem.location or Location("")
            return files.setdefault(where.file, len(files)), where.line or 0, where.column or 0

        return sorted(self._found, key=order)

    def settle(self) -> list[Problem]:
        """Return the warnings, or raise `InputError` with every problem if there is an error."""
        if self.errors:
            raise InputError(*self.found())
        return self.found()
