"""Opening the right driver for each kind of agent."""

from functools import partial
from pathlib import Path

from gate.agents.exported import export_error
from gate.records.protocols import Agent
from gate.records.requests import AgentVersion


def open_agent(version: AgentVersion, cache: Path | None = None) -> Agent:
    """Return the driver for a version of the agent. Nothing starts before its first trial.

    If the version is an export of an earlier commit and would run the checkout's code, this
    function or a trial raises `AgentUnavailable`. A `model` agent caches its answers in `cache`.
    """
    config, root, checkout_root = version.config, version.root, version.checkout_root
    agent = config.agent
    if checkout_root and not agent.traits.runs_from_export:
        raise export_error("a service runs whichever code it was started with; give it `start`")
    if agent.kind == "model":
        from gate.agents.model import ModelAgent

        return ModelAgent(config, cache)
    if agent.http and not agent.start:
        from gate.agents.service import ServiceAgent

        return ServiceAgent(config)
    if container := agent.container:
        from gate.agents.containers import ContainerPool
        from gate.agents.lines import LineAgent

        if checkout_root and container.image and "sha256:" not in container.image:
            advice = "name a digest or a Dockerfile"
            raise export_error(f"{container.image} may have been rebuilt; {advice}")
        return LineAgent(config, ContainerPool(config, container, root))
    return _open_local(version)


def _open_local(version: AgentVersion) -> Agent:
    from gate.agents.lines import LineAgent
    from gate.agents.local import Launcher, LocalAgent
    from gate.agents.pool import AgentPool

    config, agent, launcher = version.config, version.config.agent, Launcher(version)

    def connect(port: int | None) -> Agent:
        if agent.http and port:
            from gate.agents.service import ServiceAgent

            return ServiceAgent(config, port)
        return LineAgent(config, AgentPool(partial(launcher.start_agent, port), reuse=agent.reuse))

    if not agent.start:
        return LocalAgent(launcher, connect(None))
    from gate.agents.started import StartedAgent

    return LocalAgent(launcher, StartedAgent(launcher, connect))
