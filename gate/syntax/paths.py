"""Paths into JSON data: plain ones such as `orders.A-22.items[0]`, and JSONPath (RFC 9535)."""

import functools
import re
from typing import Any

from gate.errors import Problem
from gate.syntax.lazy_patterns import lazy_pattern
from gate.syntax.trees import ABSENT, Step

_STEP = lazy_pattern(r"""\.([^.\[\]*]+)|\[(-?\d+)\]|\['([^'\\]*)'\]|\["([^"\\]*)"\]""")


def is_jsonpath(text: str) -> bool:
    return text.startswith(("$.", "$["))


@functools.lru_cache(maxsize=4096)
def leading_steps(path: str) -> tuple[tuple[Step, ...], bool]:
    """Return the plain keys and indexes that start a path, and whether they are all of it."""
    rest = path[1:] if is_jsonpath(path) else f".{path}"
    steps: list[Step] = []
    while found := _STEP.match(rest):
        steps.append(int(found[2]) if found[2] else found[1] or found[3] or found[4] or "")
        rest = rest[found.end() :]
    return tuple(steps), not rest


def child(tree: Any, step: Step) -> Any:
    """Return the value under one key or index of `tree`, or `ABSENT`."""
    if isinstance(tree, dict):
        return tree.get(str(step), ABSENT)
    if isinstance(tree, list) and re.fullmatch(r"-?\d+", str(step)):
        return tree[int(step)] if -len(tree) <= int(step) < len(tree) else ABSENT
    return ABSENT


def select(tree: Any, path: str) -> list[Any]:
    """Return every value at `path`, which must be valid. A plain path gives one at most."""
    if isinstance(tree, dict) and path in tree:
        return [tree[path]]
    steps, plain = leading_steps(path)
    if plain:
        found = functools.reduce(child, steps, tree)
        return [] if found is ABSENT else [found]
    # The library would parse a string as a JSON document.
    if not isinstance(tree, dict | list) or not is_jsonpath(path):
        return []
    return list(_compiled(path).findall(tree))


def path_problem(path: str) -> Problem | None:
    """Return what is wrong with a path, or None."""
    if leading_steps(path)[1]:
        return None
    advice = "write it like orders.A-22.status, or as JSONPath: $.orders['A-22'].items[*].sku"
    if not is_jsonpath(path):
        return Problem("bad-path", f'"{path}" is not a path', advice)
    from jsonpath import JSONPathError

    try:
        _compiled(path)
    except JSONPathError as error:
        return Problem("bad-path", f'"{path}" is not valid JSONPath: {error.args[0]}', advice)
    return None


@functools.lru_cache(maxsize=1024)
def _compiled(path: str) -> Any:
    import jsonpath

    return jsonpath.compile(path, strict=True)
