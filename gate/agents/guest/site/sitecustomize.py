"""Keeps an earlier commit's agent from importing the checkout's code.

This folder is put on PYTHONPATH, so every Python that the agent starts runs this file, after its
.pth files. What would come from the checkout comes from the export instead. Where the export has no
such thing, the reason is written to a file that the gate reads, since the agent could swallow the
ImportError.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

_PACKAGES = {"site-packages", "dist-packages"}


class Redirect:
    """A finder that goes before all others, and looks at what they find."""

    def __init__(self, checkout: str, export: str, complaint: str) -> None:
        self._checkout, self._export = Path(checkout), Path(export)
        self._complaint = Path(complaint)
        prefixes = (Path(each).resolve() for each in (sys.prefix, sys.base_prefix))
        self._exempt = [each for each in prefixes if self._checkout in each.parents]
        self._exempt += [self._export, Path(__file__).resolve().parents[1]]
        self._copies = self._installed_copies()
        sys.path[:] = [self._moved(each) or each for each in sys.path]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is None:
            return self._require_absent(name, path or sys.path)
        if spec.origin in self._copies:
            self._refuse(f"{name} was installed from the checkout; install it with pip install -e")
        folders = list(spec.submodule_search_locations or [])
        moved = [self._moved(each) or each for each in folders]
        origin = self._moved(spec.origin) if spec.origin and spec.has_location else None
        if origin is None:
            if moved != folders:
                spec.submodule_search_locations = moved
            return spec
        if not Path(origin).exists():
            self._refuse(f"it imports {name}, which only the checkout has")
        return importlib.util.spec_from_file_location(name, origin)

    def _moved(self, path: str) -> str | None:
        """The export's twin of a path in the checkout. Installed packages have none."""
        real = Path(path).resolve()
        if not real.is_relative_to(self._checkout) or any(map(real.is_relative_to, self._exempt)):
            return None
        inside = real.relative_to(self._checkout)
        return None if _PACKAGES & {*inside.parts} else str(self._export / inside)

    def _require_absent(self, name: str, path: Any) -> None:
        """A module that is generated or compiled in the checkout is in no commit."""
        ours = [Path(each) for each in path if Path(each).is_relative_to(self._export)]
        twins = [str(self._checkout / each.relative_to(self._export)) for each in ours]
        found = importlib.machinery.PathFinder.find_spec(name.rpartition(".")[2], twins)
        if found and found.origin:
            self._refuse(f"it imports {name}, which only the checkout has")

    def _installed_copies(self) -> set[str]:
        """The files that `pip install .` copied out of the checkout."""
        files: set[str] = set()
        for folder in map(Path, sys.path):
            for note in folder.glob("*.dist-info/direct_url.json"):
                source = json.loads(note.read_text("utf-8"))
                url = urlsplit(source["url"])
                editable = source.get("dir_info", {}).get("editable")
                if url.scheme == "file" and not editable and self._is_built(unquote(url.path)):
                    lines = note.with_name("RECORD").read_text("utf-8").splitlines()
                    files.update(str(folder / line.partition(",")[0]) for line in lines)
        return files

    def _is_built(self, source: str) -> bool:
        """Whether it is the checkout's own work, and not an archive that both commits hold."""
        twin = self._moved(source)
        return twin is not None and not Path(twin).is_file()

    def _refuse(self, reason: str) -> None:
        self._complaint.write_text(reason, "utf-8")
        raise ImportError(reason)


def _run_shadowed() -> None:
    """Run the sitecustomize that the interpreter would have run without this one."""
    rest = [each for each in sys.path if Path(each) != Path(__file__).parent]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", rest)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if "GATE_EARLIER" in os.environ:
    _checkout, _export, _complaint = json.loads(os.environ["GATE_EARLIER"])
    # Python would only warn of an exception here, and go on unguarded.
    try:
        sys.meta_path.insert(0, Redirect(_checkout, _export, _complaint))
    except (OSError, ValueError, KeyError, AttributeError) as _error:
        with open(_complaint, "w") as _file:  # noqa: PTH123
            _file.write(f"its imports could not be watched: {_error!r}")
    _run_shadowed()
