"""The variables and the clock with which a trial starts."""

from datetime import datetime
from typing import Any

from gate.records.staging import Staging
from gate.records.world import World


def start_values(case: Staging, world: World) -> dict[str, Any]:
    """Return `vars`, plus `now` and `today` if the case or its world sets a clock."""
    now = case.now or world.now
    clock = {"now": now, "today": datetime.fromisoformat(now).date().isoformat()} if now else {}
    return {"vars": world.vars | case.vars, **clock}
