"""Keeps an earlier commit's agent from importing the checkout's code.

This folder is put on PYTHONPATH, so every Python that the agent starts runs this file, after its
.pth files. A module that would be imported from the checkout is imported from the export instead.
If the export lacks it, the import is refused. The reason is also written to a file that the gate
reads, since the agent could catch the ImportError.

An agent with `setup` has packages of its own. It is refused if it runs on, or installs into, a
Python whose packages another version can use too.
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


class RedirectFinder:
    """An import finder that runs before all others, and redirects what they find to the export."""

    def __init__(self, checkout: str, export: str, refusal_file: str, private: str) -> None:
        self._checkout, self._export = Path(checkout), Path(export)
        self._refusal_file = Path(refusal_file)
        prefixes = (Path(each).resolve() for each in (sys.prefix, sys.base_prefix))
        self._exempt = [each for each in prefixes if self._checkout in each.parents]
        own = [self._export, Path(__file__).resolve().parents[1]]
        self._own = [*own, Path(private)] if private else []
        self._exempt += self._own or own
        self._runs_export = self._is_export(sys.argv[0])
        self._shared_package: str | None = None
        self._copies = self._installed_copies()
        sys.path[:] = [self._in_export(each) or each for each in sys.path]
        script = Path(sys.argv[0])
        if script.is_file() and "node_modules" not in script.parts and self._in_export(str(script)):
            self._refuse(f"it runs {script.name} from the checkout; name it by a relative path")

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is None:
            return None if self._own else self._refuse_if_in_checkout(name, path or sys.path)
        if self._own and spec.origin and spec.has_location:
            self._refuse_if_shared(name, self._in_export(spec.origin) or spec.origin)
        if spec.origin in self._copies:
            self._refuse(f"{name} was installed from the checkout; install it with pip install -e")
        folders = list(spec.submodule_search_locations or [])
        redirected = [self._in_export(each) or each for each in folders]
        origin = self._in_export(spec.origin) if spec.origin and spec.has_location else None
        if origin is None:
            if redirected != folders:
                spec.submodule_search_locations = redirected
            return spec
        if not Path(origin).exists():
            self._refuse(f"it imports {name}, which only the checkout has")
        return importlib.util.spec_from_file_location(name, origin)

    def _in_export(self, path: str) -> str | None:
        """Return the export's path for one in the checkout. Installed packages give None."""
        real = Path(path).resolve()
        if not real.is_relative_to(self._checkout) or any(map(real.is_relative_to, self._exempt)):
            return None
        inside = real.relative_to(self._checkout)
        return None if _PACKAGES & {*inside.parts} else str(self._export / inside)

    def _is_export(self, file: str) -> bool:
        return Path(file).is_file() and Path(file).resolve().is_relative_to(self._export)

    def _refuse_if_shared(self, name: str, origin: str) -> None:
        """Refuse shared packages under the export's code. A tool such as Poetry may use its own."""
        # An installer may link a package's files to its cache, so only the folder is resolved.
        folder = Path(origin).parent.resolve()
        if _PACKAGES & {*folder.parts} and not any(map(folder.is_relative_to, self._own)):
            if name == "pip._internal.commands.install":
                self._refuse(f"it installs into {sys.prefix}, which is shared; call plain `pip`")
            self._shared_package = self._shared_package or name
        self._runs_export = self._runs_export or self._is_export(origin)
        if self._runs_export and self._shared_package:
            self._refuse(
                f"it uses {self._shared_package} from {sys.prefix}, which every version shares; "
                "install it in `setup`, and call its program or `python` by name"
            )

    def _refuse_if_in_checkout(self, name: str, path: Any) -> None:
        """Refuse a module that only the checkout has, such as one generated or compiled there."""
        in_export = [Path(each) for each in path if Path(each).is_relative_to(self._export)]
        in_checkout = [str(self._checkout / each.relative_to(self._export)) for each in in_export]
        found = importlib.machinery.PathFinder.find_spec(name.rpartition(".")[2], in_checkout)
        if found and found.origin:
            self._refuse(f"it imports {name}, which only the checkout has")

    def _installed_copies(self) -> set[str]:
        """Return the files that `pip install .` copied out of the checkout."""
        files: set[str] = set()
        for folder in map(Path, sys.path):
            for url_file in folder.glob("*.dist-info/direct_url.json"):
                source = json.loads(url_file.read_text("utf-8"))
                url = urlsplit(source["url"])
                editable = source.get("dir_info", {}).get("editable")
                if (
                    url.scheme == "file"
                    and not editable
                    and self._is_built_from_checkout(unquote(url.path))
                ):
                    lines = url_file.with_name("RECORD").read_text("utf-8").splitlines()
                    files.update(str(folder / line.partition(",")[0]) for line in lines)
        return files

    def _is_built_from_checkout(self, source: str) -> bool:
        """Return whether a package's source is the checkout, not an archive in both commits."""
        exported = self._in_export(source)
        return exported is not None and not Path(exported).is_file()

    def _refuse(self, reason: str) -> None:
        self._refusal_file.write_text(reason, "utf-8")
        raise ImportError(reason)


def _run_shadowed() -> None:
    """Run the sitecustomize that the interpreter would have run without this one."""
    rest = [each for each in sys.path if Path(each) != Path(__file__).parent]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", rest)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if "GATE_EARLIER" in os.environ:
    _checkout, _export, _refusal_file, _private = json.loads(os.environ["GATE_EARLIER"])
    # Python would only print an exception raised here, and then run the agent without the hook.
    try:
        sys.meta_path.insert(0, RedirectFinder(_checkout, _export, _refusal_file, _private))
    except (OSError, ValueError, KeyError, AttributeError) as _error:
        with open(_refusal_file, "w") as _file:  # noqa: PTH123
            _file.write(f"its imports could not be redirected: {_error!r}")
    _run_shadowed()
