"""`gate simulate`: what the gate would catch, and cost, with this baseline. Nothing is run."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gate.commands.options import RunOptions
from gate.commands.running import load
from gate.errors import InputError, Location, Problem
from gate.records.evidence import CaseEvidence
from gate.records.policy import Policy
from gate.store.baseline import BASELINE_FILE, read_baseline
from gate.verdict.simulation import Forecast, Forecaster

# A name, the rate to which one reliable case falls, and the points that the whole suite loses.
_CHANGES = (
    ("changes nothing", None, 0),
    ("drops a reliable case to 0%", 0.0, 0),
    ("drops a reliable case to 20%", 0.2, 0),
    ("drops a reliable case to 50%", 0.5, 0),
    ("costs the suite 5 points", None, 5),
    ("costs the suite 10 points", None, 10),
    ("costs the suite 20 points", None, 20),
)
_WORK = 20_000  # cases times runs, for a row
_RUNS = (20, 500)


@dataclass(frozen=True, slots=True)
class Simulation:
    cases: list[CaseEvidence]
    policy: Policy
    runs: int
    notes: list[str]
    may_share_fault: bool

    def rows(self) -> Iterator[tuple[str, Forecast | None]]:
        """Yield what the gate would do for each kind of pull request. The runs are seeded."""
        forecaster = Forecaster(
            self.cases, self.policy, seed=0, may_share_fault=self.may_share_fault
        )
        for name, fall_to, points in _CHANGES:
            # A false red is rare, so it takes more runs to see one.
            runs = self.runs * 4 if fall_to is None and not points else self.runs
            yield name, forecaster.forecast(runs, fall_to=fall_to, points=points)


def simulate(config: Path, runs: int | None, *, base: bool) -> Simulation:
    suite = load(RunOptions(config=config))
    baseline = read_baseline(suite.root)
    entries = baseline.cases if baseline else {}
    base = base and suite.config.agent.traits.runs_from_export
    cases = [
        CaseEvidence(
            case.id,
            case.set,
            # Simulated trials take no path.
            entries[case.id].model_copy(update={"paths": []}),
            least_trials=case.case.trials or 1,
            critical=case.case.critical,
            base_runs=base,
            anchor_runs="as-base" if base else "no",
        )
        for case in suite.cases
        if case.id in entries
    ]
    if not cases:
        message = "it holds none of the cases" if baseline else "there is no baseline to simulate"
        where = Location(BASELINE_FILE)
        raise InputError(Problem("no-baseline", message, "run `gate baseline` first", where))
    notes = [] if base else ["The base's agent is not run: stored counts stand in for it."]
    if left_out := len(suite.cases) - len(cases):
        notes.append(f"Cases left out because the baseline lacks them: {left_out}.")
    if suite.locked:
        notes.append("Sealed cases are left out, because there is no key.")
    if any(case.stored and case.stored.violations for case in cases):
        notes.append("The baseline holds violations, which block. Here they count as failures.")
    if suite.config.policy.critical or any(case.critical for case in cases):
        notes.append("A critical case blocks on any failure, so `policy.false_red` is no bound.")
    policy = suite.config.policy.model_copy(update={"growth": Policy().growth})
    return Simulation(
        cases,
        policy,
        runs or min(max(_WORK // len(cases), _RUNS[0]), _RUNS[1]),
        notes,
        not suite.config.agent.traits.defined_by_config,
    )
