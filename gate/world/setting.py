"""What a case and its world together say about the start of a trial."""

from datetime import datetime
from typing import Any

from gate.records.staging import Staging
from gate.records.world import World


def setting_of(case: Staging, world: World) -> dict[str, Any]:
    """`vars`, and `now` and `today` if there is a clock."""
    now = case.now or world.now
    clock = {"now": now, "today": datetime.fromisoformat(now).date().isoformat()} if now else {}
    return {"vars": world.vars | case.vars, **clock}
