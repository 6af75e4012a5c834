"""The gate's own regular expressions, compiled on first use, since a run needs few of them."""

import re
import threading
from typing import Any, cast

# Without it, all the trials that reach a large pattern together would each compile it.
_COMPILING = threading.Lock()


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a stand-in for `re.compile(pattern, flags)`. Use its methods, not `re`'s functions."""
    return cast("re.Pattern[str]", _LazyPattern(pattern, flags))


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        with _COMPILING:
            value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)
        return value
