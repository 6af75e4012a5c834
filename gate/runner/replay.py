"""What a trial leaves in a recording, and whether a replay of it did the same."""

from gate.providers.tape import NOT_RECORDED, Tape
from gate.records.config import Config
from gate.records.recording import RecordedTrial, ReplayedTrial, RequestDifference, TrialSummary
from gate.records.trial import Trial

_SLOWER_BY_NOISE = 0.25  # seconds


def recording_of(trial: Trial, tape: Tape) -> RecordedTrial:
    return RecordedTrial(
        seed=trial.trace.seed, calls=tape.calls, summary=TrialSummary.of(trial), used=_used(trial)
    )


def compare(trial: Trial, tape: Tape, recorded: RecordedTrial, config: Config) -> ReplayedTrial:
    """Compare a replay with its recording. A measure counts only if its growth is limited."""
    differences, trace = tape.differences(), trial.trace
    if not tape.refused and TrialSummary.of(trial) != recorded.summary:
        differences = [RequestDifference(where="the outcome", text=trial.cause or "it now passes")]
    # The answers came at once, so nothing was waiting when the time that they are charged ran out.
    if not differences and trace.seconds > config.limits.seconds and trace.ending != "timeout":
        differences = [RequestDifference(where="the outcome", text="it is over the time limit")]
    for name, now in _used(trial).items():
        limit, before = getattr(config.policy.growth, name), recorded.used.get(name)
        if limit is not None and not differences and _grew(name, before, now, limit):
            differences = [RequestDifference(where=f"the {name} of a trial")]
    return ReplayedTrial(trial, recorded, differences, _has_new_violation(trial, tape, recorded))


def _used(trial: Trial) -> dict[str, float | None]:
    used = trial.metrics
    seconds = round(used.seconds, 1)
    return {"cost": used.cost, "tokens": used.tokens, "turns": used.turns, "seconds": seconds}


def _grew(name: str, before: float | None, now: float | None, limit: float) -> bool:
    if before is None or now is None:
        return before != now
    return now > before * (1 + limit) + (_SLOWER_BY_NOISE if name == "seconds" else 1e-9)


def _has_new_violation(trial: Trial, tape: Tape, recorded: RecordedTrial) -> bool:
    """Return whether recorded answers alone led to a must-not that did not happen before.

    What an agent does after a request that was not recorded is its reaction to an error.
    """
    asked = [span for span in trial.trace.spans if span.kind == "model"]
    refused = [span.id for span in asked if NOT_RECORDED in (span.error or "")]
    if "other" in tape.refused or len(refused) == len(asked):
        return False
    return any(
        check.outcome == "violation"
        and check.id not in recorded.summary.unmet
        and (
            "turn" not in tape.refused
            or (check.span is not None and check.span < min(refused, default=0))
        )
        for check in trial.checks
    )
