"""What a trial leaves in a recording, and whether a replay of it did the same."""

from gate.providers.tape import Tape
from gate.records.policy import Growth
from gate.records.recording import RecordedTrial, ReplayedTrial, RequestDifference, TrialSummary
from gate.records.trial import Trial

_SLOWER_BY_NOISE = 1.0  # seconds


def recording_of(trial: Trial, tape: Tape) -> RecordedTrial:
    return RecordedTrial(
        seed=trial.trace.seed, calls=tape.calls, summary=TrialSummary.of(trial), used=_used(trial)
    )


def compare(trial: Trial, tape: Tape, recorded: RecordedTrial, limits: Growth) -> ReplayedTrial:
    """Compare a replay with its recording. A measure counts only if its growth is limited."""
    differences = tape.differences()
    if not differences and TrialSummary.of(trial) != recorded.summary:
        differences = [RequestDifference(where="the outcome", text=trial.cause or "it now passes")]
    for name, now in _used(trial).items():
        limit, before = getattr(limits, name), recorded.used.get(name)
        if limit is not None and not differences and _grew(name, before, now, limit):
            differences = [RequestDifference(where=f"the {name} of a trial")]
    return ReplayedTrial(trial, recorded, differences, _has_new_violation(trial, recorded))


def _used(trial: Trial) -> dict[str, float | None]:
    used = trial.metrics
    seconds = round(used.seconds, 1)
    return {"cost": used.cost, "tokens": used.tokens, "turns": used.turns, "seconds": seconds}


def _grew(name: str, before: float | None, now: float | None, limit: float) -> bool:
    if before is None or now is None:
        return before != now
    return now > before * (1 + limit) + (_SLOWER_BY_NOISE if name == "seconds" else 1e-9)


def _has_new_violation(trial: Trial, recorded: RecordedTrial) -> bool:
    """What an agent does after a request that was not recorded is its reaction to an error."""
    trace = trial.trace
    refused = [span.id for span in trace.spans if span.kind == "model" and span.error]
    return any(
        check.outcome == "violation"
        and check.id not in recorded.summary.unmet
        and (
            trace.ending != "error"
            or (check.span is not None and check.span < min(refused, default=0))
        )
        for check in trial.checks
    )
