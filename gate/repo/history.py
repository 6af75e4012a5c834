"""Earlier commits: their files, their suites, and their agents where these can be run."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from gate.errors import InputError, Unmeasured
from gate.records.requests import AgentVersion
from gate.repo.checkout import Checkout, changed_files
from gate.repo.git import Snapshot, git
from gate.suite.load import load_suite

_USUAL_NAMES = ("gate.yaml", "gate.yml", "gate.json")

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ExportedCommit:
    """A commit written into a temporary folder. `config` is None if it has no such gate."""

    commit: str
    top: Path
    files: Snapshot
    config: Path | None


class History:
    """Exports commits into `folder`, so that the user's checkout is never touched.

    `fetch` brings a commit that the clone lacks, if it can.
    """

    def __init__(
        self, head: Checkout, folder: Path, fetch: Callable[[str], None] | None = None
    ) -> None:
        self._head, self._folder, self._fetch = head, folder, fetch
        self._by_commit: dict[str, AgentVersion | None] = {}
        self._by_fingerprint: dict[str, AgentVersion] = {}

    def resolve(self, ref: str) -> str:
        """Return the commit that `ref` names. Raises `Unmeasured` if the clone cannot get it."""
        repository = self._head.repository
        if repository is None:
            raise Unmeasured("this folder is not in a git repository")
        commit = repository.resolve(ref)
        if commit is None and self._fetch:
            self._fetch(ref)
            commit = repository.resolve(ref)
        if commit is None:
            raise Unmeasured(f"this clone has no commit {ref}; fetch it first")
        return commit

    def snapshot(self, commit: str) -> Snapshot:
        assert self._head.repository
        return self._head.without_output(self._head.repository.snapshot(commit))

    def last_commit_of(self, file: Path) -> str:
        """Return the last commit that changed `file`, or an empty string."""
        name = f":(literal){self._head.name(file)}"
        return git(self._head.top, "log", "-1", "--format=%H", "--", name).strip()

    def export(self, commit: str) -> ExportedCommit:
        assert self._head.repository
        files, top = self.snapshot(commit), self._folder / commit
        name = self._config_in(files)
        if name and not top.exists():
            self._head.repository.export(commit, top)
        return ExportedCommit(commit, top, files, top / name if name else None)

    def _config_in(self, files: Snapshot) -> str | None:
        """Return the path of this gate's config among `files`, even if it has moved since."""
        here = PurePosixPath(self._head.name(self._head.suite.path))
        if str(here) in files:
            return str(here)
        gone = [PurePosixPath(path) for path in files if path not in self._head.files]
        configs = [path for path in gone if path.name in (here.name, *_USUAL_NAMES)]
        configs.sort(
            key=lambda path: (path.parent != here.parent, path.parent.name != here.parent.name)
        )
        return str(configs[0]) if configs else None

    def load(self, export: ExportedCommit, holdout_key: str | None) -> Checkout:
        """Return the gate of an exported commit. Raises `InputError` or `Unmeasured`."""
        assert export.config
        suite = load_suite(export.config, holdout_key=holdout_key, boundary=export.top)
        return self._head.of_export(suite, export.top, export.files)

    def why_not_runnable(self, earlier: Checkout) -> str | None:
        """Return why an earlier commit's agent would not run as it did then, or None."""
        agent, now = earlier.suite.config.agent, self._head.suite.config.agent
        if not agent.traits.runs_from_export:
            return "it is a service, which the gate cannot start at another commit"
        old, new = agent.container, now.container
        if old and new and old.image and not old.files and new.image == old.image:
            return "both commits name the same image"
        if agent.traits.runs_local_program and earlier.program.isdisjoint(earlier.files):
            return "its program is not a file of the repository"
        for path in changed_files(earlier.files, self._head.files):
            if earlier.is_dependency(path):
                return f"{path} has changed, and only the new dependencies are installed"
            if earlier.is_setting(path):
                return f"{path} has changed, and may set the agent's variables differently"
        return None

    def version_of(self, earlier: Checkout, commit: str) -> AgentVersion:
        """Return the agent of an exported commit, named after that commit."""
        checkout_root = self._head.top / earlier.name(earlier.suite.root)
        return replace(earlier.agent, name=commit, commit=commit, checkout_root=checkout_root)

    def use_as_base(self, version: AgentVersion) -> AgentVersion:
        """Return `version` named "base". Any commit with the same agent will share it."""
        base = self._by_fingerprint[version.fingerprint] = replace(version, name="base")
        return base

    def agent_at(self, commit: str) -> AgentVersion | None:
        """Return that commit's agent, exporting it on first use, or None if it cannot be run."""
        if commit not in self._by_commit:
            try:
                self._by_commit[commit] = self._export_agent(commit)
            except (InputError, Unmeasured):
                # The error is left out, since it could quote that commit's cases.
                log.debug("The agent at %.12s cannot be run: its gate cannot be read.", commit)
                self._by_commit[commit] = None
        version = self._by_commit[commit]
        return version and self._by_fingerprint.setdefault(version.fingerprint, version)

    def _export_agent(self, commit: str) -> AgentVersion | None:
        export = self.export(self.resolve(commit))
        earlier = self.load(export, None) if export.config else None
        reason = self.why_not_runnable(earlier) if earlier else "it has no gate"
        if reason or earlier is None:
            log.debug("The agent at %.12s cannot be run: %s.", commit, reason)
            return None
        return self.version_of(earlier, commit)
