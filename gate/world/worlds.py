"""Opening a fresh world for each trial."""

import threading
from pathlib import Path

from gate.records.case import BoundCase
from gate.records.protocols import LiveWorld
from gate.records.world import World
from gate.syntax.templates import compile_value
from gate.syntax.trees import merged
from gate.world.classes import ClassHost
from gate.world.declared import DeclaredSystem
from gate.world.live import StagedWorld, System, Toolbox
from gate.world.setting import setting_of
from gate.world.tools import WORLD_SCOPE, CompiledTool


class _Prepared:
    """The work on a world that all its trials share."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.toolbox = Toolbox.of(world.tools, python=world.python is not None)
        self.tools = {name: CompiledTool(tool) for name, tool in world.tools.items()}
        self.view = compile_value({} if world.view is None else world.view, WORLD_SCOPE)


class Worlds:
    """Safe across threads. Each world is compiled once, and its starting state is never copied."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # By identity, since hashing a world would walk its state. The entry keeps the world alive.
        self._prepared: dict[int, _Prepared] = {}
        self._hosts: dict[tuple[Path, str], ClassHost] = {}

    def open(self, case: BoundCase, seed: int) -> LiveWorld:
        """The world of an instantiated case. `finish` must be called on it."""
        world = case.world
        with self._lock:
            if id(world) not in self._prepared:
                self._prepared[id(world)] = _Prepared(world)
            prepared = self._prepared[id(world)]
        state = merged(world.state, case.case.state) if case.case.state else world.state
        setting = setting_of(case.case, world) | {"state": state}
        system: System
        if world.python is None:
            system = DeclaredSystem(prepared.tools, prepared.view, setting)
        else:
            with self._lock:
                key = (case.root, world.python)
                host = self._hosts.setdefault(key, ClassHost(*key))
            system = host.open(setting | {"seed": seed}, case.config.limits.seconds)
        return StagedWorld(system, prepared.toolbox, case.case, seed)

    def close(self) -> None:
        with self._lock:
            hosts = list(self._hosts.values())
        for host in hosts:
            host.close()
