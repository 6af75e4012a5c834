"""`gate accept`: record that findings are intended. No trial is run."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.errors import InputError, Problem, did_you_mean
from gate.gating.acceptances import is_outage, today
from gate.gating.finding_ids import FindingId, SeenFault, split_argument
from gate.gating.opened import agent_hash
from gate.process.environment import holdout_key
from gate.records.acceptance import Acceptance, Accepted
from gate.records.result import Finding, Result
from gate.repo.checkout import Checkout
from gate.store.acceptances import write_acceptance
from gate.store.baseline import read_baseline
from gate.store.runs import read_result
from gate.suite.load import config_path, load_suite

_WAIVER_DAYS = 7
_OF_AGENT = ("violation", "regression", "failure", "slip", "growth")


@dataclass(frozen=True, kw_only=True)
class AcceptOptions:
    config: Path
    out: Path
    names: Sequence[str]
    """Cases, subjects or kinds in the last result; or findings' ids, which need no result."""
    reason: str
    everything: bool = False
    until: datetime.date | None = None
    across_cases: bool = False
    unmeasured: bool = False


def accept(options: AcceptOptions) -> tuple[Path, Acceptance]:
    """Write an acceptance. Return its file and its record."""
    root = config_path(options.config).parent
    _check_usage(options)
    needs_result = options.everything or not all(
        FindingId.parse(split_argument(name)[0]) for name in options.names
    )
    result = _last_check(options.out, required=needs_result)
    blocking = _blocking(result) if result else []
    chosen = [item for name in options.names for item in _named(name, blocking)]
    if options.everything:
        chosen += [_item(f) for f in blocking if not is_outage(f)]
    if options.across_cases:
        chosen = [item for item in chosen if "@violation." in item.id]
    if not chosen and not options.unmeasured:
        what = "violation" if options.across_cases else "finding"
        advice = "errors are waived with --unmeasured" if blocking else "nothing blocks it"
        raise _refusal(f"the last check has no such {what} to accept", advice)
    if not options.across_cases:
        chosen = _tied_to_agent(chosen, options)
    seen = result is not None and {item.id for item in chosen} <= {f.id for f in blocking}
    short = today() + datetime.timedelta(days=_WAIVER_DAYS) if options.unmeasured else None
    acceptance = Acceptance(
        reason=options.reason.strip(),
        date=today(),
        until=options.until or (None if chosen else short),
        findings=list({item.id: item for item in chosen}.values()),
        across_cases=options.across_cases,
        unmeasured=options.unmeasured,
        agent=result.agent if result and seen else None,
    )
    return write_acceptance(root, acceptance), acceptance


def _tied_to_agent(chosen: list[Accepted], options: AcceptOptions) -> list[Accepted]:
    """Tie to the working tree's agent each fault of which only the id is known."""
    ids = {item.id: FindingId.parse(item.id) for item in chosen if not item.seen}
    bare = {name for name, found in ids.items() if found and found.kind in _OF_AGENT}
    if not bare:
        return chosen
    suite = load_suite(options.config, holdout_key=holdout_key())
    agent = agent_hash(Checkout(suite, [options.out]), read_baseline(suite.root))
    seen = {"seen": str(SeenFault.of_size(agent, None))}
    return [item.model_copy(update=seen) if item.id in bare else item for item in chosen]


def _check_usage(options: AcceptOptions) -> None:
    if not (options.names or options.everything or options.unmeasured):
        raise _refusal("nothing is named", "give cases or findings, or --all, or --unmeasured")
    if not options.reason.strip():
        raise _refusal("the reason is empty", "say why, for the reviewer")
    if options.across_cases and not options.until:
        raise _refusal("an acceptance across cases has to end", "add --until YYYY-MM-DD")
    if options.until and options.until < today():
        raise _refusal(f"{options.until} has passed", "give --until a later date")


def _last_check(out: Path, *, required: bool) -> Result | None:
    if not required and not (out / "result.json").is_file():
        return None
    result = read_result(out)
    if result.command in ("check", "baseline"):
        return result
    if required:
        raise _refusal(f"the last run was `gate {result.command}`", "run `gate check` first")
    return None


def _blocking(result: Result) -> list[Finding]:
    """Return the blocking findings, without any held-out text that --reveal put into them."""
    held = {case.id for case in result.cases if case.set == "holdout"}
    return [
        finding.model_copy(update={"rule": "", "detail": ""}) if finding.case in held else finding
        for finding in result.findings
        if finding.blocks and finding.id
    ]


def _named(argument: str, blocking: list[Finding]) -> list[Accepted]:
    name, seen = split_argument(argument)
    if seen:
        # What the pasted command saw counts, and not what a local run happened to see.
        notes = (_item(finding).note for finding in blocking if finding.id == name)
        return [Accepted(id=name, seen=seen, note=next(notes, ""))]
    found = [f for f in blocking if name in (f.id, f.case, f.subject)]
    found = found or [f for f in blocking if name == f.kind]
    if found:
        return [_item(finding) for finding in found]
    if FindingId.parse(name):
        return [Accepted(id=name)]
    known = {finding.case or finding.subject or finding.kind for finding in blocking}
    advice = did_you_mean(name, known) or "nothing blocks it"
    raise _refusal(f'nothing named "{name}" blocks the last check', advice)


def _item(finding: Finding) -> Accepted:
    words = finding.rule if finding.kind == "violation" else f"{finding.message} {finding.rule}"
    return Accepted(id=finding.id, note=words.strip() or finding.message, seen=finding.seen)


def _refusal(message: str, advice: str) -> InputError:
    return InputError(Problem("cannot-accept", message, advice))
