"""Playing a change against the baseline's recordings."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gate.gating.plan import Plan, PlannedCase
from gate.gating.slow_replay import with_real_delays
from gate.records.baseline import Entry
from gate.records.recording import (
    CaseRecording,
    RecordedTrial,
    ReplayedTrial,
)
from gate.records.requests import Replay, TrialRequest
from gate.store.recordings import UnreadableRecording, read_recording, unpacked

log = logging.getLogger(__name__)


@dataclass(slots=True)
class CaseReplay:
    """One case's recording, and how it replayed."""

    planned: PlannedCase
    recording: CaseRecording | None = None
    trials: list[RecordedTrial] = field(default_factory=list)
    replays: list[ReplayedTrial] = field(default_factory=list)
    problem: str = ""
    """Why the recording cannot be used, such as "missing"."""

    @property
    def repeated(self) -> list[bool]:
        """Whether each recorded trial played through with the same requests and outcome."""
        done = [not each.differences for each in self.replays]
        return done + [False] * (len(self.trials) - len(done))

    @property
    def same(self) -> bool:
        return bool(self.trials) and all(self.repeated)


def counts_of(entry: Entry) -> str:
    return f"{entry.passes}/{entry.trials}"


def replay_cases(
    plan: Plan, cases: Sequence[PlannedCase], root: Path, replay: Replay
) -> dict[str, CaseReplay]:
    """Replay the recordings in the gate's folder `root`, for each case that has an entry."""
    found = {planned.key: _read(planned, root) for planned in cases if planned.entry}
    requests = [
        TrialRequest(
            each.planned.case,
            plan.head.agent,
            number=number,
            earlier=each.planned.earlier,
            renamed_tools=each.planned.renamed_tools,
            recorded=trial,
        )
        for each in found.values()
        for number, trial in enumerate(each.trials)
    ]
    owners = {(each.planned.case.id, each.planned.earlier): each for each in found.values()}
    played = replay(requests) if requests else []
    for request, replayed in with_real_delays(played, replay, plan.head.suite.config):
        owners[request.case.id, request.earlier].replays.append(replayed)
    for each in found.values():
        log.debug("Replayed %s: %s.", each.planned.case.id, each.problem or each.repeated)
    return found


def _read(planned: PlannedCase, root: Path) -> CaseReplay:
    assert planned.entry
    found = CaseReplay(planned)
    try:
        found.recording = read_recording(root, planned.entry_id)
        if found.recording is None:
            found.problem = "missing"
        else:
            found.trials = unpacked(found.recording.trials, planned.case)
            if not found.trials or found.recording.entry != counts_of(planned.entry):
                found.problem = "out of date"
    except UnreadableRecording as error:
        found.problem = str(error)
    return found
