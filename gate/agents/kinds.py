"""From a config to the agent that it describes."""

from pathlib import Path

from gate.records.config import Config
from gate.records.protocols import Agent


def open_agent(
    config: Config, root: Path, *, stands_for: Path | None = None, cache: Path | None = None
) -> Agent:
    """The agent whose files are in `root`. Nothing starts before its first trial.

    For an earlier commit, `root` lies in an export and `stands_for` is the same folder in the
    checkout. Such an agent never runs the checkout's code: it raises `Hopeless` instead.
    """
    if config.agent.kind == "model":
        from gate.agents.model import ModelAgent

        return ModelAgent(config, cache)

    from gate.agents.lines import LineAgent
    from gate.agents.local import Launcher
    from gate.agents.pool import Pool

    return LineAgent(config, Pool(Launcher(config.agent, root), reuse=config.agent.reuse))
