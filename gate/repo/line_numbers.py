"""Finding lines of the working tree in another commit."""

from collections.abc import Callable

from gate.parts.alignment import opcodes
from gate.records.culprits import Culprit
from gate.repo.checkout import Checkout
from gate.repo.git import git


def lines_at(
    head: Checkout, commit: str, fetch: Callable[[str], None] | None, place: Culprit
) -> tuple[int, int]:
    """Return the first and last line of `place` as `commit` numbers them. Raises `Unmeasured`."""
    if fetch:
        fetch(commit)
    if not (head.repository and place.file in head.files):
        return place.lines
    if head.repository.snapshot(commit).get(place.file) == head.files[place.file]:
        return place.lines
    texts = (git(head.top, "show", f"{each}:{place.file}") for each in ("HEAD", commit))
    here, there = (text.split("\n") for text in texts)
    blocks = opcodes(here, there)

    def number(line: int) -> int:
        for _, start, end, first, last in blocks:
            if start < line <= end:
                return min(first + line - start, max(first + 1, last))
        return len(there)

    return number(place.lines[0]), number(place.lines[1])
