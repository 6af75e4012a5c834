"""Test the cases: none may pass by doing nothing, and a reference solution must pass."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from gate.checks.kind import kind_for
from gate.checks.scorer import Scorer
from gate.errors import Problem, Unmeasured, did_you_mean
from gate.records.case import BoundCase, Reference, Suite
from gate.records.checks import Check, EndingCheck, RunCheck, of_kind, walk
from gate.records.model import Answer, ModelConfig
from gate.records.protocols import Session
from gate.records.requests import AgentVersion, TrialRequest
from gate.records.trace import Message
from gate.records.trial import Score
from gate.runner.trial import play
from gate.suite.problems import concealed
from gate.syntax.paths import leading_steps
from gate.world.variation import instantiate
from gate.world.worlds import Worlds

_VARIATIONS = 3


class _ScriptedAgent:
    """An agent that takes one prepared step each turn, and then repeats its last reply."""

    def __init__(self, steps: list[Reference], case: BoundCase) -> None:
        self._steps, self._config, self._world = steps, case.config, case.world

    def converse(self, session: Session) -> None:
        agent = self._config.agent
        for step in self._steps:
            for call in step.calls:
                is_own = agent.proxies or call.call in agent.own_tools
                if is_own and call.call not in self._world.tools:
                    session.record("tool", call.call, input=call.args)
                else:
                    session.call(call.call, call.args)
            if not self._reply(session, step):
                return
        while self._reply(session, self._steps[-1]):
            pass

    def _reply(self, session: Session, step: Reference) -> bool:
        fields = step.decision
        for key in reversed(leading_steps(self._config.decision.reply or "decision")[0]):
            fields = {key: fields}
        session.reported_calls()
        return session.reply(step.reply, None if step.decision is None else fields) is not None

    def close(self) -> None:
        pass


class _NoModels:
    def ask(
        self, config: ModelConfig, system: str, messages: list[Message], schema: Any = None
    ) -> Answer:
        raise Unmeasured("no model is called during validation")


def rehearse(suite: Suite, *, reveal: bool = False) -> list[Problem]:
    """Return the problems that an idle agent and the reference solutions reveal.

    No model is called.
    """
    problems = []
    with contextlib.closing(Worlds()) as worlds, contextlib.closing(Scorer(None)) as scorer:
        runner = _ScriptRunner(worlds, scorer)
        for case in suite.cases:
            for problem in (*_idle_problems(case, runner), *_reference_problems(case, runner)):
                if case.set == "holdout" and not reveal:
                    problems.append(concealed(problem, case.id, case.id))
                else:
                    problems.append(dataclasses.replace(problem, location=case.location))
    return problems


@dataclasses.dataclass(frozen=True, slots=True)
class _ScriptRunner:
    worlds: Worlds
    scorer: Scorer

    def play(self, case: BoundCase, number: int, *, idle: bool) -> Score:
        # A solution may use every tool of the world, whichever the agent is offered.
        agent = case.config.agent.model_copy(update={"tools": None})
        config = case.config.model_copy(update={"agent": agent})
        request = TrialRequest(case, AgentVersion("script", config, case.root, ""), number=number)
        try:
            case = instantiate(case, request.seed)
            case = dataclasses.replace(case, case=case.case.model_copy(update={"user": None}))
            steps = case.case.reference
            if idle or steps is None:
                steps = [Reference()]
            elif isinstance(steps, Reference):
                steps = [*(Reference() for _ in case.case.turns), steps]
            script, models = _ScriptedAgent(steps, case), _NoModels()
            trace, _ = play(request, case, script, worlds=self.worlds, models=models, cached=False)
            return self.scorer.score(case, trace)
        except Unmeasured as error:
            return Score(outcome="error", cause=str(error))


def _idle_problems(case: BoundCase, runner: _ScriptRunner) -> Iterator[Problem]:
    expect = case.case.expect
    # A case that expects only an ending measures speed, so any reply may pass it.
    if expect and all(check.kind == "ending" for check in expect):
        return
    # Validating must not build or pull the agent's image.
    if case.config.agent.image and of_kind(RunCheck, [*expect, *case.must_not]):
        return
    score = runner.play(case, 0, idle=True)
    if score.outcome == "pass":
        message = f'an agent that does nothing passes "{case.case.id}"'
        advice = "expect something that only a working agent does: a call, a decision or a reply"
        yield Problem("idle-passes", message, advice, severity="warning")
    elif broken := [r for r in score.checks if r.kind == "python" and r.holds is None]:
        message = f'"{case.case.id}" cannot be scored if the agent does nothing: {broken[0].detail}'
        advice = "have the function return False there, or a bad agent will look like an outage"
        yield Problem("idle-errs", message, advice, severity="warning")


def _reference_problems(case: BoundCase, runner: _ScriptRunner) -> Iterator[Problem]:
    if case.case.reference is None:
        return
    tools = [*case.world.tools, *case.config.agent.own_tools]
    steps = case.case.reference if isinstance(case.case.reference, list) else [case.case.reference]
    unknown_tools = [call.call for step in steps for call in step.calls if call.call not in tools]
    if unknown_tools and not case.config.agent.proxies:
        message = (
            f'the reference solution of "{case.case.id}" calls an unknown tool, {unknown_tools[0]}'
        )
        yield Problem("reference-fails", message, did_you_mean(unknown_tools[0], tools))
        return
    case = _without_real_agent_checks(case)
    for number in range(_VARIATIONS if case.case.vary else 1):
        score = runner.play(case, number, idle=False)
        if score.outcome != "pass":
            message = f'the reference solution does not pass "{case.case.id}": {score.cause}'
            advice = "correct the solution, the world or the check"
            yield Problem("reference-fails", message, advice)
            return


def _without_real_agent_checks(case: BoundCase) -> BoundCase:
    """Return the case without the checks that need a real agent or a judge."""

    def needs_real_agent(check: Check) -> bool:
        return kind_for(check).needs_real_agent(check, case)

    def kept(checks: list[Check]) -> list[Check]:
        return [check for check in checks if not any(map(needs_real_agent, walk(check)))]

    finishes = EndingCheck(ending="finished")
    own = {"expect": [*kept(case.case.expect), finishes], "must_not": kept(case.must_not)}
    config = case.config.model_copy(update={"must_not": []})
    return dataclasses.replace(case, case=case.case.model_copy(update=own), config=config)
