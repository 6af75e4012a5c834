"""JSON trees that are never changed in place.

Every edit copies only the containers along its path, so any number of trials share one large
starting state, and comparing two versions skips all that they share.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, Final

Step = str | int

ABSENT: Final[Any] = object()
"""Stands for a key that is not there, which `None` cannot."""


def merged(under: Any, over: Any) -> Any:
    """`over` laid on `under`: mappings merge at every depth, anything else is replaced."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    if not over:
        return under
    return under | {key: merged(under.get(key), value) for key, value in over.items()}


def replaced(tree: Any, path: Sequence[Step], value: Any) -> Any:
    """`tree` with `value` at `path`. `ABSENT` removes; the index past a list's end appends.

    Missing mappings on the way are created. Raises `LookupError` where the path cannot lead.
    """
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(tree, list) and isinstance(step, int) and 0 <= step <= len(tree):
        item = replaced(tree[step] if step < len(tree) else {}, rest, value)
        return [*tree[:step], *([] if item is ABSENT else [item]), *tree[step + 1 :]]
    if not isinstance(tree, dict):
        raise LookupError(f"{step!r} is not inside a mapping or a list that long")
    copy = tree | {str(step): replaced(tree.get(str(step), {}), rest, value)}
    if copy[str(step)] is ABSENT:
        del copy[str(step)]
    return copy


def differences(
    before: Any, after: Any, path: tuple[Step, ...] = ()
) -> Iterator[tuple[tuple[Step, ...], Any, Any]]:
    """Each (path, old, new) that, given to `replaced` in order, turns `before` into `after`."""
    if before is after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            old, new = before.get(key, ABSENT), after.get(key, ABSENT)
            if old is not new:
                yield from differences(old, new, (*path, key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) <= len(after):
        for index, new in enumerate(after):
            old = before[index] if index < len(before) else ABSENT
            if old is not new:
                yield from differences(old, new, (*path, index))
    elif type(before) is not type(after) or before != after:
        yield path, before, after


def digest(value: Any, length: int = 12) -> str:
    """A short hash of JSON data that does not depend on the order of keys."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]
