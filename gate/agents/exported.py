"""Running an earlier commit's agent from an export, without any of the checkout's code."""

import contextlib
import json
import os
from pathlib import Path

from gate.errors import AgentUnavailable
from gate.process.reaper import scratch_folder
from gate.records.protocols import Agent, Session

_SITE = Path(__file__).with_name("guest") / "site"


class ExportRedirect:
    """Redirects an agent's paths from the checkout to an export of an earlier commit.

    The export is a copy of the whole repository. `root` is the agent's folder in it, and
    `checkout_root` is the same folder in the checkout.
    """

    def __init__(self, root: Path, checkout_root: Path) -> None:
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
        settings = json.dumps(
            [str(self._checkout_top), str(self._export_top), str(self._refusal_file)]
        )
        return env | redirected | {"PYTHONPATH": search, "GATE_EARLIER": settings}

    def argv(self, argv: list[str]) -> list[str]:
        """Return the command with its paths redirected.

        A program in a virtual environment is in no commit, so the checkout's is used.
        """
        program, *rest = map(self._redirect_paths, argv)
        if os.sep in program and not (self._root / program).exists():
            program = os.path.normpath(self._checkout_root / argv[0])
            if not _is_installed(Path(program)):
                raise export_error(f"{argv[0]} is not in that commit")
        if "python" in Path(program).name and rest[:1] in (["-I"], ["-E"]):
            raise export_error(f"with {rest[0]}, its imports cannot be kept out of the checkout")
        return [program, *rest]

    def share_node_modules(self) -> None:
        """Link the checkout's npm packages into the export. Workspaces link to the export's own."""
        inside = self._root.relative_to(self._export_top)
        for folder in (inside, *inside.parents):
            installed = self._checkout_top / folder / "node_modules"
            if installed.is_dir() and not (self._export_top / folder / "node_modules").exists():
                self._link_packages(installed, self._export_top / folder / "node_modules")

    def raise_if_refused(self) -> None:
        """Raise `AgentUnavailable` if the import hook found that the export cannot run alone."""
        if self._refusal_file.exists():
            raise export_error(self._refusal_file.read_text("utf-8", "replace"))

    def close(self) -> None:
        self._resources.close()

    def _link_packages(self, installed: Path, target: Path) -> None:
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
        if _is_installed(path):
            return word
        return str(self._export_top / path.relative_to(self._checkout_top))


def _is_installed(path: Path) -> bool:
    """Return whether a path is in a virtual environment, a conda one, or `node_modules`."""
    marks = ("pyvenv.cfg", "conda-meta")
    in_environment = any((each / mark).exists() for each in (path, *path.parents) for mark in marks)
    return in_environment or "node_modules" in path.parts


def export_error(reason: str) -> AgentUnavailable:
    """Return the error for an exported agent that cannot be kept to its own commit's code."""
    return AgentUnavailable(f"the earlier agent cannot run on its own code: {reason}")


class ExportedAgent:
    """An exported agent. Once it has needed the checkout's code, all its trials are errors."""

    def __init__(self, agent: Agent, redirect: ExportRedirect) -> None:
        self._agent, self._redirect = agent, redirect

    def converse(self, session: Session) -> None:
        try:
            self._agent.converse(session)
        finally:
            self._redirect.raise_if_refused()

    def close(self) -> None:
        self._agent.close()
        self._redirect.close()
