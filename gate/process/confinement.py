"""Running commands where an agent's config allows them: in its `image`, or on this machine."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.errors import AgentUnavailable, Unmeasured
from gate.process.containers.attached import Container
from gate.process.containers.engine import WORK, Engine, Spec
from gate.process.environment import clean_environment, with_gate_python
from gate.process.reaper import scratch_folder
from gate.process.worker import STDERR_KEPT, Worker, WorkerDied, log_tail
from gate.records.agent import NOT_CONFINED, AgentConfig

NOT_FOUND = (126, 127)
"""The exit codes of a shell that could not find or start a program."""
OWN_FOLDER = "/gate"
"""Where a container has the folder of `throwaway_home`."""

_MEMORY_MB = 4096
_PROCESSES = 1024
# The outer shell gives the command its input, and keeps the output open until the command ends.
_WITH_INPUT = ["/bin/sh", "-c", 'input=$1; shift; "$@" < "$input"; exit $?', "sh"]
_SCRIPT = ["/bin/sh", "-c", 'exec "$(command -v bash || echo /bin/sh)" -ec "$0" 2>&1']
# The copied repository belongs to root, and git refuses it if the image has another user.
_SAFE_FOR_GIT = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "safe.directory",
    "GIT_CONFIG_VALUE_0": WORK,
}

_images: dict[tuple[str | None, Path], str] = {}
"""The ids of the images that this run has pulled or built."""
_images_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class ScriptResult:
    """How a script ended."""

    code: int | None
    """Its exit code, or None if its time ran out."""
    output: str
    """The end of its standard output and error. A cut is marked."""


def run_confined(
    script: str, folder: Path, agent: AgentConfig, root: Path, seconds: float
) -> ScriptResult:
    """Run a shell script in `folder`, with a throwaway home and none of the agent's variables.

    With `agent.image`, it runs in a container that has no network and a copy of the folder, so the
    folder does not change. With `agent.unconfined`, it runs in the folder itself. `root` is the
    folder of gate.yaml. Raises `Unmeasured` if the script could not be run.
    """
    with contextlib.closing(Confinement(agent, root)) as confinement:
        return confinement.run(script, folder, seconds, {})


@contextlib.contextmanager
def throwaway_home() -> Iterator[Path]:
    """Yield a folder for `Confinement.running`, which holds `home`, `tmp` and an empty `input`."""
    with scratch_folder() as folder:
        (folder / "home").mkdir()
        (folder / "tmp").mkdir()
        (folder / "input").touch()
        yield folder


class Confinement:
    """Starts commands for one agent. Safe across threads. Raises `AgentUnavailable` if it cannot.

    Folders are copied into a container, and never mounted. So the engine may be outside the gate's
    own container, and no file on this machine comes to belong to the container's user.
    """

    def __init__(self, agent: AgentConfig, root: Path) -> None:
        self.engine: Engine | None = None
        self.image = ""
        self._running: set[Worker] = set()
        self._closed = False
        if settings := agent.confinement:
            self.engine = Engine()
            try:
                with _images_lock:
                    if (key := (agent.image, root)) not in _images:
                        _images[key] = self.engine.image_of(settings, root)
            except AgentUnavailable:
                self.engine.close()
                raise
            self.image = _images[key]
        elif not agent.unconfined:
            raise AgentUnavailable(NOT_CONFINED)

    def run(
        self, script: str, folder: Path, seconds: float, env: Mapping[str, str]
    ) -> ScriptResult:
        """Run a shell script to its end, or until its time is up."""
        with (
            throwaway_home() as home,
            self.running([*_SCRIPT, script], folder, home, seconds=seconds, env=env) as process,
        ):
            deadline, output = time.monotonic() + seconds, b""
            try:
                while True:
                    output = (output + process.receive_bytes(deadline))[-4 * (STDERR_KEPT + 1) :]
            except TimeoutError:
                code = None
            except WorkerDied as death:
                if (code := death.code) is None:
                    raise Unmeasured(f"the script {death}") from None
        return ScriptResult(code, log_tail(output.decode(errors="replace")).rstrip("\n"))

    @contextlib.contextmanager
    def running(
        self,
        argv: Sequence[str],
        folder: Path,
        home: Path,
        *,
        seconds: float,
        env: Mapping[str, str],
        start: Callable[[Spec], Container] | None = None,
    ) -> Iterator[Worker]:
        """Start a command in `folder`, and end it and all that it started after the block.

        `home` comes from `throwaway_home`, and its `input` is the command's standard input.
        `start` starts a container in place of the engine, which gives it no network.
        """
        own = OWN_FOLDER if self.engine else str(home)
        argv = [*_WITH_INPUT, f"{own}/input", *argv]
        env = {**env, "HOME": f"{own}/home", "TMPDIR": f"{own}/tmp"}
        if self.engine:
            spec = Spec(
                self.image,
                seconds,
                entrypoint=argv[:1],
                command=argv[1:],
                env={"PYTHONDONTWRITEBYTECODE": "1", **_SAFE_FOR_GIT, **env},
                folders={WORK: folder, OWN_FOLDER: home},
                memory_mb=_MEMORY_MB,
                processes=_PROCESSES,
            )
            process: Worker = (start or self.engine.start)(spec)
        else:
            try:
                process = Worker(argv, folder, with_gate_python(clean_environment()) | env)
            except WorkerDied as error:
                raise Unmeasured(str(error)) from None
        self._running.add(process)
        try:
            if self._closed:
                process.kill()
            yield process
        finally:
            self._running.discard(process)
            process.close()
            if self._closed:
                raise Unmeasured("the run was stopped")

    def copy_back(self, container: Container, folder: Path, home: Path) -> None:
        """Stop a container of `running`, and make both folders what they are in it."""
        container.copy_out({WORK: folder, f"{OWN_FOLDER}/home": home / "home"})

    def close(self) -> None:
        """End every command that is running."""
        self._closed = True
        for process in list(self._running):
            process.kill()
        if self.engine:
            self.engine.close()
