"""JSON trees that are never changed in place.

Every edit copies only the containers along its path, so any number of trials share one large
starting state, and comparing two versions skips all that they share.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final

Step = str | int

ABSENT: Final[Any] = object()
"""Marks a missing key. `None` cannot, since it is JSON's null."""


_LARGE = 64
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False)


class _Edited(dict[str, Any]):
    """A copy of a large mapping that records which keys were edited, so comparing is fast."""

    __slots__ = ("_origin", "_touched")
    _origin: dict[str, Any]
    _touched: dict[str, None]


def _with(tree: dict[str, Any], items: dict[str, Any]) -> dict[str, Any]:
    if len(tree) < _LARGE:
        return tree | items
    copy = _Edited(tree)
    copy.update(items)
    copy._origin, copy._touched = tree, dict.fromkeys(items)
    if isinstance(tree, _Edited):
        copy._origin, copy._touched = tree._origin, tree._touched | copy._touched
    return copy


def _keys_to_compare(before: dict[str, Any], after: dict[str, Any]) -> Iterable[str]:
    """Return the keys under which two mappings may differ."""
    if isinstance(after, _Edited):
        if after._origin is before:
            return after._touched
        if isinstance(before, _Edited) and before._origin is after._origin:
            return before._touched | after._touched
    return before | after


def merged(under: Any, over: Any) -> Any:
    """Merge `over` into `under`: mappings merge at every depth, anything else is replaced."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    if not over:
        return under
    return _with(under, {key: merged(under.get(key), value) for key, value in over.items()})


def replaced(tree: Any, path: Sequence[Step], value: Any) -> Any:
    """Return a copy of `tree` with `value` at `path`.

    `ABSENT` removes the item, and the index just past a list's end appends. Missing mappings on the
    way are created. Raises `LookupError` if the path cannot be followed.
    """
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(tree, list) and isinstance(step, int) and 0 <= step <= len(tree):
        item = replaced(tree[step] if step < len(tree) else {}, rest, value)
        return [*tree[:step], *([] if item is ABSENT else [item]), *tree[step + 1 :]]
    if not isinstance(tree, dict):
        raise LookupError(f"{step!r} is not inside a mapping or a list that long")
    copy = _with(tree, {str(step): replaced(tree.get(str(step), {}), rest, value)})
    if copy[str(step)] is ABSENT:
        del copy[str(step)]
    return copy


def differences(
    before: Any, after: Any, path: tuple[Step, ...] = ()
) -> Iterator[tuple[tuple[Step, ...], Any, Any]]:
    """Yield each (path, old, new). Given to `replaced` in order, they turn `before` to `after`."""
    if before is after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in _keys_to_compare(before, after):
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
    """Return a short hash of JSON data that does not depend on the order of keys."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:length]
