"""`gate.yaml`, once the loader has read the files and phrases that it names."""

from pydantic import Field

from gate.records.agent import AgentConfig
from gate.records.base import Record, new_list
from gate.records.checks import Check, DecisionSource
from gate.records.export import Exports
from gate.records.model import ModelConfig, Price
from gate.records.policy import BaselineSettings, Budget, Policy
from gate.records.world import World


class Limits(Record):
    """The limits of one trial. An agent that reaches one fails the trial."""

    turns: int = Field(default=20, ge=1, description="Model calls or steps.")
    calls: int = Field(default=200, ge=1, description="Tool calls.")
    seconds: float = Field(default=120, gt=0, allow_inf_nan=False)


class HoldoutSettings(Record):
    recipients: list[str] = Field(default_factory=new_list, description="Public age keys.")


class Config(Record):
    agent: AgentConfig
    world: World | None = None
    decision: DecisionSource = DecisionSource.model_construct(reply="decision")
    escalation: list[str] | None = Field(
        default=None, description="Tools and decisions that hand a case to a person."
    )
    must_not: list[Check] = Field(default_factory=new_list)
    phrases: dict[str, Check] = Field(default_factory=dict)
    columns: dict[str, str] = Field(
        default_factory=dict,
        description="A spreadsheet's heading: a usual column, vars.NAME, state.PATH or ignore.",
    )
    judge: ModelConfig | None = None
    user: ModelConfig | None = None
    sandbox: str | None = Field(
        default=None, min_length=1, description="The image in which `code` checks must run."
    )
    concurrency: int = Field(default=8, ge=1, le=1024)
    retries: int | None = Field(
        default=None, ge=0, description="By default 4, and a busy provider is waited for."
    )
    limits: Limits = Field(default_factory=Limits)
    prices: dict[str, Price] = Field(default_factory=dict)
    baseline: BaselineSettings = Field(default_factory=BaselineSettings)
    policy: Policy = Field(default_factory=Policy)
    budget: Budget = Field(default_factory=Budget)
    watch: list[str] | None = None
    holdout: HoldoutSettings = Field(default_factory=HoldoutSettings)
    renamed_tools: dict[str, str] = Field(default_factory=dict, description="Old name: new name.")
    export: Exports = Field(default_factory=Exports)

    @property
    def records(self) -> bool:
        """Whether the baseline keeps recordings, which needs the gate to see the requests.

        A preset's requests hold session or process ids, so its recordings would not replay.
        """
        agent = self.agent
        return self.baseline.record and bool(agent.model or agent.proxy) and not agent.preset
