"""Running an earlier commit's agent from an export, without any of the checkout's code."""

import contextlib
import json
import os
import re
import shlex
import threading
from pathlib import Path

from gate.errors import AgentUnavailable
from gate.process.reaper import scratch_folder
from gate.syntax.lazy_patterns import lazy_pattern

_SITE = Path(__file__).with_name("guest") / "site"
# Python's options up to -I or -E, each of which makes it ignore PYTHONPATH and so the import hook.
_IGNORES_HOOK = lazy_pattern(
    r"""(?:python|pypy)[\w.]*["']?
    (?:\s+(?:-[bBdiOPqRsSuvx]*[WX]\s*\S+|-[bBdiOPqRsSuvx]+|--check-hash-based-pycs\s+\S+))*
    \s+-[bBdiOPqRsSuvx]*([IE])""",
    re.VERBOSE,
)
_PATH_IN_SCRIPT = lazy_pattern(r"(?<![^\s=;&|(])[\w.@+-]*/[\w./@+-]+")
_linking = threading.Lock()


class ExportRedirect:
    """Redirects an agent's paths from the checkout to an export of an earlier commit.

    The export is a copy of the whole repository. `root` is the agent's folder in it, and
    `checkout_root` is the same folder in the checkout. An agent with `setup` has a `private`
    folder for what it installs, and is lent none of the checkout's packages.
    """

    def __init__(self, root: Path, checkout_root: Path, private: Path | None = None) -> None:
        self._private = private
        self._root, self._checkout_root = root.resolve(), checkout_root.resolve()
        above = [self._checkout_root, *self._checkout_root.parents]
        depth = next((n for n, folder in enumerate(above) if (folder / ".git").exists()), 0)
        self._checkout_top = above[depth]
        self._export_top = [self._root, *self._root.parents][depth]
        self._resources = contextlib.ExitStack()
        self._refusal_file = self._resources.enter_context(scratch_folder()) / "refusal"

    def environment(self, env: dict[str, str]) -> dict[str, str]:
        """Return `env` with its paths redirected, and with the import hook switched on."""
        redirected = {
            name: self._redirect_paths(value) for name, value in env.items() if name != "HOME"
        }
        search = os.pathsep.join(filter(None, [str(_SITE), redirected.get("PYTHONPATH")]))
        folders = (self._checkout_top, self._export_top, self._refusal_file, self._private or "")
        settings = json.dumps([str(each) for each in folders])
        return env | redirected | {"PYTHONPATH": search, "GATE_EARLIER": settings}

    def argv(self, argv: list[str]) -> list[str]:
        """Return the command with its paths redirected.

        Without `setup`, a program in a virtual environment is the checkout's.
        """
        program, *rest = map(self._redirect_paths, argv)
        if self._private:
            return [program, *rest]
        if os.sep in program and not (self._root / program).exists():
            if not (installed := self._installed_in_checkout(argv[0])):
                raise export_error(f"{argv[0]} is not in that commit; build it with `setup`")
            program = installed
        _require_hook(" ".join([program, *rest]))
        if os.sep in program:
            with contextlib.suppress(OSError), (self._root / program).open("rb") as file:
                _require_hook(file.readline(256).decode(errors="replace"))
        return [program, *rest]

    def script(self, script: str) -> str:
        """Return a shell script with its paths redirected, as those of a command are."""

        def redirect(found: re.Match[str]) -> str:
            path = self._redirect_path(found[0])
            if not (self._private or os.path.lexists(self._root / path)):
                path = self._installed_in_checkout(found[0]) or path
            return shlex.quote(path) if path != found[0] else path

        if not self._private:
            _require_hook(script)
        return _PATH_IN_SCRIPT.sub(redirect, script)

    def share_node_modules(self) -> None:
        """Link the checkout's npm packages into the export. Workspaces link to the export's own."""
        if self._private:
            return
        with _linking:
            for folder, inner, _ in os.walk(self._export_top):
                installed = self._checkout_top / Path(folder).relative_to(self._export_top)
                if "node_modules" in inner:
                    inner.remove("node_modules")
                elif (installed / "node_modules").is_dir():
                    self._link_packages(installed / "node_modules", Path(folder, "node_modules"))

    def raise_if_refused(self) -> None:
        """Raise `AgentUnavailable` if the import hook found that the export cannot run alone."""
        if self._refusal_file.exists():
            raise export_error(self._refusal_file.read_text("utf-8", "replace"))

    def close(self) -> None:
        self._resources.close()

    def _installed_in_checkout(self, word: str) -> str | None:
        path = os.path.normpath(self._checkout_root / word)
        return path if is_installed(Path(path)) else None

    def _link_packages(self, installed: Path, target: Path) -> None:
        if target.is_symlink():
            return
        target.mkdir(exist_ok=True)
        for package in installed.iterdir():
            if package.name.startswith(("@", ".bin")) and not package.is_symlink():
                self._link_packages(package, target / package.name)
            else:
                (target / package.name).symlink_to(self._redirect_paths(str(package.resolve())))

    def _redirect_paths(self, text: str) -> str:
        """Redirect a path, a list of paths or an `--option=path` into the export."""
        option, equals, value = text.rpartition("=")
        return option + equals + os.pathsep.join(map(self._redirect_path, value.split(os.pathsep)))

    def _redirect_path(self, word: str) -> str:
        if not word.startswith(os.sep):
            return word
        # An environment's interpreter is a link that must not be followed.
        path = Path(word).resolve() if os.path.isdir(word) else Path(word)  # noqa: PTH112
        path = path.parent.resolve() / path.name
        if path.is_relative_to(self._export_top) or not path.is_relative_to(self._checkout_top):
            return word
        if not self._private and is_installed(path):
            return word
        return str(self._export_top / path.relative_to(self._checkout_top))


def _require_hook(command: str) -> None:
    if found := _IGNORES_HOOK.search(command):
        reason = f"with -{found[1]}, its imports cannot be kept out of the checkout"
        raise export_error(f"{reason}; leave that option out, or use `setup`")


def is_installed(path: Path) -> bool:
    """Return whether a path is in a virtual environment, a conda one, or `node_modules`."""
    marks = ("pyvenv.cfg", "conda-meta")
    files = (each / mark for each in (path, *path.parents) for mark in marks)
    in_environment = any(map(os.path.exists, files))  # Unlike `Path.exists`, it never raises.
    return in_environment or "node_modules" in path.parts


def export_error(reason: str) -> AgentUnavailable:
    """Return the error for an exported agent that cannot be kept to its own commit's code."""
    return AgentUnavailable(f"the earlier agent cannot run on its own code: {reason}")
