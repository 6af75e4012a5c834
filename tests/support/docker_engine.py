"""A private Docker Engine, as `.ci/docker` prepared it, on a network that has only loopback.

It starts empty but for a stand-in `python:3.13-slim`, whose pip installs the lock file's wheels.
"""

import ctypes
import fcntl
import hashlib
import os
import shutil
import socket
import struct
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.engine import CACHE, unavailable, wait_until_listening
from tests.support.project import REPOSITORY

PYTHON_IMAGE = "python:3.13-slim"
_PATH = f"{os.environ['PATH']}:/usr/sbin"
_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1
_CONTAINERD = """\
version = 2
root = "{0}/containerd"
state = "{0}/state"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
grpc.address = "{0}/containerd.sock"
"""


@dataclass
class DockerEngine:
    folder: Path
    _thread: ThreadPoolExecutor

    @property
    def socket(self):
        return self.folder / "docker.sock"

    @property
    def env(self):
        return {"DOCKER_HOST": f"unix://{self.socket}", "HOME": str(self.folder), "PATH": _PATH}

    def inside(self, function, *args, **keywords):
        """Call a function whose sockets and processes are to be on the engine's host network."""
        return self._thread.submit(function, *args, **keywords).result()

    def docker(self, *args):
        return subprocess.run(
            ["docker", *map(str, args)],
            env=self.env | {"DOCKER_BUILDKIT": "0"},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )

    @contextmanager
    def serving(self, address, *argv):
        log = address.with_suffix(".log")
        with log.open("wb") as file:
            service = self.inside(subprocess.Popen, argv, env=self.env, stdout=file, stderr=file)
        with service:
            try:
                wait_until_listening(address, service, log)
                yield
            finally:
                service.terminate()


def _leave_the_network():
    """Move this thread, and whatever it starts, to a new network with only loopback."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        unavailable(f"no network namespace can be made: {os.strerror(ctypes.get_errno())}")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


@pytest.fixture(scope="session")
def docker_engine():
    with running_engine() as engine:
        yield engine


@contextmanager
def running_engine():
    lock = hashlib.sha256((REPOSITORY / "requirements.lock").read_bytes()).hexdigest()[:12]
    archive = CACHE / f"docker/python-{lock}.tar"
    if not shutil.which("dockerd", path=_PATH) or not archive.exists():
        unavailable("Docker Engine or this lock file's base image is missing: run .ci/docker")
    if os.geteuid() != 0:
        unavailable("Docker Engine needs root")
    with ExitStack() as stack:
        # Not pytest's own folder, whose path can be too long for a socket.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="docker-")))
        # On disk, waiting for layers to be synced and removed takes much of the tests' time.
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=700", "docker", folder]).returncode:
            unavailable("Docker Engine's storage cannot be mounted")
        stack.callback(subprocess.run, ["umount", "--recursive", "--lazy", folder], check=True)
        engine = DockerEngine(folder, stack.enter_context(ThreadPoolExecutor(1)))
        engine.inside(_leave_the_network)
        settings, runtime = folder / "containerd.toml", folder / "containerd.sock"
        settings.write_text(_CONTAINERD.format(folder), encoding="utf-8")
        (folder / "daemon.json").write_text("{}", encoding="utf-8")
        stack.enter_context(engine.serving(runtime, "containerd", f"--config={settings}"))
        daemon = engine.serving(
            engine.socket,
            *("dockerd", f"--host=unix://{engine.socket}", f"--containerd={runtime}"),
            *("--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"),
            *("--bridge=none", f"--config-file={folder}/daemon.json", f"--pidfile={folder}/pid"),
            *(f"--data-root={folder}/data", f"--exec-root={folder}/exec"),
        )
        stack.enter_context(daemon)
        path = "ENV PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
        imported = engine.docker("import", "--change", path, archive, PYTHON_IMAGE)
        assert imported.returncode == 0, imported.stderr
        yield engine
