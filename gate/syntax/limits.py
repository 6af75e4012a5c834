"""Limits on the size of input. Each is far above real use, and its error states the limit."""

from gate.errors import InputError, Location, Problem

FILE_BYTES = 32 * 2**20
UNPACKED_BYTES = 128 * 2**20
CELLS = 5_000_000
DEPTH = 64
ALIASED_VALUES = 2_000_000
ITEMS = 1_000_000
VALUES = 3_000_000
CASES = 100_000
TRIALS = 10_000
SIMULATED_RUNS = 1_000_000
INPUT_CHARACTERS = 200_000_000
WORKSPACE_FILES = 20_000
WORKSPACE_BYTES = 256 * 2**20
CHECKS_IN_A_PHRASE = 1_000


def too_much(what: str, limit: str, advice: str, location: Location | None = None) -> InputError:
    """Return the error for input that is past a limit."""
    return InputError(Problem("limit", f"{what} is past the limit of {limit}", advice, location))


def too_deep(location: Location) -> InputError:
    """Return the error for lists and mappings that are nested deeper than `DEPTH`."""
    return too_much("the nesting", f"{DEPTH} levels", "flatten the data", location)


def too_many_items(location: Location) -> InputError:
    """Return the error for a list or mapping of more than `ITEMS` items."""
    advice = "keep only what the cases need, or have a Python world read the data"
    return too_much("the length of a list or mapping", f"{ITEMS:,} items", advice, location)


def too_many_values(location: Location) -> InputError:
    """Return the error for a file that holds more than `VALUES` values."""
    advice = "split it into several files, or have a Python world read the data"
    return too_much("the number of values in the file", f"{VALUES:,}", advice, location)


def require_size(size: int, file: str) -> None:
    """Refuse a file of more than `FILE_BYTES`."""
    if size > FILE_BYTES:
        limit = f"{FILE_BYTES // 2**20} MB"
        raise too_much("the file's size", limit, "split it into several files", Location(file))


def too_many_cells(file: str) -> InputError:
    """Return the error for a table with more than `CELLS` cells."""
    advice = "delete stray cells far from the table, or split it into several files"
    return too_much("the table's size", f"{CELLS:,} cells", advice, Location(file))


def too_many_cases(location: Location) -> InputError:
    """Return the error for a gate with more than `CASES` cases."""
    return too_much("the number of cases", f"{CASES:,}", "split them into several gates", location)
