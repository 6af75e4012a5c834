"""Earlier commits: their files, and their agents where these can be run as they were."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gate.app.bench import Bench
from gate.app.lane import Contender
from gate.errors import InputError, Unmeasured
from gate.records.case import Suite
from gate.repo.checkout import Checkout, changed_files
from gate.repo.git import Snapshot
from gate.suite.load import load_suite

_USUAL_NAMES = ("gate.yaml", "gate.yml", "gate.json")


@dataclass(frozen=True, slots=True)
class Export:
    """A commit written into a temporary folder. `config` is None if it has no such gate."""

    commit: str
    top: Path
    files: Snapshot
    config: Path | None


class History:
    """Writes commits into `folder`, so that the user's checkout is never touched."""

    def __init__(self, bench: Bench, folder: Path) -> None:
        self._bench, self._checkout, self._folder = bench, bench.checkout, folder
        self._anchors: dict[str, str | None] = {}

    def resolve(self, ref: str) -> str:
        repository, fetch = self._checkout.repository, self._bench.options.fetch
        if repository is None:
            raise Unmeasured("this folder is not in a git repository")
        commit = repository.resolve(ref)
        if commit is None and fetch:
            fetch(ref)
            commit = repository.resolve(ref)
        if commit is None:
            raise Unmeasured(f"this clone has no commit {ref}; fetch it first")
        return commit

    def snapshot(self, commit: str) -> Snapshot:
        assert self._checkout.repository
        return self._checkout.without_output(self._checkout.repository.snapshot(commit))

    def export(self, commit: str) -> Export:
        assert self._checkout.repository
        files, top = self.snapshot(commit), self._folder / commit
        name = self._config_in(files)
        if name and not top.exists():
            self._checkout.repository.export(commit, top)
        return Export(commit, top, files, top / name if name else None)

    def _config_in(self, files: Snapshot) -> str | None:
        """This gate's config there. Moving or renaming it does not make a new gate."""
        here = PurePosixPath(self._checkout.name(self._bench.suite.path))
        if str(here) in files:
            return str(here)
        gone = [PurePosixPath(path) for path in files if path not in self._checkout.files]
        configs = [path for path in gone if path.name in (here.name, *_USUAL_NAMES)]
        configs.sort(
            key=lambda path: (path.parent != here.parent, path.parent.name != here.parent.name)
        )
        return str(configs[0]) if configs else None

    def load(self, export: Export, holdout_key: str | None) -> Checkout:
        """The gate of an exported commit. Raises `InputError` or `Unmeasured`."""
        assert export.config
        suite = load_suite(export.config, holdout_key=holdout_key, boundary=export.top)
        return self._checkout.of_export(suite, export.top, export.files)

    def obstacle(self, earlier: Checkout) -> str | None:
        """Why running that agent now would not be running it as it was, if so."""
        agent, now = earlier.suite.config.agent, self._bench.suite.config.agent
        box = agent.container
        if agent.kind == "http":
            return "it is a service, which the gate cannot start at another commit"
        if (
            box
            and box.image
            and not box.files
            and now.container
            and now.container.image == box.image
        ):
            return "both commits name the same image"
        if agent.kind in ("python", "command") and earlier.program.isdisjoint(earlier.files):
            return "its program is not a file of the repository"
        for path in changed_files(earlier.files, self._checkout.files):
            if earlier.is_dependency(path):
                return f"{path} has changed, and only the new dependencies are installed"
            if earlier.is_setting(path):
                return f"{path} has changed, and may set the agent's variables differently"
        return None

    def enter(self, name: str, earlier: Checkout) -> None:
        suite: Suite = earlier.suite
        stands_for = self._checkout.top / earlier.name(suite.root)
        contender = Contender(suite.config, suite.root, earlier.agent_fingerprint(), stands_for)
        self._bench.enter(name, contender)

    def anchor(self, commit: str) -> str | None:
        """The name under which that commit's agent is on the bench, or None if it cannot be run."""
        if commit not in self._anchors:
            try:
                self._anchors[commit] = self._enter_anchor(commit)
            except (InputError, Unmeasured):
                self._anchors[commit] = None
        return self._anchors[commit]

    def _enter_anchor(self, commit: str) -> str | None:
        export = self.export(self.resolve(commit))
        if export.config is None:
            return None
        earlier = self.load(export, None)
        if self.obstacle(earlier):
            return None
        fingerprint = earlier.agent_fingerprint()
        for name, contender in self._bench.sides.items():
            if name != "change" and contender.fingerprint == fingerprint:
                return name
        self.enter(commit, earlier)
        return commit
