"""The `gate accept` commands that a report prints."""

import shlex

from gate.gating.acceptances import is_outage
from gate.records.result import Finding
from gate.repo.checkout import Checkout

_MOST_IDS = 12


def accept_command(head: Checkout, *arguments: str) -> str:
    """Return `gate accept` for this gate, in backquotes, to be run at the top of the repository."""
    name = head.name(head.suite.path)
    config = [] if name == "gate.yaml" else ["--config", name]
    return f'`{shlex.join(["gate", "accept", *config, *arguments])} --reason "why"`'


def add_accept_commands(
    head: Checkout, findings: list[Finding], *, needs_approval: bool
) -> list[Finding]:
    """Add to the help of each blocking finding the exact command that accepts it."""
    then = "and commit the file"
    then += "; it counts once someone with write access approves." if needs_approval else "."
    waive = f"To merge without measuring, run {accept_command(head, '--unmeasured')} {then}"
    named = (f for f in findings if _can_be_accepted(f) and not is_outage(f))
    ids = list(dict.fromkeys(argument for f in named for argument in _arguments(f)))
    if len(ids) > _MOST_IDS or any(each.startswith("-") for each in ids):
        ids = ["--all"]
        then = f"beside this run's result.json (name its folder with --out) {then}"
    intended = f"If this is intended, run {accept_command(head, *ids)} {then}"
    return [
        f.model_copy(update={"help": f"{f.help} {waive if is_outage(f) else intended}".strip()})
        if _can_be_accepted(f)
        else f
        for f in findings
    ]


def _arguments(finding: Finding) -> list[str]:
    if finding.kind == "renamed-tool" and finding.subject == "tools":
        # Declaring the rename, as its help says, gives a second finding with the same hash.
        return [finding.id, f"renamed_{finding.id}"]
    return [f"{finding.id}+{finding.seen}" if finding.seen else finding.id]


def _can_be_accepted(finding: Finding) -> bool:
    return finding.blocks and bool(finding.id) and not finding.awaits_approval
