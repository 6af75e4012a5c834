"""Earlier commits: their files, their suites, and their agents where these can be run."""

import contextlib
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gate.agents.exported import ExportRedirect
from gate.errors import InputError, Unmeasured
from gate.records.baseline import Baseline
from gate.records.requests import AgentVersion
from gate.repo.checkout import SUITE_FOLDERS, Checkout, changed_files
from gate.repo.dependencies import same_packages
from gate.repo.export import OUTSIDE_SPARSE, CommitWriter, ExportGap
from gate.repo.git import Snapshot, git
from gate.repo.references import folders_above
from gate.repo.workflows import same_variables
from gate.store.baseline import BASELINE_FILE
from gate.suite.load import load_suite

_USUAL_NAMES = ("gate.yaml", "gate.yml", "gate.json")
_AGENT_KEY = re.compile(r"""(?m)^agent\s*:|["']agent["']\s*:""")

log = logging.getLogger(__name__)


class ExportedCommit(NamedTuple):
    """A commit written into a temporary folder. `config` is None if it has no such gate."""

    commit: str
    top: Path
    files: Snapshot
    config: Path | None
    gaps: dict[str, ExportGap]


class History:
    """Exports commits into `folder`, so that the user's checkout is never touched.

    `fetch` brings a commit, or those of its files, that the clone lacks, if it can.
    """

    def __init__(
        self, head: Checkout, folder: Path, fetch: Callable[[str], None] | None = None
    ) -> None:
        self._head, self._folder, self._fetch = head, folder, fetch
        self._by_commit: dict[str, AgentVersion | None] = {}
        self._by_fingerprint: dict[str, AgentVersion] = {}
        self._gaps: dict[str, dict[str, ExportGap]] = {}
        self._loaded: dict[str | None, Checkout] = {None: head}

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
        with contextlib.suppress(Unmeasured):  # A partial clone may lack older trees.
            return git(self._head.top, "log", "-1", "--format=%H", "--", name).strip()
        return ""

    def changed_since(self, baseline: Baseline) -> str | None:
        """Return the baseline's commit, if the agent has changed but its fingerprint has not.

        A file's mode can change so, or a file that only `full_fingerprint` covers.
        """
        head = self._head
        if not (head.repository and head.commit) or baseline.agent != head.agent.fingerprint:
            return None
        # What was measured may have been committed only later, with the baseline.
        storing = self.last_commit_of(head.suite.root / BASELINE_FILE)
        if storing and not all(map(head.repository.resolve, head.repository.parents(storing))):
            storing = ""  # A shallow clone's oldest commit seems to add every file.
        found = None
        for ref in filter(None, [storing, baseline.commit]):
            with contextlib.suppress(Unmeasured):
                commit = self.resolve(ref)
                files = self.snapshot(commit)
                if head.full_fingerprint(files) == head.full_fingerprint():
                    return None
                if head.agent_fingerprint(files) == baseline.agent:
                    found = found or commit
        return found

    def export(self, commit: str) -> ExportedCommit:
        assert self._head.repository
        if self._fetch:
            self._fetch(commit)
        files, top = self.snapshot(commit), self._folder / commit
        name = self._config_in(commit, files)
        if name and commit not in self._gaps:
            self._gaps[commit] = CommitWriter(self._head.repository, commit, top).write()
        config = top / name if name else None
        return ExportedCommit(commit, top, files, config, self._gaps.get(commit, {}))

    def _config_in(self, commit: str, files: Snapshot) -> str | None:
        """Return the path of this gate's config among `files`, even if it has moved since."""
        here = PurePosixPath(self._head.name(self._head.suite.path))
        if str(here) in files:
            return str(here)
        gone = [PurePosixPath(path) for path in files if path not in self._head.files]
        configs = [path for path in gone if path.name in (here.name, *_USUAL_NAMES)]
        configs.sort(
            key=lambda path: (path.parent != here.parent, path.parent.name != here.parent.name)
        )
        # A config of any name may have been renamed, beside its cases.
        cases = tuple(f"{here.parent / folder}/" for folder in SUITE_FOLDERS)
        if any(path.startswith(cases) for path in files):
            beside = (path for path in gone if path.parent == here.parent)
            configs += [path for path in beside if self._names_agent(commit, path)]
        return str(configs[0]) if configs else None

    def _names_agent(self, commit: str, path: PurePosixPath) -> bool:
        """Return whether a file of that commit looks like a gate's config."""
        return path.suffix in (".yaml", ".yml", ".json") and bool(
            _AGENT_KEY.search(git(self._head.top, "cat-file", "blob", f"{commit}:{path}"))
        )

    def load(self, export: ExportedCommit, holdout_key: str | None) -> Checkout:
        """Return the gate of an exported commit. Raises `InputError` or `Unmeasured`."""
        assert export.config
        self._require_rules(export)
        head = self._head
        if head.server_scripts and not head.suite.config.agent.setup:
            # Loading starts that commit's MCP server, which may need npm packages.
            with contextlib.closing(ExportRedirect(export.top, head.top)) as redirect:
                redirect.share_node_modules()
        suite = load_suite(export.config, holdout_key=holdout_key, boundary=export.top)
        earlier = self._head.of_export(suite, export.top, export.files)
        earlier.gaps = export.gaps
        return earlier

    def _require_rules(self, export: ExportedCommit) -> None:
        """Raise `Unmeasured` if cases or records would seem not to exist, on either side."""
        head = self._head
        assert head.repository and export.config
        reasons = {path: gap.reason for path, gap in export.gaps.items()}
        reasons |= dict.fromkeys(head.repository.outside_sparse_checkout(), OUTSIDE_SPARSE)
        root = export.config.parent
        folders = [root / name for name in (*SUITE_FOLDERS, "baselines", "acceptances")]
        for path, reason in reasons.items():
            file, gap = export.top / path, export.gaps.get(path)
            if gap and gap.in_checkout_too and file.is_file():
                continue  # The loader refuses an LFS pointer if it reads one.
            is_rule = file == export.config or any(map(file.is_relative_to, folders))
            if is_rule or head.is_suite_file(path):
                raise Unmeasured(f"{path} {reason}")

    def why_not_runnable(self, earlier: Checkout) -> str | None:
        """Return why an earlier commit's agent would not run as it did then, or None."""
        agent, now = earlier.suite.config.agent, self._head.suite.config.agent
        if not agent.traits.runs_from_export:
            return "it is a service, which the gate cannot start at another commit"
        old, new = agent.container, now.container
        if old and new and old.image and not old.files and new.image == old.image:
            return "both commits name the same image"
        if reason := self._needed_gap(earlier):
            return reason
        if agent.traits.runs_local_program and not agent.traits.installs_own_packages:
            entries = earlier.referenced.paths if agent.start else earlier.program
            if {*entries, *(up for each in entries for up in folders_above(each))}.isdisjoint(
                earlier.files
            ):
                return "its program is not a file of the repository"
        changed = changed_files(earlier.files, self._head.files)
        return next(filter(None, (self._shared_change(earlier, path) for path in changed)), None)

    def _needed_gap(self, earlier: Checkout) -> str | None:
        """Return what the export lacks that its agent may need, unless the change does without."""
        for path, gap in earlier.gaps.items():
            if gap.in_checkout_too:
                is_needed = path in earlier.referenced and path not in self._head.referenced
            else:
                is_needed = earlier.concerns(path)
            if is_needed:
                return f"its {path} {gap.reason}"
        return None

    def _shared_change(self, earlier: Checkout, path: str) -> str | None:
        """Return how a changed file would reach the earlier agent too, if it would."""
        agent, head = earlier.suite.config.agent, self._head
        if earlier.may_install_program(path) or head.may_install_program(path):
            return f"{path} has changed, and may install another version of the agent's program"
        is_dependency = (
            agent.traits.uses_installed_packages
            and not agent.traits.installs_own_packages
            and (earlier.is_dependency(path) or head.is_dependency(path))
        )
        if not (is_dependency or earlier.is_setting(path)):
            return None
        before, after = earlier.read(path), head.read(path)
        if is_dependency:
            if before is None or after is None or not same_packages(path, before, after):
                return f"{path} has changed, and only the new dependencies are installed"
        elif (
            before is None
            or after is None
            or not same_variables(agent.settings_variables, before, after)
        ):
            return f"{path} has changed, and may set the agent's variables differently"
        return None

    def version_of(self, earlier: Checkout, commit: str) -> AgentVersion:
        """Return the agent of an exported commit, named after that commit."""
        self._loaded[commit] = earlier
        checkout_root = self._head.top / earlier.name(earlier.suite.root)
        return replace(earlier.agent, name=commit, commit=commit, checkout_root=checkout_root)

    def use_as_base(self, version: AgentVersion) -> AgentVersion:
        """Return `version` named "base". Any commit with the same agent will share it."""
        base = self._by_fingerprint[self._identity(version)] = replace(version, name="base")
        return base

    def _identity(self, version: AgentVersion) -> str:
        return self._loaded[version.commit].full_fingerprint()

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
        return version and self._by_fingerprint.setdefault(self._identity(version), version)

    def _export_agent(self, commit: str) -> AgentVersion | None:
        export = self.export(self.resolve(commit))
        earlier = self.load(export, None) if export.config else None
        reason = self.why_not_runnable(earlier) if earlier else "it has no gate"
        if reason or earlier is None:
            log.debug("The agent at %.12s cannot be run: %s.", commit, reason)
            return None
        return self.version_of(earlier, commit)
