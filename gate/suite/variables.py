"""The environment variables that a config may name."""

import re
from collections.abc import Iterator
from typing import Any

from gate.errors import Problem
from gate.process.environment import is_reserved
from gate.syntax.located import Steps

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# Tells an API key from a name: a key has 20 mixed letters and digits in a row, or 32 letters.
_LOOKS_LIKE_A_KEY = re.compile(r"(?=[a-zA-Z]*[0-9])[a-zA-Z0-9]{20}|[a-zA-Z]{32}")


def variable_problems(section: Any, path: Steps = ()) -> Iterator[tuple[Steps, Problem]]:
    """Yield the problems in every `env` list and `*_env` key of a section of the config."""
    for index, item in enumerate(section) if isinstance(section, list) else ():
        yield from variable_problems(item, (*path, index))
    for key, value in section.items() if isinstance(section, dict) else ():
        if key == "env" or key.endswith("_env"):
            named = enumerate(value) if isinstance(value, list) else [(key, value)]
            for step, name in named:
                if isinstance(name, str) and (problem := _problem(name)):
                    yield (*path, key, step), problem
        elif key not in ("params", "body") or path[-1:] == ("headers",):
            yield from variable_problems(value, (*path, key))


def _problem(name: str) -> Problem | None:
    if not _NAME.fullmatch(name) or _LOOKS_LIKE_A_KEY.search(name):
        advice = "write a name, such as MY_API_KEY, and set that variable in the environment\n"
        advice += "if this is a real key and it was ever pushed, replace it"
        return Problem("bad-variable", "this is not the name of a variable", advice)
    if is_reserved(name):
        message = f"{name} belongs to the gate or the runner, and no config may name it"
        return Problem("reserved-variable", message, "use a secret made for this purpose")
    return None
