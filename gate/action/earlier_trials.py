"""Fetching the trials of a pull request's earlier run, so that a check can decide from them again.

A run can upload anything as its artifact, and a pull request can edit the workflow and then undo
that. So a run is trusted only if GitHub says that it was this workflow, on this branch, at a commit
that differs from the present one in nothing but acceptances. The code that wrote the artifact is
then the code that the reviewer sees. `gate check --reuse` goes on to compare agent and suite.
"""

import os
from pathlib import PurePosixPath

from gate.action.event import PullRequest
from gate.action.forks import is_fork
from gate.action.github.artifacts import ARTIFACTS, Archive, archives_of
from gate.action.github.client import GitHubError
from gate.action.github.runs import BranchRun, runs_like
from gate.action.outcome import redacted
from gate.action.settings import Settings
from gate.errors import Unmeasured
from gate.process.files import write_atomically
from gate.repo.checkout import is_record_name
from gate.store.reusable import REUSE, parse_manifest
from gate.store.run_directory import REUSED_FILES, locked
from gate.store.shards import SHARD

_MOST_RUNS = 10
_LARGEST_FILE = 512 * 2**20


def fetch_earlier_trials(settings: Settings, pull: PullRequest) -> str | None:
    """Put an earlier run's trials in the output folder. Return why that was not done, or None."""
    if is_fork(settings, pull.head.repo):
        return "a fork's run could have uploaded anything"
    try:
        files = _earlier_files(settings, pull)
    except GitHubError as failure:
        needs = "; the job needs `actions: read`" if failure.status in (403, 404) else ""
        return redacted(f"{failure}{needs}")
    except Unmeasured as error:
        return redacted(str(error))
    with locked(settings.out):
        for name, content in files.items():
            write_atomically(settings.out / name, content, durable=False)
    return None


def expects_earlier_trials(settings: Settings, base: str) -> bool:
    """Return whether this is a re-run, or the change has an acceptance."""
    clone = settings.clone
    return settings.is_rerun or any(map(_is_acceptance, clone.changed_files(base, clone.head())))


def _earlier_files(settings: Settings, pull: PullRequest) -> dict[str, bytes]:
    """Return the files of the newest run that can be trusted. Raises `Unmeasured`."""
    own = os.environ.get("GITHUB_RUN_ID", "")
    if not own.isdecimal():
        raise Unmeasured("GITHUB_RUN_ID is not set")
    runs = [
        r for r in runs_like(settings.client, int(own)) if settings.is_rerun or r.id != int(own)
    ]
    problems = []
    for run in runs[:_MOST_RUNS]:
        if problem := _why_untrusted(settings, run, pull.head.sha):
            problems.append(problem)
        elif archive := _archive_of_gate(settings, run):
            return _reused_files(archive, run)
        else:
            advice = ', which "Re-run all jobs" deletes' if run.id == int(own) else ""
            problems.append(f"run {run.id} has no artifact with this gate's trials{advice}")
    raise Unmeasured(problems[0] if problems else "this pull request has no earlier run")


def _why_untrusted(settings: Settings, run: BranchRun, head: str) -> str | None:
    try:
        changed = [] if run.commit == head else settings.clone.changed_files(run.commit, head)
    except Unmeasured:
        return f"the commit of run {run.id} could not be fetched"
    if all(map(_is_acceptance, changed)):
        return None
    return f"more than acceptances has changed since commit {run.commit[:7]}"


def _is_acceptance(path: str) -> bool:
    return is_record_name(path) and PurePosixPath(path).parent.name == "acceptances"


def _archive_of_gate(settings: Settings, run: BranchRun) -> Archive | None:
    """Return the run's newest artifact that holds a whole check of this gate, or None."""
    found: dict[str, Archive] = {}
    for archive in archives_of(settings.client, run.id, ARTIFACTS):
        manifest = parse_manifest(archive.read(REUSE) or b"")
        if manifest and manifest.gate == settings.gate and not archive.has(SHARD):
            found.setdefault(archive.name, archive)
    if len(found) > 1:
        # The jobs of a matrix can differ in ways that the gate does not see.
        raise Unmeasured(f"several jobs of run {run.id} checked this gate")
    return next(iter(found.values()), None)


def _reused_files(archive: Archive, run: BranchRun) -> dict[str, bytes]:
    files = {}
    for name in filter(archive.has, REUSED_FILES):
        if (content := archive.read(name, _LARGEST_FILE)) is None:
            raise Unmeasured(f"the artifact of run {run.id} is damaged or too large")
        files[name] = content
    return files
