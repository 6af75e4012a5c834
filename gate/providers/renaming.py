"""Replacing text in a provider's response, where a stream may have split it between events."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

_Place = tuple[Any, Any]
"""A list or mapping, and the key of a text in it."""
_LINE = re.compile(rb"(?m)^(data: ?)([^\r\n]*)")
_NUMBERING = ("index", "output_index")


def renamed_in_response(body: bytes, names: Mapping[str, str]) -> bytes:
    """Return JSON or server-sent events with each of `names` replaced, always in one piece."""
    if not names:
        return body
    is_stream = not body.lstrip().startswith((b"{", b"["))
    written = [found[2] for found in _LINE.finditer(body)] if is_stream else [body]
    values = [_parsed(each) for each in written]
    fields: defaultdict[object, list[_Place]] = defaultdict(list)
    for value in values:
        for field, place in _texts(value, ()):
            fields[field].append(place)
    for places, (old, new) in itertools.product(fields.values(), names.items()):
        _replace(places, old, new)
    data = (
        each if value == _parsed(each) else json.dumps(value).encode()
        for each, value in zip(written, values, strict=True)
    )
    return _LINE.sub(lambda found: found[1] + next(data), body) if is_stream else next(data)


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _texts(value: Any, field: tuple[object, ...]) -> Iterator[tuple[object, _Place]]:
    """Yield each text with its field, which the pieces of one streamed text have in common."""
    if isinstance(value, dict):
        field += tuple(str(value.get(key)) for key in _NUMBERING)
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in keys:
        inner = (*field, key) if isinstance(key, str) else field
        if isinstance(value[key], str):
            yield inner, (value, key)
        else:
            yield from _texts(value[key], inner)


def _replace(places: list[_Place], old: str, new: str) -> None:
    """Replace `old` in the joined pieces. `new` goes into the piece where `old` began."""
    pieces = [holder[key] for holder, key in places]
    if old not in (whole := "".join(pieces)):
        return
    characters = list(whole)
    for found in re.finditer(re.escape(old), whole):
        characters[found.start() : found.end()] = [new, *[""] * (len(old) - 1)]
    left = iter(characters)
    for (holder, key), piece in zip(places, pieces, strict=True):
        holder[key] = "".join(itertools.islice(left, len(piece)))
