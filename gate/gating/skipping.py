"""Whether a check can pass without a trial, and what it then has to say."""

from gate.gating.opened import (
    ANY_SOURCE,
    PathHashes,
    knows_opened_files,
    runs_python,
    without_held_out_name,
)
from gate.records.baseline import Baseline
from gate.repo.checkout import Checkout
from gate.repo.git import Snapshot
from gate.syntax.wording import listed

_MOST_NAMED = 20


def why_skipped(head: Checkout, changed: list[str]) -> str | None:
    """Return why the run can be skipped, as far as the config says, or None."""
    config = head.suite.config
    if changed and all(map(head.is_record, changed)):
        return "Only the baseline or acceptances changed."
    if (
        not config.watch
        or config.agent.traits.changes_outside_git
        or head.watched.unmatched_entries()
    ):
        return None
    if any(map(head.concerns, changed)):
        return None
    return "Not affected: the watched files and the suite are the same as on the base."


def why_run_anyway(head: Checkout, base: Snapshot, baseline: Baseline | None) -> str | None:
    """Return why Python code may read a file that `why_skipped` passes over, or None.

    `baseline` is the base's. The agent's fingerprint and the cases are the same on both sides.
    """
    cases = [case for case in head.suite.cases if runs_python(case)]
    if not cases:
        return None
    before, now = PathHashes(head, base), PathHashes(head)
    opened = (baseline and baseline.opened) or {}
    if read := [path for path in opened if before.of(path) != now.of(path)]:
        built = "a file that git ignores, which may be built from any other"
        names = listed(built if path == ANY_SOURCE else path for path in read)
        return f"Run although no watched file changed, since Python code opens {names}."
    if baseline is None or baseline.opened is None:
        cause, command = "no baseline of the base says", "gate baseline --all"
    elif (
        baseline.agent != head.agent.fingerprint
        or before.outdated(opened)
        or not knows_opened_files(baseline, head, cases)
    ):
        cause, command = "the base's baseline is too old to say", "gate baseline"
    else:
        return None
    return (
        f"Run although no watched file changed, since {cause} which files the Python code opens. "
        f"To skip such changes, run `{command}` on the base's branch and commit baselines/."
    )


def unseen_readers(head: Checkout) -> list[str]:
    """Return the programs of a gate that may read any file without the gate seeing it."""
    agent, unseen = head.suite.config.agent, []
    if not (agent.python or agent.traits.defined_by_config):
        unseen.append("the agent")
    if any(case.world.mcp for case in head.suite.cases):
        unseen.append("the world's MCP server")
    return unseen


def passed_over(head: Checkout, changed: list[str]) -> str:
    """Return a note on the changed files for which nothing was run."""
    names = listed(dict.fromkeys(map(without_held_out_name, changed)), _MOST_NAMED)
    note, unseen = f"Passed over: {names}.", unseen_readers(head)
    if any(map(runs_python, head.suite.cases)):
        note += " No Python code opened them when it was last measured."
        unseen += ["a child process", "compiled code"]
    if not unseen:
        return note
    doubt = f"The gate cannot know whether {' or '.join(unseen)} reads them."
    return f"{note} {doubt} If so, add them to `watch`."
