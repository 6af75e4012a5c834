"""Noticing a renamed tool that `renamed_tools` does not declare."""

import json
from collections.abc import Iterator, Sequence

from gate.gating.finding_ids import FindingId, content_hash
from gate.gating.pairing import CasePair
from gate.records.case import BoundCase
from gate.records.config import Config
from gate.records.result import Finding


def undeclared_rename(pairs: Sequence[CasePair], config: Config) -> Finding | None:
    """Return a finding if a tool is gone and an equal one has appeared under another name."""
    worlds = {
        (id(pair.before.world), id(pair.now.world)): (pair.before, pair.now)
        for pair in pairs
        # A tool that only held-out cases have may not be named.
        if pair.before and pair.now and pair.before.set == pair.now.set == "scenarios"
    }
    renamed = {
        old: new
        for before, now in worlds.values()
        for old, new in _renames(before, now)
        if old not in config.renamed_tools
    }
    if not renamed:
        return None
    names = ", ".join(f"{old} to {new}" for old, new in renamed.items())
    return Finding(
        kind="renamed-tool",
        subject="tools",
        blocks=True,
        id=str(FindingId("tools", "renamed-tool", content_hash(renamed))),
        message=f"A tool seems to be renamed, {names}, but the base's cases use the old name.",
        help=f"Add `renamed_tools: {json.dumps(renamed, ensure_ascii=False)}` to the config, and "
        "the base's checks will follow it.",
    )


def _renames(before: BoundCase, now: BoundCase) -> Iterator[tuple[str, str]]:
    old, new = before.world.tools, now.world.tools
    gone = [name for name in old if name not in new]
    added = [name for name in new if name not in old]
    for name in gone:
        # A lone replacement may have been reworded too, so only its parameters must be the same.
        is_lone = len(gone) == len(added) == 1
        same = [
            other
            for other in added
            if (new[other].parameters, new[other].writing)
            == (old[name].parameters, old[name].writing)
            and (is_lone or new[other] == old[name])
        ]
        if len(same) == 1:
            yield name, same[0]
    own, own_now = (set(case.config.agent.own_tools) for case in (before, now))
    if len(own - own_now) == len(own_now - own) == 1:
        yield (own - own_now).pop(), (own_now - own).pop()
