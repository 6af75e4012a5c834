"""Pulling and building images, and starting confined containers that do not outlive the gate."""

import contextlib
import io
import os
import re
import tarfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.errors import AgentUnavailable, Unmeasured
from gate.process.cleanup import CleanupProcess
from gate.process.containers import janitor
from gate.process.containers.attached import Container
from gate.process.environment import clean_environment
from gate.process.worker import log_tail
from gate.records.agent import DockerSettings

WORK = "/work"
PYTHON_IMAGE = "python:3.13-slim"
_DOCKER_VARIABLES = ("DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_CONFIG")
_GRACE_SECONDS = 3600
_ADVICE = {
    "option requires BuildKit|parse error.*unknown (flag|instruction)|failed to parse platform": (
        "the gate builds without BuildKit, which `RUN --mount`, `COPY --link`, here-documents and "
        "$BUILDPLATFORM need; leave them out, or build the image first and name it in `image`"
    ),
    "(^|: )(denied|unauthorized)|pull access denied|authentication required|auth credentials": (
        "if the image is private, run `docker pull` first; in a workflow, do so in an earlier "
        "step, since the action's container does not have the runner's `docker login`"
    ),
}
"""What to do about those errors of a pull or a build that match a pattern."""


class NoEngine(AgentUnavailable):
    """No engine answers at `DOCKER_HOST`, or at the usual socket."""


@dataclass(frozen=True, slots=True)
class Spec:
    """The settings of one container. Any `files` are copied into /work, and it starts there."""

    image: str
    seconds: float
    """The longest that it should be needed.

    An hour after that, any run may remove it as abandoned. The caller enforces its own deadlines.
    """
    command: Sequence[str] | None = None
    entrypoint: Sequence[str] | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes | Path] = field(default_factory=dict)
    folders: Mapping[str, Path] = field(default_factory=dict)
    """Folders to copy in, by their absolute path in the container. It starts in /work."""
    network: str = "none"
    memory_mb: int = 1024
    processes: int = 256
    user: str | None = None


class Engine:
    """A connection to the engine. Safe across threads. Raises `NoEngine` if there is none."""

    def __init__(self) -> None:
        import docker

        try:
            self._api: Any = docker.from_env(timeout=120).api
        except (docker.errors.DockerException, OSError) as error:
            where = os.environ.get("DOCKER_HOST") or "/var/run/docker.sock"
            advice = "start Docker or Podman, or set DOCKER_HOST"
            raise NoEngine(f"no container engine answers at {where}; {advice}") from error
        self._owner = os.urandom(8).hex()
        self._changed = threading.Condition()
        self._starting = 0
        self._closed = False
        self._janitor = CleanupProcess(
            ["-P", janitor.__file__, self._owner], clean_environment(_DOCKER_VARIABLES)
        )
        janitor.sweep(self._api, self._owner)

    def fetch(self, image: str) -> str:
        """Return the id of an image, pulling it if need be. Raises `AgentUnavailable`."""
        with contextlib.suppress(OSError):
            return str(self._api.inspect_image(image)["Id"])
        from docker.errors import DockerException

        what = f"could not pull {image}"
        try:
            _read_events(self._api.pull(image, stream=True, decode=True), what)
            return str(self._api.inspect_image(image)["Id"])
        except (DockerException, OSError) as error:
            raise AgentUnavailable(f"{what}: {_with_advice(_reason(error))}") from error

    def build(self, dockerfile: Path, context: Path, *, network: str | None = None) -> str:
        """Build an image and return its id. The image is kept, as the next build's cache."""
        from docker.errors import DockerException

        what = f"could not build {dockerfile.name}"
        try:
            events = self._api.build(
                str(context),
                dockerfile=str(dockerfile),
                network_mode=network,
                labels={"agent-gate": "cache"},
                forcerm=True,
                rm=True,
                decode=True,
            )
            built = [each["aux"]["ID"] for each in _read_events(events, what) if "aux" in each]
        except (DockerException, OSError) as error:
            raise AgentUnavailable(f"{what}: {_with_advice(_reason(error))}") from error
        if not built:
            raise AgentUnavailable(f"{what}: the engine returned no image id")
        return str(built[-1])

    def image_of(self, settings: DockerSettings, root: Path) -> str:
        """Return the id of the image that `settings` name or build. Paths start at `root`."""
        if settings.dockerfile is None:
            return self.fetch(settings.image or "")
        dockerfile = (root / settings.dockerfile).resolve()
        context = root / settings.context if settings.context else dockerfile.parent
        return self.build(dockerfile, context.resolve())

    def start(self, spec: Spec) -> Container:
        """Start a container and return it as a `Worker` to use and close. Raises `Unmeasured`."""
        with self._changed:
            if self._closed:
                raise Unmeasured("the run was stopped")
            self._starting += 1
        name = f"agent-gate-{os.urandom(8).hex()}"
        try:
            self._create(name, spec)
            if spec.files or spec.folders:
                self._api.put_archive(name, "/", _archive({**spec.files, **spec.folders}))
            return Container(self._api, name, spec.memory_mb)
        except OSError as error:
            janitor.remove(self._api, name)
            raise Unmeasured(f"the container could not start: {_reason(error)}") from error
        finally:
            with self._changed:
                self._starting -= 1
                self._changed.notify_all()

    def close(self) -> None:
        """Remove every container of this connection, even those in use."""
        with self._changed:
            self._closed = True
            none_starting = self._changed.wait_for(lambda: not self._starting, timeout=2)
        with contextlib.suppress(OSError):
            # Podman keeps a container for as long as another is in its network.
            for _ in range(2):
                with ThreadPoolExecutor(8) as threads:
                    for found in self._containers():
                        threads.submit(janitor.remove, self._api, found["Id"])
            if none_starting and not self._containers():
                self._janitor.cancel()
                return
        self._janitor.trigger()

    def _containers(self) -> Any:
        return self._api.containers(all=True, filters={"label": f"{janitor.OWNER}={self._owner}"})

    def _create(self, name: str, spec: Spec) -> None:
        expires = int(time.time() + spec.seconds) + _GRACE_SECONDS
        self._api.create_container(
            spec.image,
            spec.command and list(spec.command),
            name=name,
            entrypoint=spec.entrypoint and list(spec.entrypoint),
            environment=dict(spec.env),
            user=spec.user,
            working_dir=WORK if spec.files or spec.folders else None,
            stdin_open=True,
            use_config_proxy=False,
            labels={janitor.OWNER: self._owner, janitor.EXPIRES: str(expires)},
            host_config=self._api.create_host_config(
                network_mode=spec.network,
                mem_limit=spec.memory_mb << 20,
                memswap_limit=spec.memory_mb << 20,
                pids_limit=spec.processes,
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                log_config={"type": "none"},
            ),
        )


def _read_events(events: Any, what: str) -> list[dict[str, Any]]:
    """Return the events of a pull or a build, or raise `AgentUnavailable` if it failed.

    The engine reports such a failure as an event inside a successful response.
    """
    seen: list[dict[str, Any]] = []
    for event in events:
        if "error" in event:
            log = log_tail("".join(each.get("stream", "") for each in seen).strip(), 600)
            reason = _with_advice(event["error"].strip())
            raise AgentUnavailable(f"{what}: {reason}\n{log}".strip())
        seen.append(event)
    return seen


def _with_advice(reason: str) -> str:
    advice = (text for pattern, text in _ADVICE.items() if re.search(pattern, reason, re.I))
    return " ".join([reason, *(f"({text})" for text in advice)])


def _reason(error: Exception) -> str:
    return str(getattr(error, "explanation", None) or error)


def _archive(files: Mapping[str, bytes | Path]) -> bytes:
    """Return a tar archive of the files, from /work, writable by any user. Links stay links."""

    def make_writable(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.mode = 0o777 if entry.isdir() or entry.mode & 0o100 else 0o666
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return entry

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        top = tarfile.TarInfo(WORK[1:])
        top.type = tarfile.DIRTYPE
        archive.addfile(make_writable(top))
        for name, content in files.items():
            inside = str(Path(WORK, name))[1:]
            if isinstance(content, Path):
                archive.add(content, inside, filter=make_writable)
            else:
                entry = tarfile.TarInfo(inside)
                entry.size = len(content)
                archive.addfile(make_writable(entry), io.BytesIO(content))
    return buffer.getvalue()
