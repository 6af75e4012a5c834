"""A real container engine on a private socket: Podman, as `.ci/engine` prepared it.

Import the fixture where it is needed: `from tests.support.engine import engine`.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

BASE_IMAGE = "localhost/gate-base:test"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agent-gate"

# A test that names a missing image must fail here, and not ask a registry for it.
_NO_REGISTRIES = "".join(
    f'[[registry]]\nlocation = "{name}"\nblocked = true\n' for name in ("localhost", "docker.io")
)


def unavailable(reason):
    """Skip the test, or fail it where everything is meant to be installed."""
    if os.environ.get("GATE_REQUIRE_ALL") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@dataclass
class Engine:
    """Its storage is shared with other test processes, so find your containers by label."""

    folder: Path
    base_image: str = BASE_IMAGE

    @property
    def socket(self):
        return self.folder / "engine.sock"

    @property
    def env(self):
        return {"DOCKER_HOST": f"unix://{self.socket}"}

    def client(self):
        """A client of the docker SDK, as a context manager."""
        import docker

        return closing(docker.DockerClient(base_url=self.env["DOCKER_HOST"], timeout=300))

    def podman(self, *args):
        return subprocess.run(
            ["podman", *map(str, args)],
            cwd=self.folder,  # conmon leaves a file in it when a container runs out of memory
            env=self.settings,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )

    @property
    def settings(self):
        return {
            **{
                name: os.environ[name] for name in ("HOME", "XDG_RUNTIME_DIR") if name in os.environ
            },
            "PATH": f"{os.environ['PATH']}:/usr/sbin",
            "CONTAINERS_CONF": str(CACHE / "engine/containers.conf"),
            "CONTAINERS_STORAGE_CONF": str(CACHE / "engine/storage.conf"),
            "CONTAINERS_REGISTRIES_CONF": str(self.folder / "registries.conf"),
        }


def wait_until_listening(address, service, log):
    while service.poll() is None:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(address)) == 0:
                return
        time.sleep(0.05)
    pytest.fail(f"the engine did not start:\n{log.read_text('utf-8')}")


@pytest.fixture(scope="session")
def engine():
    if not shutil.which("podman") or not (CACHE / "engine/storage.conf").exists():
        unavailable("there is no container engine: .ci/engine installs one")
    # Not pytest's own folder, whose path can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="engine-") as folder:
        engine = Engine(Path(folder))
        (engine.folder / "registries.conf").write_text(_NO_REGISTRIES, encoding="utf-8")
        if engine.podman("image", "exists", BASE_IMAGE).returncode:
            unavailable("the stand-in base image is missing: .ci/engine builds it")
        argv = ["podman", "system", "service", "--time", "0", engine.env["DOCKER_HOST"]]
        with (
            (engine.folder / "log").open("wb") as log,
            subprocess.Popen(
                argv, cwd=folder, env=engine.settings, stdout=log, stderr=log
            ) as service,
        ):
            try:
                wait_until_listening(engine.socket, service, engine.folder / "log")
                yield engine
            finally:
                service.kill()
