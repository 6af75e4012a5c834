"""Opening a fresh world for each trial."""

import threading
from pathlib import Path

from gate.records.case import BoundCase
from gate.records.protocols import LiveWorld
from gate.records.world import World
from gate.syntax.templates import compile_value
from gate.syntax.trees import merged
from gate.world.classes import ClassHost
from gate.world.declared import DeclaredBackend
from gate.world.live import CaseWorld, Toolbox, WorldBackend
from gate.world.start import start_values
from gate.world.tools import WORLD_SCOPE, CompiledTool
from gate.world.workspace.fresh import Workspaces


class _CompiledWorld:
    """A world with its tools and view compiled, shared by all its trials."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.toolbox = Toolbox.of(world.tools, runs_code=world.runs_code)
        self.tools = {name: CompiledTool(tool) for name, tool in world.tools.items()}
        self.view = compile_value({} if world.view is None else world.view, WORLD_SCOPE)


class Worlds:
    """A thread-safe source of fresh worlds.

    Each world is compiled once, and its starting state is never copied.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # By identity, since hashing a world would walk its state. The entry keeps the world alive.
        self._compiled: dict[int, _CompiledWorld] = {}
        self._hosts: dict[tuple[Path, str], ClassHost] = {}
        self.workspaces = Workspaces()

    def open(self, case: BoundCase, seed: int) -> LiveWorld:
        """Return a fresh world for an instantiated case. The caller must call its `finish`."""
        world = case.world
        with self._lock:
            if id(world) not in self._compiled:
                self._compiled[id(world)] = _CompiledWorld(world)
            compiled = self._compiled[id(world)]
        state = merged(world.state, case.case.state) if case.case.state else world.state
        start = start_values(case.case, world) | {"state": state}
        backend: WorldBackend
        if world.mcp:
            from gate.world.servers import ServerBackend

            backend = ServerBackend(world.mcp, case.root, case.config.limits.seconds)
        elif world.python is None:
            backend = DeclaredBackend(compiled.tools, compiled.view, start)
        else:
            with self._lock:
                key = (case.root, world.python)
                host = self._hosts.setdefault(key, ClassHost(*key))
            backend = host.open(start | {"seed": seed}, case.config.limits.seconds)
        return CaseWorld(backend, compiled.toolbox, case.case, seed)

    def close(self) -> None:
        with self._lock:
            hosts = list(self._hosts.values())
        for host in hosts:
            host.close()
        self.workspaces.scratch.wait()
