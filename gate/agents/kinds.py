"""Opening the right driver for each kind of agent."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from gate.agents.exported import export_error
from gate.errors import AgentUnavailable
from gate.process.environment import EditEnvironment
from gate.records.agent import DockerSettings
from gate.records.config import Config
from gate.records.protocols import Agent, AgentDriver
from gate.records.requests import AgentVersion


def open_agent(version: AgentVersion, cache: Path | None = None) -> Agent:
    """Return the driver for a version of the agent. Nothing starts before its first trial.

    If the version is an export of an earlier commit and would run the checkout's code, this
    function or a trial raises `AgentUnavailable`. A `model` agent caches its answers in `cache`.
    """
    config, checkout_root = version.config, version.checkout_root
    agent = config.agent
    if checkout_root and not agent.traits.runs_from_export:
        raise export_error("a service runs whichever code it was started with; give it `start`")
    if agent.kind == "model":
        from gate.agents.model import ModelAgent

        return ModelAgent(config, cache)
    if agent.http and not agent.start:
        from gate.agents.service import ServiceAgent

        return ServiceAgent(config)
    if agent.cli:
        from gate.agents.coding.driver import CodingAgent, CodingDriver
        from gate.agents.coding.program import CodingProgram

        program = CodingProgram(version)
        return CodingAgent(program, _behind_proxy(config, partial(CodingDriver, program)))
    if container := agent.container:
        if checkout_root and container.image and "sha256:" not in container.image:
            advice = "name a digest or a Dockerfile"
            raise export_error(f"{container.image} may have been rebuilt; {advice}")
        return _open_container(version, container)
    return _open_local(version)


def _open_container(version: AgentVersion, settings: DockerSettings) -> Agent:
    from gate.agents.containers import ContainerAgent, ContainerDriver, ContainerLauncher

    config = version.config
    launcher = ContainerLauncher(config, settings, version.root)
    open_copy = partial(ContainerDriver, config, launcher)
    return ContainerAgent(launcher, _behind_proxy(config, open_copy))


def _open_local(version: AgentVersion) -> Agent:
    from gate.agents.lines import LineAgent
    from gate.agents.local import Launcher, LocalAgent
    from gate.agents.pool import AgentPool

    config, agent, launcher = version.config, version.config.agent, Launcher(version)

    def connect(port: int | None, proxy: EditEnvironment) -> AgentDriver:
        if agent.http and port:
            from gate.agents.service import ServiceAgent

            return ServiceAgent(config, port)
        start = partial(launcher.start_agent, port, proxy)
        return LineAgent(config, AgentPool(start, reuse=agent.reuse))

    def open_copy(proxy: EditEnvironment) -> AgentDriver:
        if not agent.start:
            return connect(None, proxy)
        from gate.agents.started import StartedAgent

        return StartedAgent(launcher, partial(connect, proxy=proxy), proxy=proxy)

    try:
        return LocalAgent(launcher, _behind_proxy(config, open_copy))
    except AgentUnavailable:
        launcher.close()
        raise


def _behind_proxy(config: Config, open_copy: Callable[[EditEnvironment], AgentDriver]) -> Agent:
    """Return the agent, behind the model proxy if its config asks for that."""
    if not config.agent.proxies:
        return open_copy(dict)
    from gate.agents.proxied import ProxiedAgent

    return ProxiedAgent(config, open_copy)
