"""Running an earlier commit's agent from an export, and never the checkout's code in its place."""

import contextlib
import json
import os
from pathlib import Path

from gate.errors import AgentUnavailable
from gate.process.reaper import scratch_folder
from gate.records.protocols import Agent, Session

_SITE = Path(__file__).with_name("guest") / "site"


class Export:
    """A whole repository at an earlier commit, beside the checkout that it stands for."""

    def __init__(self, root: Path, stands_for: Path) -> None:
        self._root, self._stands_for = root.resolve(), stands_for.resolve()
        above = [self._stands_for, *self._stands_for.parents]
        depth = next((n for n, folder in enumerate(above) if (folder / ".git").exists()), 0)
        self._checkout, self._top = above[depth], [self._root, *self._root.parents][depth]
        self._resources = contextlib.ExitStack()
        self._complaint = self._resources.enter_context(scratch_folder()) / "complaint"

    def environment(self, env: dict[str, str]) -> dict[str, str]:
        """`env`, leading into the export wherever it led into the checkout."""
        moved = {name: self._moved(value) for name, value in env.items() if name != "HOME"}
        search = os.pathsep.join(filter(None, [str(_SITE), moved.get("PYTHONPATH")]))
        watch = json.dumps([str(self._checkout), str(self._top), str(self._complaint)])
        return env | moved | {"PYTHONPATH": search, "GATE_EARLIER": watch}

    def argv(self, argv: list[str]) -> list[str]:
        """The same command in the export. Virtual environments are in no commit, and are shared."""
        program, *rest = map(self._moved, argv)
        if os.sep in program and not (self._root / program).exists():
            program = os.path.normpath(self._stands_for / argv[0])
            if not _is_installed(Path(program)):
                raise cannot(f"{argv[0]} is not in that commit")
        if "python" in Path(program).name and rest[:1] in (["-I"], ["-E"]):
            raise cannot(f"with {rest[0]}, its imports cannot be kept out of the checkout")
        return [program, *rest]

    def share_node_modules(self) -> None:
        """Link the checkout's installed packages, with its workspaces leading to the export's."""
        inside = self._root.relative_to(self._top)
        for folder in (inside, *inside.parents):
            installed = self._checkout / folder / "node_modules"
            if installed.is_dir() and not (self._top / folder / "node_modules").exists():
                self._link_packages(installed, self._top / folder / "node_modules")

    def require_own_code(self) -> None:
        if self._complaint.exists():
            raise cannot(self._complaint.read_text("utf-8", "replace"))

    def close(self) -> None:
        self._resources.close()

    def _link_packages(self, installed: Path, twin: Path) -> None:
        twin.mkdir(exist_ok=True)
        for package in installed.iterdir():
            if package.name.startswith(("@", ".bin")) and not package.is_symlink():
                self._link_packages(package, twin / package.name)
            else:
                (twin / package.name).symlink_to(self._moved(str(package.resolve())))

    def _moved(self, text: str) -> str:
        """A path, a list of paths or an --option=path, with the checkout's replaced."""
        option, equals, value = text.rpartition("=")
        return option + equals + os.pathsep.join(map(self._twin, value.split(os.pathsep)))

    def _twin(self, word: str) -> str:
        if not word.startswith(os.sep):
            return word
        # An environment's interpreter is a link that must not be followed.
        path = Path(word).resolve() if os.path.isdir(word) else Path(word)  # noqa: PTH112
        path = path.parent.resolve() / path.name
        if path.is_relative_to(self._top) or not path.is_relative_to(self._checkout):
            return word
        return word if _is_installed(path) else str(self._top / path.relative_to(self._checkout))


def _is_installed(path: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    in_environment = any((each / mark).exists() for each in (path, *path.parents) for mark in marks)
    return in_environment or "node_modules" in path.parts


def cannot(reason: str) -> AgentUnavailable:
    return AgentUnavailable(f"the earlier agent cannot run on its own code: {reason}")


class Watched:
    """An agent whose trials count for nothing once it has reached for the checkout's code."""

    def __init__(self, agent: Agent, export: Export) -> None:
        self._agent, self._export = agent, export

    def converse(self, session: Session) -> None:
        try:
            self._agent.converse(session)
        finally:
            self._export.require_own_code()

    def close(self) -> None:
        self._agent.close()
        self._export.close()
