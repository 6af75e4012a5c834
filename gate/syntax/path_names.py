"""Fixed names for a trial's random paths, so that the paths never show as a difference."""

import re
from pathlib import Path

# No agent writes this by itself, so a recorded name is never confused with the agent's own text.
_IN_RECORDINGS = "gate-path-{}-end"


class PathNames:
    """One trial's temporary folders, each with the name that stands for it."""

    def __init__(self) -> None:
        self.shown: dict[str, str] = {}
        """The name in a trace of each path, the longest path first."""

    def add(self, path: Path, name: str) -> None:
        """Name a path, and also its form with dashes, after which Claude Code names a folder."""
        both = {str(path): name, _dashed(str(path)): _dashed(name)}
        self.shown = dict(sorted((self.shown | both).items(), key=lambda pair: -len(pair[0])))

    @property
    def recorded(self) -> dict[str, str]:
        """The name in a recording of each path."""
        return {path: _IN_RECORDINGS.format(n.encode().hex()) for path, n in self.shown.items()}

    def hidden(self, text: str) -> str:
        for path, name in self.shown.items():
            text = text.replace(path, name)
        return text


def _dashed(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)
