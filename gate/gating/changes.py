"""What a change does to the suite and to the agent, listed for the reviewer."""

import difflib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

from gate.gating.pairing import CasePair
from gate.gating.weakening import shown
from gate.records.base import Record
from gate.records.baseline import Baseline
from gate.records.case import BoundCase, Suite
from gate.records.checks import Check
from gate.records.result import AgentChange, SuiteChange
from gate.repo.checkout import Checkout, changed_files
from gate.repo.fingerprints import Fingerprints, fingerprint_of
from gate.syntax.text import encodable

_Change = Literal["new", "edited", "removed"]
_PROSE = (".md", ".txt", ".j2", ".jinja", ".prompt")


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[_Change, str]]:
    for name in {**old, **new}:
        if name not in old or name not in new:
            yield "new" if name in new else "removed", name
        elif old[name] != new[name]:
            yield "edited", name


def suite_changes(
    base: Suite,
    change: Suite,
    pairs: Sequence[CasePair],
    fingerprints: Fingerprints,
    describe: Callable[[Check], str],
) -> Iterator[SuiteChange]:
    for pair in pairs:
        yield from _of_case(pair, fingerprints)
    old, new = (
        {fingerprints.rule(check, suite.root): check for check in suite.config.must_not}
        for suite in (base, change)
    )
    for how, rule in _differing(dict.fromkeys(old), dict.fromkeys(new)):
        check = (old | new)[rule]
        yield SuiteChange(change=how, what="must-not", name=check.says or describe(check))
    for how, name in _differing(base.config.phrases, change.config.phrases):
        yield SuiteChange(change=how, what="phrase", name=name)
    yield from _of_worlds(pairs, fingerprints)
    was, after = _settings(base.config), _settings(change.config)
    for how, name in _differing(was, after):
        detail = f"{shown(was.get(name))} to {shown(after.get(name))}"
        yield SuiteChange(change=how, what="setting", name=name, detail=detail)


def _settings(record: Record, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in record.__dict__.items():
        if isinstance(value, Record) and name not in ("agent", "world"):
            flat |= _settings(value, f"{prefix}{name}.")
        elif name == "prices":
            for model, price in value.items():
                flat[f"prices.{model}"] = [f"{of} {each}" for of, each in price.data().items()]
        elif prefix or name not in ("agent", "world", "must_not", "phrases"):
            flat[prefix + name] = value
    return flat


def _of_case(pair: CasePair, fingerprints: Fingerprints) -> Iterator[SuiteChange]:
    now, before = pair.now, pair.before
    if not (now and before):
        either = now or before
        assert either
        yield SuiteChange(change="new" if now else "removed", what="case", name=either.id)
        return
    if now.id != before.id:
        # Naming the scenario that a held-out case used to be would show what it says.
        hidden = now.set == "holdout" and before.set == "scenarios"
        detail = "was a scenario" if hidden else f"was {before.id}"
        yield SuiteChange(change="renamed", what="case", name=now.id, detail=detail)
    parts = [
        name for _, name in _differing(_parts(before, fingerprints), _parts(now, fingerprints))
    ]
    if parts:
        yield SuiteChange(change="edited", what="case", name=now.id, detail=", ".join(parts))


def _parts(case: BoundCase, fingerprints: Fingerprints) -> dict[str, Any]:
    checks = {"expect": case.case.expect, "must_not": case.case.must_not}
    rules = {
        role: [fingerprints.rule(check, case.root) for check in of] for role, of in checks.items()
    }
    return case.case.__dict__ | rules | {"id": None}


def _of_worlds(pairs: Sequence[CasePair], fingerprints: Fingerprints) -> Iterator[SuiteChange]:
    """Return the changes to worlds. Tools are named only if a scenario uses the world."""
    seen: dict[tuple[int, int, str], None] = {}
    found: dict[SuiteChange, None] = {}
    for pair in sorted(pairs, key=lambda pair: bool(pair.now and pair.now.set == "holdout")):
        now, before = pair.now, pair.before
        if not (now and before) or (key := (id(before.world), id(now.world), now.set)) in seen:
            continue
        is_open = now.set == "scenarios" or (*key[:2], "scenarios") in seen
        seen[key] = None
        if fingerprints.world(before) == fingerprints.world(now):
            continue
        tools = list(_differing(before.world.tools, now.world.tools)) if is_open else []
        found |= {SuiteChange(change=how, what="tool", name=name): None for how, name in tools}
        if not tools or fingerprint_of(before.world.state) != fingerprint_of(now.world.state):
            name = "state or code" if is_open else "of a held-out case"
            found[SuiteChange(change="edited", what="world", name=name)] = None
    return iter(found)


def baseline_changes(old: Baseline | None, new: Baseline | None) -> list[SuiteChange]:
    hows = [how for how, _ in _differing(old.cases if old else {}, new.cases if new else {})]
    if not hows:
        return []
    detail = ", ".join(f"{hows.count(how)} {how}" for how in dict.fromkeys(hows))
    how: _Change = "edited" if old and new else "new" if new else "removed"
    return [SuiteChange(change=how, what="baseline", name="entries", detail=detail)]


def agent_changes(base: Checkout, change: Checkout) -> Iterator[AgentChange]:
    old, new = base.suite.config.agent, change.suite.config.agent
    keys = [name for _, name in _differing(old.__dict__, new.__dict__)]
    if "system" in keys:
        was, after = (str(agent.system or "").splitlines() for agent in (old, new))
        lines = difflib.unified_diff(was, after, n=0)
        signs = [line[0] for line in list(lines)[2:]]
        yield AgentChange(what="prompt", detail=f"+{signs.count('+')} −{signs.count('-')} lines")
    if "model" in keys:
        yield AgentChange(
            what="model", detail=f"{old.model or old.kind} to {new.model or new.kind}"
        )
    paths = changed_files(base.agent_files(base.files), change.agent_files(change.files))
    packages = [path for path in paths if change.is_dependency(path)]
    prose = [path for path in paths if path.endswith(_PROSE) and path not in packages]
    tools = [key for key in keys if key in ("tools", "descriptions", "own_tools", "patch")]
    groups: dict[Any, list[str]] = {
        "prompt": prose,
        "tools": tools,
        "settings": [key for key in keys if key not in ("system", "model", *tools)],
        "code": [path for path in paths if path not in {*packages, *prose}],
        "dependencies": packages,
    }
    for what, names in groups.items():
        if names:
            more = f" and {len(names) - 4} more" if len(names) > 4 else ""
            yield AgentChange(what=what, detail=encodable(", ".join(names[:4])) + more)
