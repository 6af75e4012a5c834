"""From a config to the agent that it describes."""

from pathlib import Path

from gate.agents.earlier import Export, Watched, cannot
from gate.records.config import Config
from gate.records.protocols import Agent


def open_agent(
    config: Config, root: Path, *, stands_for: Path | None = None, cache: Path | None = None
) -> Agent:
    """The agent whose files are in `root`. Nothing starts before its first trial.

    For an earlier commit, `root` lies in an export and `stands_for` is the same folder in the
    checkout. If such an agent would run the checkout's code, this function or a trial
    raises `AgentUnavailable`.
    """
    agent = config.agent
    if agent.kind == "model":
        from gate.agents.model import ModelAgent

        return ModelAgent(config, cache)
    if agent.kind == "http":
        from gate.agents.service import ServiceAgent

        if stands_for:
            raise cannot("an http service runs whichever code it was started with")
        return ServiceAgent(config)

    from gate.agents.lines import LineAgent
    from gate.agents.local import Launcher
    from gate.agents.pool import AgentPool

    if container := agent.container:
        from gate.agents.contained import ContainerPool

        if stands_for and container.image and "sha256:" not in container.image:
            raise cannot(f"{container.image} may have been rebuilt; name a digest or a Dockerfile")
        return LineAgent(config, ContainerPool(config, container, root))
    export = Export(root, stands_for) if stands_for else None
    local = LineAgent(config, AgentPool(Launcher(agent, root, export), reuse=agent.reuse))
    return Watched(local, export) if export else local
