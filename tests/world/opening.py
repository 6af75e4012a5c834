"""FindingId a case to a world without a folder of files."""

from pathlib import Path

from gate.errors import Location
from gate.records.case import BoundCase, Case
from gate.records.config import Config
from gate.records.world import World
from gate.suite.worlds import with_class_tools
from gate.world.worlds import Worlds


def bound(world=None, *, root=Path(), config=None, **case):
    return BoundCase(
        id="case",
        set="scenarios",
        case=Case.model_validate({"id": "case", "input": "Hello"} | case),
        world=with_class_tools(World.model_validate(world or {}), root),
        config=Config.model_validate({"agent": {"python": "agent.py:respond"}} | (config or {})),
        root=root,
        location=Location("scenarios/cases.yaml"),
    )


def opened(world, *, seed=0, **case):
    return Worlds().open(bound(world, **case), seed)
