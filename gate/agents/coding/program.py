"""Starting one version's coding agent, once it is known to be installed."""

import contextlib
import os
import shlex
import threading
from collections.abc import Iterator
from pathlib import Path

from gate.agents.coding.presets import BASE_URL, PRESETS
from gate.agents.pool import with_cause
from gate.agents.relays import RelayPool
from gate.errors import AgentUnavailable
from gate.process.confinement import NOT_FOUND, Confinement
from gate.process.containers.attached import Container
from gate.process.environment import EditEnvironment, granted
from gate.process.reaper import scratch_folder
from gate.process.worker import Worker
from gate.records.agent import INPUT_PLACEHOLDER, PRESET_PROVIDERS
from gate.records.proxy import VENDORS
from gate.records.requests import AgentVersion

_VERSION_SECONDS = 60
_OTHER_VERSION_SECONDS = 5

_versions: dict[tuple[str, str], str] = {}
"""What each program has said of its version, by image and name."""
_versions_lock = threading.Lock()


class CodingProgram:
    """One version's program. Safe across threads. The first trial pulls or builds its image."""

    def __init__(self, version: AgentVersion) -> None:
        self._config, self._agent, self._root = version.config, version.config.agent, version.root
        self.name = self._agent.cli_words[0]
        self.preset = PRESETS.get(self._agent.preset or "")
        self._resources = contextlib.ExitStack()
        self._lock = threading.Lock()
        self._relays: RelayPool | None = None
        self._version: str | AgentUnavailable | None = None

    def prepare(self) -> str:
        """Return the program's name and version. Raises `AgentUnavailable` if it cannot run."""
        with self._lock:
            if self._version is None:
                try:
                    self._version = self._open()
                except AgentUnavailable as error:
                    self._version = error
        if isinstance(self._version, AgentUnavailable):
            raise AgentUnavailable(str(self._version))
        return self._version

    def not_installed(self) -> AgentUnavailable:
        where = f"in the image {self._agent.image}" if self._agent.image else "on this machine"
        fix = "install it there, or list the repository's own script in agent.files"
        fix = f"install it there with `{self.preset.install}`" if self.preset else fix
        return AgentUnavailable(f'there is no program "{self.name}" {where}; {fix}')

    @contextlib.contextmanager
    def running(
        self, message: str, workspace: Path, home: Path, proxy: EditEnvironment, *, resumes: bool
    ) -> Iterator[Worker]:
        """Start a turn. After the block, `workspace` and `home` are as the program left them."""
        agent, preset = self._agent, self.preset
        env, words = proxy(granted(agent.variables)), agent.cli_words[1:]
        if preset:
            url = env[VENDORS[PRESET_PROVIDERS[agent.preset or ""]].url_variables[0]]
            fixed = [word.replace(BASE_URL, url) for word in preset.arguments]
            words, env = [*fixed, *words, *(preset.resume if resumes else ())], env | {**preset.env}
            (home / "input").write_text(message, "utf-8")
            for name, text in () if resumes else preset.home.items():
                (file := home / "home" / name).parent.mkdir(exist_ok=True)
                file.write_text(text, "utf-8")
        else:
            words = [word.replace(INPUT_PLACEHOLDER, message) for word in words]
        start = self._relays.start if self._relays else None
        seconds = self._config.limits.seconds
        with contextlib.ExitStack() as stack:
            process = stack.enter_context(
                self._confinement.running(
                    [self.name, *words], workspace, home, seconds=seconds, env=env, start=start
                )
            )
            if isinstance(process, Container):
                stack.callback(self._confinement.copy_back, process, workspace, home)
                if self._relays:
                    stack.enter_context(self._relays.watching(process))
            yield process

    def close(self) -> None:
        self._resources.close()

    def _open(self) -> str:
        confinement = self._confinement = Confinement(self._agent, self._root)
        try:
            with _versions_lock:
                if (key := (confinement.image, self.name)) not in _versions:
                    _versions[key] = self._ask_version()
            if confinement.engine and self._agent.proxies:
                self._relays = RelayPool(
                    self._config, confinement.engine, confinement.image, "none"
                )
                self._resources.callback(self._relays.close)
        finally:
            self._resources.callback(confinement.close)
        return _versions[key]

    def _ask_version(self) -> str:
        if os.sep in self.name and not Path(self.name).is_absolute():
            return self.name  # It is a file of the workspace.
        script = shlex.join([self.name, "--version"])
        seconds = _VERSION_SECONDS if self.preset else _OTHER_VERSION_SECONDS
        with scratch_folder() as empty:
            env = self.preset.env if self.preset else {}
            done = self._confinement.run(script, empty, seconds, env)
        if done.code in NOT_FOUND:
            raise self.not_installed()
        if self.preset and done.code != 0:
            failed = with_cause(f"`{script}` failed", done.output)
            raise AgentUnavailable(f"{failed}; install it again with `{self.preset.install}`")
        said = done.output.strip().rpartition("\n")[2][:200] if done.code == 0 else ""
        return said if self.name in said else f"{self.name} {said}".strip()
