"""Finding the problems in an agent's `proxy` and `patch`, and between its tools and the world's."""

from collections.abc import Collection

from gate.errors import Problem, did_you_mean
from gate.records.agent import AgentConfig
from gate.syntax.located import PathProblems


def proxy_problems(agent: AgentConfig) -> PathProblems:
    """Yield each problem, with the path of its key within the agent's mapping."""
    providers = [each.provider for each in agent.proxies]
    for index, provider in enumerate(providers):
        if provider in providers[:index]:
            message = f"{provider} is listed twice, and an agent has only one variable for it"
            yield ("proxy", index), Problem("bad-proxy", message, "keep one of them")
    if agent.service and (sent := {*agent.required_variables} & {*agent.proxy_keys}):
        message = f"this would send the model's real key, {min(sent)}, to the service"
        yield ("http",), Problem("bad-proxy", message, "give the service a variable of its own")
    for target in agent.patch:
        words = target.split(".")
        if len(words) < 2 or not all(word.isidentifier() for word in words):
            advice = "write its module and its name, like desk.mail.deliver"
            yield (
                ("patch", target),
                Problem("bad-reference", f'"{target}" names no function', advice),
            )


def stand_in_problems(agent: AgentConfig, tools: Collection[str]) -> PathProblems:
    """Yield a problem for each tool that the world seems to stand in for, and cannot."""
    for target, tool in agent.patch.items():
        if tool not in tools:
            advice = did_you_mean(tool, tools) or "declare it under world.tools"
            yield (
                ("patch", target),
                Problem("unknown-tool", f'no world has a tool "{tool}"', advice),
            )
    for index, tool in enumerate(agent.own_tools):
        if tool not in tools:
            continue
        if agent.proxies or tool in agent.patch.values():
            message = f'the world stands in for "{tool}", so the agent does not run it'
            problem = Problem("own-tool", message, "remove it from own_tools", severity="warning")
        else:
            message = f'the agent runs "{tool}" itself, so the world\'s tool cannot stand in for it'
            advice = (
                "remove it from own_tools and add `proxy` or `patch`; or remove it from the world"
            )
            problem = Problem("own-tool", message, advice)
        yield ("own_tools", index), problem
