"""The janitor: a script that removes a run's containers once the gate has ended.

Its argument is the value of the containers' owner label. It waits for the end of its standard
input, which the kernel closes even when the gate is killed outright. It cannot import `gate`.
"""

import contextlib
import sys
import time
from typing import Any

OWNER = "agent-gate.owner"
EXPIRES = "agent-gate.expires"


def remove(api: Any, container: str) -> None:
    """Kill a container and delete it with its volumes. It, or the engine, may be gone already."""
    # Podman's forced removal would first wait ten seconds for a graceful stop.
    with contextlib.suppress(OSError):
        api.kill(container)
    with contextlib.suppress(OSError):
        api.remove_container(container, v=True, force=True)


def sweep(api: Any, owner: str) -> None:
    """Remove the owner's containers, and expired ones whose gate and janitor were both killed."""
    with contextlib.suppress(OSError):
        for found in api.containers(all=True, filters={"label": OWNER}):
            expires = found["Labels"].get(EXPIRES, "")
            if found["Labels"][OWNER] == owner or (
                expires.isdigit() and int(expires) < time.time()
            ):
                remove(api, found["Id"])


if __name__ == "__main__":
    sys.stdin.read()
    import docker

    engine = docker.from_env().api
    sweep(engine, sys.argv[1])
    # The engine may have been creating one more when the gate died. Podman also keeps a container
    # for as long as another is in its network.
    time.sleep(3)
    sweep(engine, sys.argv[1])
