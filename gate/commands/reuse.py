"""`gate check --reuse`: whether the trials in the output folder may be used for this check."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gate import __version__
from gate.errors import Unmeasured
from gate.gating.opened import ANY_SOURCE, PathHashes, agent_hash, runs_python
from gate.gating.skipping import unseen_readers
from gate.repo.checkout import Checkout
from gate.repo.fingerprints import fingerprint_of
from gate.repo.git import Repository, git
from gate.store.opened import OPENED, read_opened
from gate.store.reusable import ReuseManifest, read_manifest
from gate.store.run_directory import REUSED_FILES
from gate.syntax.wording import listed

if TYPE_CHECKING:
    from gate.gating.plan import Plan


class EarlierRun(NamedTuple):
    """The check that an output folder holds, or else why its trials cannot be used."""

    manifest: ReuseManifest | None = None
    problem: str = ""


def find_earlier_run(out: Path, head: Checkout, setting: str) -> EarlierRun:
    """Return the last check in `out`, if it can be trusted and ran the same agent in the same way.

    `setting` is a hash of what shapes the trials outside the repository.
    """
    if _is_from_repository(out):
        return EarlierRun(
            problem="the output folder's files are committed, so anyone may have written them"
        )
    manifest = read_manifest(out)
    if manifest is None or ((out / OPENED).exists() and not read_opened(out)):
        problem = "the output folder holds no readable run of `gate check`"
    elif manifest.release != __version__:
        problem = "another release of Agent Gate ran them"
    elif manifest.gate != head.name(head.suite.path):
        problem = "they are another gate's"
    elif head.suite.config.agent.traits.changes_outside_git:
        problem = "a service without `start` can change unseen"
    elif manifest.agent != _agent_hash(head):
        problem = "the agent has changed"
    elif changed := PathHashes(head).outdated(read_opened(out)):
        problem = f"files that they opened have changed: {listed(changed)}"
    elif manifest.environment != _environment_hash(head, setting):
        problem = "the agent's variables, or the use of `--reveal`, have changed"
    else:
        return EarlierRun(manifest)
    return EarlierRun(problem=problem)


def manifest_of(plan: Plan, setting: str, started: str) -> ReuseManifest:
    head = plan.head
    return ReuseManifest(
        release=__version__,
        gate=head.name(head.suite.path),
        started=started,
        seed=plan.seed,
        environment=_environment_hash(head, setting),
        agent=_agent_hash(head),
        suite=_suite_hash(plan),
        base=agent_hash(plan.base, plan.baseline) if plan.base and plan.base_agent else "",
        files=PathHashes(head).of(ANY_SOURCE) or "",
    )


def difference(then: ReuseManifest, now: ReuseManifest, *, fixed_seed: bool) -> str:
    """Return why a run that `find_earlier_run` found does not fit a plan, or an empty string."""
    if then.suite != now.suite:
        return "the suite has changed"
    if then.base != now.base:
        # Old trials of the change beside new ones of the base would count drift as the change's.
        return "they were compared with another agent on the base"
    return (
        "they drew their values from another seed" if fixed_seed and then.seed != now.seed else ""
    )


def passed_over_since(then: ReuseManifest, head: Checkout) -> list[str]:
    """Return a note if files have changed that the agent is not known to read, and yet may."""
    same = then.files == (PathHashes(head).of(ANY_SOURCE) or "")
    if same or not any(map(runs_python, head.suite.cases)):
        return []
    return [
        "Files have changed since then that no Python code opened. The gate cannot know whether a "
        "child process, compiled code or a service reads them. If so, add them to `watch`."
    ]


def _agent_hash(head: Checkout) -> str:
    """Return a hash of the agent's files, or of all files if the gate cannot see what is read."""
    unseen = unseen_readers(head) and PathHashes(head).of(ANY_SOURCE)
    return fingerprint_of([head.agent.fingerprint, head.agent.full_fingerprint, unseen])


def _suite_hash(plan: Plan) -> str:
    """Return a hash of all that plays, scores and stores the trials. The policy only reads them."""
    config, fingerprint = plan.head.suite.config, plan.head.fingerprints.case
    cases = {
        each.key: [fingerprint(each.case), each.case.set, dict(each.renamed_tools)]
        for each in plan.cases
    }
    shared = [config.judge, config.user, config.sandbox, config.prices, plan.recipients]
    return fingerprint_of([cases, shared])


def _environment_hash(head: Checkout, setting: str) -> str:
    """Return a hash that is slow to guess, since a variable may be a password."""
    salt = head.agent.fingerprint.encode()
    return hashlib.scrypt(setting.encode(), salt=salt, n=2**12, r=8, p=1, dklen=4).hex()


def _is_from_repository(out: Path) -> bool:
    """Return whether git may have put the trials there, as it would for a pull request."""
    files = [out.resolve() / name for name in REUSED_FILES]
    if any(file.is_symlink() for file in files):
        return True
    if (repository := Repository.around(out)) is None:
        return False
    names = [f":(literal,icase){file.relative_to(repository.top)}" for file in files]
    try:
        return bool(git(repository.top, "ls-files", "--", *names))
    except Unmeasured:
        return True
