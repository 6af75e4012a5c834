"""Which of a case's `vars` the worlds, phrases and Python code of a gate read."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from gate.errors import InputError
from gate.records.world import World
from gate.suite.folder import Folder

_READ = re.compile(
    r"""\bvars\b(?:(?:\[|\.get\() *\\?["'](\w+)|\.(?!(?:get|items|keys|values)\()(\w+))?"""
)
_CODE_FILE = re.compile(r'"python": "([^"]+):[\w.]+"')


class VariableUse(NamedTuple):
    named: frozenset[str]
    """The variables that are read by name, or have a default."""
    all: bool
    """Whether something takes `vars` as a whole, and so may read any of them."""


ANY_USE = VariableUse(frozenset(), True)


def variable_use(worlds: Iterable[World], checks: Any, folder: Folder) -> VariableUse:
    """Return what `worlds` read, with the `checks` as they were written and the code of both."""
    named: set[str] = set()
    texts = [json.dumps(checks, ensure_ascii=False)]
    for world in worlds:
        named |= world.vars.keys()
        tools = [tool.data() for tool in world.tools.values()]
        texts.append(json.dumps([tools, world.view, {"python": world.python}], ensure_ascii=False))
    for file in {file for text in texts for file in _CODE_FILE.findall(text)}:
        with suppress(InputError, OSError):  # The world or the check reports it.
            texts.append(folder.resolve(file).read_text("utf-8", "replace"))
    read = {key or attribute for text in texts for key, attribute in _READ.findall(text)}
    return VariableUse(frozenset(named | read) - {""}, "" in read)
